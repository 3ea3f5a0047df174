"""The resource through which assets reach a project. It lasts for one process's part in a Dagster run.

From its first step it holds the writer lock, and the open engine, for the steps that follow in that process.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration.keys import Names
from mdm_platform.pipeline.failures import as_expected
from mdm_platform.pipeline.recording import RecordedRun, recorded_run
from mdm_platform.pipeline.results import Observer
from mdm_platform.pipeline.run import Run
from mdm_platform.pipeline.stage_runner import Turn
from mdm_platform.pipeline.starting import open_run, writing
from mdm_platform.stewardship.gate import Acceptance
from mdm_platform.store import Store

if TYPE_CHECKING:
    from mdm_platform.engines.bigquery.jobs import Jobs
    from mdm_platform.pipeline.warehouse.run import WarehouseRun

_CONFIG = {
    "accept": dg.Field(bool, False, description="Publish a result that the safety gate would hold."),
    "plan": dg.Field(str, is_required=False, description="With `accept`: accept only the held plan with this ID."),
    "full": dg.Field(bool, False, description="Make every table anew with the stored model, even if nothing is new."),
    "load": dg.Field(bool, True, description="First load whatever has landed and is not loaded yet."),
}
_STARTERS = {"dagster/sensor_name": "sensor", "dagster/schedule_name": "schedule", "dagster/backfill": "backfill"}


@dataclass(frozen=True)
class Options:
    accept: Acceptance = False
    full: bool = False
    load: bool = True


class Session:
    def __init__(
        self,
        project: Project,
        names: Names,
        options: Options,
        observer: Observer | None = None,
        store: Store | None = None,
        record: RecordedRun | None = None,
    ) -> None:
        """The command line gives the last three, since it has begun the run by loading."""
        self.project, self.names, self.options, self.observer = project, names, options, observer or Observer()
        self._store, self._given_record = store, record
        self._record: RecordedRun | None = None
        self._held, self._runs = ExitStack(), ExitStack()
        self._local: Run | None = None
        self._in_warehouse: dict[str, WarehouseRun] = {}
        self._run_id = ""

    @cached_property
    def store(self) -> Store:
        return self._store or Store.open(self.project)

    @contextmanager
    def step(self, context: dg.AssetExecutionContext, *, is_last: bool = False) -> Iterator[RecordedRun]:
        """Around the body of each step that writes. The lock is let go after a failure, or if this step `is_last`."""
        with explained():
            try:
                yield self._record or self._begin(context)
            except BaseException:
                with self._held:
                    self._forget()
                    raise
        if is_last:
            self.close()

    def local_run(self, *, continues: bool) -> Run:
        if self._local is None:
            opened = open_run(self.project, self.store, full=self.options.full, turn=self._turn(continues))
            self._local = self._runs.enter_context(opened)
        return self._local

    def warehouse_run(self, name: str, *, continues: bool) -> "WarehouseRun":
        from mdm_platform.pipeline.warehouse.run import open_warehouse_run

        if name not in self._in_warehouse:
            jobs, turn = self._runs.enter_context(self.warehouse_jobs()), self._turn(continues)
            opened = open_warehouse_run(self.project, self.store, name, jobs, full=self.options.full, turn=turn)
            self._in_warehouse[name] = self._runs.enter_context(opened)
        return self._in_warehouse[name]

    @contextmanager
    def warehouse_jobs(self) -> Iterator["Jobs"]:
        from mdm_platform.connectors.google.access import bigquery_resource, open_jobs

        google = self.project.settings.google
        with open_jobs(bigquery_resource(google), google) as jobs:
            yield jobs

    def has_pinned(self) -> bool:
        """Whether a first stage of this run, in any process, has already loaded and pinned the inputs."""
        header = self.store.drafts.header()
        return header is not None and header.pinned_by == self._run_id

    def close_runs(self) -> None:
        """Call this before loading, which changes what they pinned."""
        self._local, self._in_warehouse = None, {}
        self._runs.close()

    def close(self) -> None:
        with self._held:
            self._forget()

    def _begin(self, context: dg.AssetExecutionContext) -> RecordedRun:
        self._run_id = context.run.run_id
        record = self._given_record or self._held.enter_context(
            recorded_run(self.project, self.store, key=self._run_id, started_by=started_by(context))
        )
        self._held.enter_context(writing(self.project, self.store))
        self._record = record
        return record

    def _forget(self) -> None:
        self._record = None
        self.close_runs()

    def _turn(self, continues: bool) -> Turn:
        return Turn(self._run_id, continues, "".join(f"{part}/" for part in self.names.prefix))


def session_resource(project: Project, names: Names) -> dg.ResourceDefinition:
    def open_session(context: dg.InitResourceContext) -> Iterator[Session]:
        config = context.resource_config
        options = Options(config["accept"] and config.get("plan", True), config["full"], config["load"])
        with closing(Session(project, names, options)) as session:
            yield session

    return dg.ResourceDefinition(open_session, _CONFIG, f"The project in {project.root}, and how this run treats it.")


def session_of(context: dg.AssetExecutionContext, names: Names) -> Session:
    session: Session = getattr(context.resources, names.resource)
    return session


def started_by(context: dg.AssetExecutionContext) -> str:
    return next((starter for tag, starter in _STARTERS.items() if tag in context.run.tags), "Dagster")


@contextmanager
def explained() -> Iterator[None]:
    """Raise an expected failure as its message alone, without records' keys."""
    try:
        yield
    except Exception as error:
        if expected := as_expected(error):
            expected.hide_keys()
            # Dagster stores the whole chain of causes, and a library's message may quote the data.
            raise expected from None
        raise


@contextmanager
def log_sent_to(*listeners: Callable[[str], None]) -> Iterator[None]:
    """Work in the warehouse reports its progress to Python's log, which neither Dagster nor the terminal shows."""

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            for listener in listeners:
                listener(record.getMessage())

    logger, handler = logging.getLogger("mdm_platform"), Forwarder()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
