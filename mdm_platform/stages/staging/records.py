"""The tables that later stages read: an entity type's `records`, and a fact table's `facts`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.config.sources import Facts, Source
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.current import current_rows, with_ages
from mdm_platform.stages.staging.timeline import Timeline, former_or_current, last_extract
from mdm_platform.stages.staging.times import read_times
from mdm_platform.store.loads import Load
from mdm_platform.tables import fact_column, referring_column

_REJECTS = pa.schema([("source", pa.string()), ("file", pa.string()), ("line", pa.int64()), ("reason", pa.string())])
_NO_TEXT = "cast(null as varchar)"


def stage_records(
    engine: Engine, entity: EntityType, loads: Mapping[str, Sequence[Load]], region: str | None = None
) -> dict[str, Any]:
    """Creates `records`, with one row for each live record, `pending` and `rejects`. Reads `admitted`.

    `loads` holds each source's loads in force.
    """
    references = sorted(
        {referring_column(target) for source in entity.sources.values() for target in source.references.values()}
    )
    values = [*entity.fields, *references]
    selects, live_keys = [_no_records(values)], {}
    for number, (source_name, source) in enumerate(entity.sources.items()):
        live_keys[source_name] = 0
        if loads.get(source_name):
            timeline = Timeline(engine, f"_source{number}", source, loads[source_name], source.needed_columns)
            current = current_rows(timeline)
            live_keys[source_name] = engine.count(current)
            selects.append(_records_of(source_name, source, timeline, with_ages(timeline, current), values, region))
    # chr(1) marks a null, so that no value can pass for its neighbour's.
    content = ", ".join(f"coalesce({name(value)}, chr(1))" for value in values)
    engine.view(
        "_live",
        f"""
        select source, source_id, _created_at, _updated_at, md5(concat_ws(chr(31), {content})) as _hash, {names(values)}
        from ({" union all ".join(selects)}) as sources
        """,
    )
    _admit(engine, entity)
    stage_rejects(engine, loads)
    return {
        "records": engine.count("records"),
        "pending": engine.count("pending"),
        "rejects": engine.count("rejects"),
        "live_keys": sum(live_keys.values()),
        "sources": live_keys,
    }


def stage_facts(engine: Engine, facts_name: str, facts: Facts, loads: Sequence[Load]) -> dict[str, int]:
    """Creates `facts`, with the current rows under the newest load's names and `_key`, and `rejects`."""
    order = _fact_columns(facts, loads[last_extract(loads) :])
    if loads:
        timeline = Timeline(engine, "_facts", facts, loads, order)
        cells = ", ".join(f"{alias} as {name(fact_column(column))}" for column, alias in timeline.cells.items())
        engine.view("facts", f"select _key, {cells} from {current_rows(timeline)}")
    else:
        engine.register(
            "facts", pa.schema([(column, pa.string()) for column in ["_key", *map(fact_column, order)]]).empty_table()
        )
    stage_rejects(engine, {facts_name: loads})
    return {"rows": engine.count("facts"), "rejects": engine.count("rejects")}


def stage_rejects(engine: Engine, loads: Mapping[str, Sequence[Load]]) -> None:
    """Creates `rejects`, from each feed's last full extract and the loads since."""
    engine.register("rejects", _REJECTS.empty_table())
    for source, known in loads.items():
        if folders := [load.folder / "rejects" for load in known[last_extract(known) :] if load.reject_count]:
            engine.read("_rejected", *folders)
            engine.create(
                "rejects",
                f"""select source, file, line, reason from rejects
                union all select distinct {text(source)}, file, line, reason from _rejected""",
            )


def _fact_columns(facts: Facts, loads: Sequence[Load]) -> list[str]:
    """Every column of the loads, spelt as in mdm.yaml or else as in the newest load that has it."""
    needed = list(dict.fromkeys(facts.needed_columns))
    columns: list[str] = []
    for load in reversed(loads):
        known = {former_or_current(facts, column, load.details.columns) for column in columns}
        spelling = {former_or_current(facts, column, load.details.columns): column for column in needed}
        columns += [spelling.get(column, column) for column in load.details.columns if column not in known]
    return list(dict.fromkeys([*columns, *needed]))


def _no_records(values: Sequence[str]) -> str:
    """Gives the union its names and types, even when no source has a load."""
    columns = ", ".join(f"{_NO_TEXT} as {name(value)}" for value in ["source", "source_id", *values])
    return (
        f"select {columns}, cast(null as timestamp) as _created_at, cast(null as timestamp) as _updated_at where false"
    )


def _records_of(
    source_name: str, source: Source, timeline: Timeline, rows: str, values: Sequence[str], region: str | None
) -> str:
    cells = {field: timeline.cells[column] for field, column in source.columns.items()}
    for column, target in source.references.items():
        referring = referring_column(target)
        cells[referring] = f"coalesce({cells.get(referring, 'null')}, {timeline.cells[column]})"
    times, joins = {}, []
    for column in dict.fromkeys(filter(None, [source.created, source.updated])):
        table, cell, what = timeline.table("times"), timeline.cells[column], f"Column '{column}' of '{source_name}'"
        times[column] = read_times(timeline.engine, rows, cell, into=table, feed=source, region=region, what=what)
        joins.append(f"left join {table} on {table}.written = {cell}")
        _require_times(timeline.engine, f"{rows} {joins[-1]}", cell, what)
    created = times.get(source.created or "", "null")
    # A record with no time of its own must not pass for newer than those that have one.
    updated = f"coalesce({times[source.updated]}, {created})" if source.updated else "changed_at"
    return f"""
        select {text(source_name)}, _key, {", ".join(cells.get(value, _NO_TEXT) for value in values)},
            coalesce({created}, first_at), {updated}
        from {rows} {" ".join(joins)}
    """


def _require_times(engine: Engine, joined: str, cell: str, what: str) -> None:
    """A few unreadable times count as blank. Many mean that it is the wrong column."""
    (found,) = engine.rows(f"""
        select count({cell}) as written, count(case when is_unreadable then 1 end) as unreadable,
            min(case when is_unreadable then _key end) as example
        from {joined}
    """)
    if 2 * found["unreadable"] > found["written"]:
        raise InputError(
            f"{what} should hold times, but most of its values are none, as in record {found['example']!r}. "
            "Choose another column for `created` or `updated` in mdm.yaml.",
            keys=[repr(found["example"])],
        )


def _admit(engine: Engine, entity: EntityType) -> None:
    order = ["_created_at", "source", "source_id"]
    guarded = [source for source, settings in entity.sources.items() if settings.admission == "steward"]
    waiting = "select * from _live where false"
    if guarded:
        waiting = f"select * from _live anti join admitted using (source, source_id) where source in ({texts(guarded)})"
    engine.number("pending", waiting, order_by=order, column="_rid")
    admitted = "select * from _live anti join pending using (source, source_id)" if guarded else "select * from _live"
    engine.number("records", admitted, order_by=order, column="_rid")
