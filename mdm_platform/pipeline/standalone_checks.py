"""Evaluates a stage's checks alone, on its tables as they were last made. Nothing is loaded, run or stored."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine, open_engine
from mdm_platform.engines.sql import names
from mdm_platform.errors import MissingStageError
from mdm_platform.pipeline.results import StageResult
from mdm_platform.pipeline.run import draft_base
from mdm_platform.pipeline.stage import MODEL
from mdm_platform.pipeline.steps import Step
from mdm_platform.quality.checks import CheckResult
from mdm_platform.quality.run_checks import run_checks
from mdm_platform.store import Snapshot, Store

if TYPE_CHECKING:
    from mdm_platform.engines.bigquery.jobs import Jobs


@dataclass(frozen=True)
class Checked:
    result: CheckResult
    on: str
    """The draft or the snapshot."""
    is_repeated: bool
    """Its tables ended with the draft, so this is the result from when they were made."""


@dataclass(frozen=True)
class _Tables:
    engine: Engine
    place: str
    made: StageResult


def check_alone(
    project: Project, store: Store, step: Step, wanted: Collection[str], jobs: "Jobs | None" = None
) -> list[Checked]:
    """`wanted` names the checks. `jobs` is for an entity type in the warehouse."""
    checks = [check for check in step.checks if check.name in wanted]
    with store.writer_lock(), store.scratch() as scratch:
        found = _in_warehouse(project, store, step, scratch, jobs) if jobs else _stored(project, store, step, scratch)
        with found as tables:
            gone = [table for table in _makers(step) if not tables.engine.has(table)]
            possible = [check for check in checks if not any(map(check.mentions, gone))]
            results = run_checks(tables.engine, possible, scratch, entity=step.place[0], stage=step.place[1])
    checked = {result.name: Checked(result, tables.place, True) for result in tables.made.checks}
    checked |= {result.name: Checked(result, tables.place, False) for result in results}
    if any(check.name not in checked for check in checks):
        raise _not_made(step)
    return [checked[check.name] for check in checks]


def _makers(step: Step) -> dict[str, Step]:
    makers = {table: step.makers[table] for table in step.reads} | dict.fromkeys(step.stage.outputs, step)
    return {table: maker for table, maker in makers.items() if table != MODEL}


@contextmanager
def _stored(project: Project, store: Store, step: Step, scratch: Path) -> Iterator[_Tables]:
    header, snapshot = store.drafts.header(), store.snapshots.current()
    mark = store.drafts.mark(*step.place) if header and header.base == draft_base(store) else None
    with open_engine(project.settings, scratch) as engine:
        if mark:
            for table, maker in _makers(step).items():
                if (folder := store.drafts.stage_folder(*maker.place) / table).exists():
                    engine.read(table, folder)
            yield _Tables(engine, "the draft", StageResult.marked(step.place, mark))
        elif snapshot and step.place[1] in snapshot.manifest.summaries.get(step.place[0], {}):
            _read_published(engine, snapshot, step)
            yield _Tables(engine, f"snapshot {snapshot.number}", StageResult.stored_in(snapshot, *step.place))
        else:
            raise _not_made(step)


def _read_published(engine: Engine, snapshot: Snapshot, step: Step) -> None:
    owner, makers = step.place[0], _makers(step)
    for table, maker in makers.items():
        if table in maker.stage.publishes and (folder := snapshot.find(owner, maker.published_name(table))):
            engine.read(table, folder)
    if "records" in makers:
        # A snapshot keeps the records as the columns of `standardized` that are not `<field>__<output>`.
        engine.read("stored_records", snapshot.table(owner, "standardized"))
        columns = engine.schema("stored_records").names
        own = [column for column in columns if column.rpartition("__")[0] not in columns]
        engine.view("records", f"select {names(own)} from stored_records")


@contextmanager
def _in_warehouse(project: Project, store: Store, step: Step, scratch: Path, jobs: "Jobs") -> Iterator[_Tables]:
    from mdm_platform.engines.bigquery.engine import BigQueryEngine
    from mdm_platform.pipeline.warehouse.published import open_datasets
    from mdm_platform.pipeline.warehouse.run import marks_of

    draft, published = marks_of(store, step.subject)
    marks = draft if draft.mark(*step.place) else published
    if (mark := marks.mark(*step.place)) is None:
        raise _not_made(step)
    engine = BigQueryEngine(open_datasets(project, store, jobs)[1], scratch, work=step.subject, inputs="")
    for table, maker in _makers(step).items():
        if (made := marks.mark(*maker.place)) and engine.holds(made.warehouse_tables[table]):
            engine.attach(table, made.warehouse_tables[table])
    yield _Tables(
        engine, "the draft" if marks is draft else "the last publication", StageResult.marked(step.place, mark)
    )


def _not_made(step: Step) -> MissingStageError:
    return MissingStageError(f"These checks have no tables to look at. Materialize {step.label} first.")
