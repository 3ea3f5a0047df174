"""Stores submitted records, and makes loads of them.

A stored submission that a run refused would block every run, so whatever loading could object to is refused here.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from uuid import uuid4

import pyarrow as pa

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Source
from mdm_platform.connectors.files import as_texts, find_column
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.realtime.arrivals import Cells, read_cells, source_of
from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.staging import load_batches
from mdm_platform.stages.staging.erased import ErasedRows
from mdm_platform.stages.staging.intake import Intake
from mdm_platform.stages.staging.keys import is_deleted, key_rows
from mdm_platform.stages.standardization.conventions import decide_conventions
from mdm_platform.stages.standardization.preparation import rewrite_records
from mdm_platform.store import Store
from mdm_platform.store.loads import SUBMITTED, Load
from mdm_platform.store.submissions import Submission
from mdm_platform.times import iso_time, now


def accept(store: Store, basis: Basis, name: str, record: Mapping[str, object], who: str) -> Submission:
    source = source_of(basis.entity, name)
    key_columns = source.key or _content_columns(store, name, source)
    cells = read_cells(record, [*key_columns, *source.needed_columns])
    if not any(cells[column] for column in source.columns.values()):
        raise InputError(f"The record has no value in any of these columns: {', '.join(source.columns.values())}.")
    _settle_times(source, cells)
    _settle_key(source, cells)
    with DuckDBEngine() as engine:
        _require_conventions(engine, basis, name, cells)
        # Under this lock submissions appear in the order of their IDs, which their readers rely on.
        with store.lock("submissions"):
            return store.submissions.add(
                name, _checked_key(engine, store, name, source, cells, key_columns), cells, who
            )


def load_submissions(project: Project, store: Store) -> list[Load]:
    """Load the waiting records, each as of when it was submitted. The caller holds the writer lock."""
    owners, waiting = project.settings.owners, defaultdict(list)
    for submission in store.submissions.waiting():
        if submission.source in owners:
            waiting[submission.source].append(submission)
    return [
        _load(project, store, name, batch)
        for name, submissions in waiting.items()
        for batch in _between_deliveries(submissions, store.loads.in_force(name))
    ]


def _between_deliveries(submissions: Sequence[Submission], loads: Sequence[Load]) -> list[list[Submission]]:
    """A load has one time, so records that came before a file and after it cannot share one."""
    times, batches = sorted(load.current_at for load in loads), defaultdict(list)
    for submission in submissions:
        batches[bisect_right(times, submission.submitted_at)].append(submission)
    return list(batches.values())


def _load(project: Project, store: Store, name: str, submissions: Sequence[Submission]) -> Load:
    source = project.settings.entities[project.entity_of(name)].sources[name]
    latest = {submission.source_id: submission for submission in submissions}
    batch = _batch([_under_current_settings(source, submission) for submission in latest.values()])
    # A submitted record has the columns that the query would have given it.
    feed, as_of = source.model_copy(update={"query": None}), max(one.submitted_at for one in submissions)
    load = load_batches(store, name, feed, [batch], as_of, origin=SUBMITTED, complete=False, settings=project.settings)
    store.loads.note_submissions(load, [submission.id for submission in submissions])
    return load


def _content_columns(store: Store, name: str, source: Source) -> list[str]:
    """Those from which a source without a key derives one."""
    loads = store.loads.in_force(name)
    return loads[-1].details.key_columns if loads else list(dict.fromkeys(source.needed_columns))


def _settle_times(source: Source, cells: Cells) -> None:
    for column in filter(None, [source.created, source.updated, source.version]):
        written = cells[column]
        if written is None or (
            column == source.version and written.isascii() and written.isdecimal() and len(written) < 20
        ):
            continue
        moment = iso_time(written)
        if moment is None or not 1000 <= moment.year < 3000:
            whole = "a whole number or " * (column == source.version)
            raise InputError(f"'{column}' must be {whole}a time such as 2025-03-01T14:30:00Z.")
        cells[column] = moment.isoformat()
    if source.updated and source.updated != source.version and source.key:
        cells[source.updated] = cells[source.updated] or now().isoformat()


def _settle_key(source: Source, cells: Cells) -> None:
    """A record that comes without its key is new, and is given one."""
    if not source.key:
        return
    if not any(cells[column] for column in source.key):
        cells[source.key[0]] = f"api-{uuid4().hex[:16]}"
    elif source.mode == "replica" and source.version and not cells[source.version]:
        raise InputError(f"A record with a key needs '{source.version}' too, as this source keeps each key's latest.")


def _require_conventions(engine: DuckDBEngine, basis: Basis, name: str, cells: Cells) -> None:
    """Raises for a date or number that can be read in two ways, where the source's other records do not tell."""
    entity, settled = basis.entity, basis.conventions.get(name, {})
    values = {field: cells[column] for field, column in entity.sources[name].columns.items() if field not in settled}
    if any(values.get(field) for field in entity.fields_of("date", "number")):
        engine.register("records", pa.table(_batch([dict.fromkeys(entity.fields) | values | {"source": name}])))
        rewrite_records(engine, entity)
        decide_conventions(engine, entity, basis.settings.region)


def _checked_key(
    engine: DuckDBEngine, store: Store, name: str, source: Source, cells: Cells, key_columns: list[str]
) -> str:
    intake = Intake(engine)
    intake.add(SUBMITTED, as_texts([_batch([cells])]), [])
    key_rows(intake, source, key_columns)
    (row,) = engine.rows(f"""
        select _key, _fault, {ErasedRows(store, name, intake.columns).rows} as erased,
            {is_deleted(intake.cell(source.deleted)) if source.deleted else "false"} as deleted
        from keyed""")
    if row["_fault"]:
        raise InputError(f"The record was not stored, because {row['_fault']}.")
    if row["erased"]:
        raise InputError("This record was erased, and cannot be stored again.")
    if row["deleted"]:
        raise InputError(f"A submitted record cannot be flagged as deleted. Leave out '{source.deleted}'.")
    return str(row["_key"])


def _under_current_settings(source: Source, submission: Submission) -> Cells:
    """mdm.yaml may have changed since the record came."""
    cells = submission.record
    missing = [column for column in source.needed_columns if not find_column(column, cells)]
    cells = cells | {column: cells.get(source.renamed.get(column, column)) for column in missing}
    if source.key and not any(cells[find_column(column, cells) or column] for column in source.key):
        cells[source.key[0]] = submission.source_id
    return cells


def _batch(rows: list[Cells]) -> pa.RecordBatch:
    columns = dict.fromkeys(column for row in rows for column in row)
    return pa.RecordBatch.from_pylist(rows, pa.schema([(column, pa.string()) for column in columns]))
