"""The Dagster instance that `mdm run` and `mdm ui` share, inside the project's state."""

from contextlib import suppress
from importlib.resources import files as package_files
from pathlib import Path

import dagster as dg
from dagster._core.instance.config import dagster_instance_config
from dagster._core.instance.ref import InstanceRef
from filelock import Timeout
from sqlalchemy.exc import DatabaseError, OperationalError

from mdm_platform.errors import MdmError
from mdm_platform.orchestration import keys
from mdm_platform.orchestration.event_log import ConnectedEventLog
from mdm_platform.store import Store, files

COMMAND_LINE = {"mdm/launched_from": "command-line"}

_SETTINGS = "dagster.yaml"
_IN_PROGRESS = (dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING)


def home(store: Store) -> Path:
    return store.root / "dagster"


def open_instance(store: Store) -> dg.DagsterInstance:
    with files.lock(store.root / "dagster.lock"):
        if not home(store).exists():
            _create(store)
    folder = str(home(store))
    # Users may have moved the history elsewhere in dagster.yaml.
    if {"storage", "event_log_storage"} & dagster_instance_config(folder)[0].keys():
        return dg.DagsterInstance.from_config(folder)
    config = {"base_dir": str(home(store) / "history" / "runs")}
    event_log = {"module": ConnectedEventLog.__module__, "class": ConnectedEventLog.__name__, "config": config}
    try:
        instance = dg.DagsterInstance.from_ref(InstanceRef.from_dir(folder, overrides={"event_log_storage": event_log}))
        instance.has_asset_key(dg.AssetKey("snapshot"))  # The event log is otherwise first read in the middle of a run.
    except DatabaseError as error:
        if isinstance(error, OperationalError):  # Such as a full disk, which is no damage.
            raise
        raise MdmError(f"Dagster's history is damaged. Delete {folder}, which loses only that history.") from None
    return instance


def fail_abandoned_runs(instance: dg.DagsterInstance, store: Store, tags: dict[str, str] | None = None) -> None:
    """A killed run stays in progress and blocks the queue. While nobody holds the writer lock, none is alive."""
    if runs := instance.get_runs(dg.RunsFilter(statuses=_IN_PROGRESS, tags=tags)):
        with suppress(Timeout), store.writer_lock().acquire(timeout=0):
            still = dg.RunsFilter(run_ids=[run.run_id for run in runs], statuses=_IN_PROGRESS)
            for run in instance.get_runs(still):
                instance.report_run_failed(run, "Its process ended before it finished. The next run does its work.")


def _create(store: Store) -> None:
    """Built aside and then moved, because Dagster cannot open a database that it only half created."""
    with store.scratch() as scratch:
        built = scratch / "dagster"
        built.mkdir()
        (built / _SETTINGS).write_bytes(package_files(__package__).joinpath(_SETTINGS).read_bytes())
        with dg.DagsterInstance.from_config(str(built)) as instance:
            # A pool that Dagster has not seen ignores the default limit for its first burst of runs.
            instance.event_log_storage.set_concurrency_slots(keys.WRITER_POOL, 1)
        files.move_into_place(built, home(store))
