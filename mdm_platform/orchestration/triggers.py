"""What starts a run when nobody asks for one."""

from collections import defaultdict
from datetime import datetime, timedelta

import dagster as dg
from pydantic import BaseModel, ValidationError

from mdm_platform.config.loading import load_project
from mdm_platform.config.project import Project
from mdm_platform.digests import digest_of
from mdm_platform.orchestration.instance import COMMAND_LINE, fail_abandoned_runs
from mdm_platform.orchestration.keys import Names
from mdm_platform.orchestration.session import explained
from mdm_platform.pipeline import remote
from mdm_platform.pipeline.intake import feed_names
from mdm_platform.pipeline.recording import problem_of, watched_source
from mdm_platform.pipeline.starting import has_unpublished_loads
from mdm_platform.stages.staging import unloaded
from mdm_platform.store import Store
from mdm_platform.times import now

_LANDED_FILES, _LANDED_FILES_SECONDS = "landed_files", 10
#: Nothing announces that a disk has room again, or that a database is back, so a failure is retried after these.
_PAUSES = [timedelta(minutes=minutes) for minutes in (1, 5, 30, 180)]
_UNFINISHED = (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED)


class _Request(BaseModel):
    """A sensor's cursor: its last request, for as long as what that was about is not published."""

    waiting: set[tuple[str, str]]
    """Each feed's name with each of its fingerprints."""
    settings: str
    loads: int
    """How many there were."""
    at: datetime
    retries: int = 0


def sensors(project: Project, names: Names, selection: list[dg.AssetKey] | None) -> list[dg.SensorDefinition]:
    """`selection` is the part of the job that a sensor runs, if it is not all."""
    minutes = defaultdict(list)
    for reader in remote.readers(project).values():
        minutes[reader.sensor].append(reader.sensor_minutes)
    seconds = {_LANDED_FILES: _LANDED_FILES_SECONDS} | {name: 60 * min(each) for name, each in minutes.items()}
    return [_sensor(project, names, name, every, selection) for name, every in seconds.items()]


def schedule(project: Project, names: Names) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name=names.name("scheduled_run"),
        description="Applies what no file announces: decisions, submitted records and an edited mdm.yaml.",
        job_name=names.job,
        cron_schedule=project.settings.schedule,
        execution_timezone="UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )


def _sensor(
    defined: Project, names: Names, name: str, seconds: int, selection: list[dg.AssetKey] | None
) -> dg.SensorDefinition:
    @dg.sensor(
        name=names.name(name),
        job_name=names.job,
        minimum_interval_seconds=seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Asks for one run when new data is ready. After a failure it asks again once the data or mdm.yaml changes."""
        with explained():
            # A run reads mdm.yaml afresh, so an edit that mends a failure counts without a reload.
            project = load_project(defined.root)
            store = Store.open(project)
        fail_abandoned_runs(context.instance, store, COMMAND_LINE)
        # A table that is being streamed to would otherwise queue runs faster than they finish.
        if context.instance.get_runs_count(dg.RunsFilter(job_name=names.job, statuses=_UNFINISHED)):
            return dg.SensorResult(skip_reason="A run is under way.", cursor=context.cursor)
        last = _last_request(context.cursor)
        waiting, reasons = _look_at_feeds(context, project, store, name, last)
        settings = digest_of(project.settings.model_dump(mode="json"), 16)
        request = _Request(waiting=waiting, settings=settings, loads=len(store.loads.all()), at=now())
        # The loads of a held run wait for a person.
        if not waiting and not (last and store.held.get() is None and has_unpublished_loads(project, store)):
            return dg.SensorResult(skip_reason=" ".join(reasons) or "Nothing is new.", cursor="{}")
        if last and not _has_changed(store, last, request):
            if last.retries >= len(_PAUSES) or request.at < last.at + _PAUSES[last.retries]:
                reasons.append("The last run did not publish what is waiting, and nothing has changed since.")
                cursor = request.model_copy(update={"at": last.at, "retries": last.retries}).model_dump_json()
                return dg.SensorResult(skip_reason=" ".join(reasons), cursor=cursor)
            request.retries = last.retries + 1
        # Dagster drops a request whose key it has seen, and the same file may well come twice.
        run = dg.RunRequest(run_key=request.at.isoformat(), asset_selection=selection)
        return dg.SensorResult([run], cursor=request.model_dump_json())

    return sensor


def _last_request(cursor: str | None) -> _Request | None:
    try:
        return _Request.model_validate_json(cursor or "{}")
    except ValidationError:
        return None


def _look_at_feeds(
    context: dg.SensorEvaluationContext, project: Project, store: Store, sensor: str, last: _Request | None
) -> tuple[set[tuple[str, str]], list[str]]:
    """What is ready, and why anything else is not. A feed that cannot be looked at counts as it last did."""
    readers = remote.readers(project)
    feeds = [name for name, reader in readers.items() if reader.sensor == sensor]
    if sensor == _LANDED_FILES:
        feeds = [name for name in feed_names(project) if name not in readers]
    waiting: set[tuple[str, str]] = set()
    reasons = []
    for name in feeds:
        try:
            with watched_source(project, store, name):
                if name in readers:
                    ready = remote.waiting(project, store, name)
                else:
                    landings = unloaded(project, store, name)
                    ready = [landing.fingerprint for landing in landings if landing.settled]
                    if len(ready) < len(landings):
                        reasons.append(f"Files of {name} are still being written.")
            waiting |= {(name, fingerprint) for fingerprint in ready}
        except Exception as error:
            reasons.append(f"{name} cannot be looked at: {problem_of(error).message}")
            context.log.warning(reasons[-1])
            waiting |= {entry for entry in (last.waiting if last else ()) if entry[0] == name}
    return waiting, reasons


def _has_changed(store: Store, last: _Request, request: _Request) -> bool:
    """Whether a run might now end otherwise than the last one did."""
    if request.waiting - last.waiting or request.settings != last.settings:
        return True
    if request.waiting == last.waiting:
        return False
    # Less is waiting: either the last run loaded it, or someone has removed a file that stopped that run.
    if request.loads == last.loads:
        return True
    header = store.drafts.header()
    got_past_loading = header is not None and header.time >= last.at
    return not request.waiting and not got_past_loading
