"""An entity type's `records`: one row for each live record of each source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.sources import Source
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.errors import InputError
from mdm_platform.records import former_key_sql
from mdm_platform.stages.first_names import first_name_of
from mdm_platform.stages.staging.current import current_rows, last_rows, with_ages
from mdm_platform.stages.staging.holders import (
    Past,
    carry_holders,
    hand_over_keys,
    outdated_references,
    without_reused_rows,
)
from mdm_platform.stages.staging.merges import merged_keys
from mdm_platform.stages.staging.rejects import stage_rejects
from mdm_platform.stages.staging.spellings import find_detours
from mdm_platform.stages.staging.timeline import Timeline
from mdm_platform.stages.staging.times import read_times
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.expressions import among, matches
from mdm_platform.store.loads import Load
from mdm_platform.tables import referring_column

_NO_TEXT, _NO_TIME = "cast(null as varchar)", "cast(null as timestamp)"
_TIMES = ("_created_at", "_updated_at", "_dated_at")


@dataclass(frozen=True)
class _Rows:
    """One source's rows, as tables of its timeline."""

    name: str
    source: Source
    timeline: Timeline

    @cached_property
    def current(self) -> str:
        return current_rows(self.timeline)

    @cached_property
    def merged(self) -> str | None:
        column = self.source.merged_into
        return merged_keys(self.timeline, self.current, column, self.name) if column else None

    @cached_property
    def live(self) -> str:
        if not self.merged:
            return self.current
        view, columns = self.timeline.table("live"), self.timeline.columns
        self.timeline.engine.view(view, f"select {columns} from {self.current} anti join {self.merged} using (_key)")
        return view


def stage_records(
    engine: Engine,
    entity: EntityType,
    loads: Mapping[str, Sequence[Load]],
    region: str | None = None,
    past: Past | None = None,
) -> dict[str, Any]:
    """Creates `records`, `pending`, `rejects`, `merged_away`, `deleted_records`, `holders` and `handovers`.

    `loads` holds each source's loads in force. Where a source has `admission: steward`, this reads `admissions`.
    """
    past = past or Past()
    sources = {
        label: _Rows(label, source, Timeline(engine, f"_source{number}", source, loads[label], source.needed_columns))
        for number, (label, source) in enumerate(entity.sources.items())
        if loads.get(label)
    }
    carry_holders(engine, past)
    _gather(engine, entity, sources, region)
    _number(engine, entity)
    if reused_keys := hand_over_keys(engine, entity, loads, region, past):
        # Copies start without the cached tables, which followed merges to the former holders.
        sources = {label: replace(rows) for label, rows in sources.items()}
        _gather(engine, entity, sources, region)
        _number(engine, entity)
    live_keys = {label: engine.count(sources[label].live) if label in sources else 0 for label in entity.sources}
    _admit(engine, entity)
    _list_departed(engine, entity, sources)
    stage_rejects(engine, loads)
    return {
        "records": engine.count("records"),
        "pending": engine.count("pending"),
        "rejects": engine.count("rejects"),
        "reused_keys": reused_keys,
        "merged_keys": engine.count("merged_away"),
        "live_keys": sum(live_keys.values()),
        "sources": live_keys,
    }


def value_columns(entity: EntityType) -> list[str]:
    """The fields and references, which are all that a golden record is made of."""
    targets = {target for source in entity.sources.values() for target in source.references.values()}
    return [*entity.fields, *sorted(map(referring_column, targets))]


def source_values(
    source: Source, cells: Mapping[str, str], values: Sequence[str], followed: Mapping[str, str] | None = None
) -> list[str]:
    """SQL for each of the `value_columns`, from SQL for a source's columns. `followed` replaces it in references."""
    held = {field: cells[column] for field, column in source.columns.items()}
    for column, target in source.references.items():
        referring = referring_column(target)
        held[referring] = f"coalesce({held.get(referring, _NO_TEXT)}, {(followed or cells)[column]})"
    return [held.get(value, _NO_TEXT) for value in values]


def content_hash(values: Sequence[str]) -> str:
    """SQL for `_hash`, from these columns. chr(1) marks a null, so that no value can pass for its neighbour's."""
    return f"md5(concat({', chr(31), '.join(f'coalesce({name(value)}, chr(1))' for value in values)}))"


def _gather(engine: Engine, entity: EntityType, sources: Mapping[str, _Rows], region: str | None) -> None:
    """Creates `_live`."""
    hashed = value_columns(entity)
    others = ["_parent"] * any(source.parent for source in entity.sources.values())
    others += ["_adopted"] * any(source.adopt_ids for source in entity.sources.values())
    values = [*hashed, *others]
    # This gives the union its names and types, even when no source has a load.
    typed = [f"{_NO_TEXT} as {name(value)}" for value in ["source", "source_id", *values]]
    selects = [f"select {', '.join([*typed, *(f'{_NO_TIME} as {time}' for time in _TIMES)])} where false"]
    selects += [_records_of(rows, sources, hashed, others, region) for rows in sources.values()]
    engine.view(
        "_live",
        f"""
        select source, source_id, {names(_TIMES)}, {content_hash(hashed)} as _hash, {names(values)}
        from ({" union all ".join(selects)}) as sources
        """,
    )


def _records_of(
    rows: _Rows, sources: Mapping[str, _Rows], values: Sequence[str], others: Sequence[str], region: str | None
) -> str:
    source, timeline = rows.source, rows.timeline
    joins: list[str] = []

    def followed(column: str, target: _Rows | None) -> str:
        cell, found = timeline.cells[column], _redirections(rows, column, target) if target else {}
        joins.extend(f"left join {table} on {condition}" for table, condition in found.items())
        return f"coalesce({', '.join([*(f'{table}.leads_to' for table in found), cell])})" if found else cell

    references = {column: followed(column, sources.get(target)) for column, target in source.references.items()}
    further = {
        "_parent": source.parent and f"nullif({followed(source.parent, rows)}, _key)",
        "_adopted": source.adopt_ids and _unless_filler(timeline.cells[source.adopt_ids]),
    }
    cells = source_values(source, timeline.cells, values, references) + [further[other] or _NO_TEXT for other in others]
    aged = with_ages(timeline, rows.live, [] if source.updated else list(source.columns.values()))
    times = {}
    for column in dict.fromkeys(filter(None, [source.created, source.updated])):
        table, cell, what = timeline.table("times"), timeline.cells[column], f"Column '{column}' of '{rows.name}'"
        times[column] = read_times(timeline.engine, aged, cell, into=table, feed=source, region=region, what=what)
        joins.append(f"left join {table} on {table}.written = {cell}")
        _require_times(timeline.engine, f"{aged} {joins[-1]}", cell, what)
    created = times.get(source.created or "", "null")
    if source.updated:
        # A record with no time of its own must not pass for newer than those that have one.
        updated = dated = f"coalesce({times[source.updated]}, {created})"
    else:
        updated, dated = "changed_at", f"coalesce(edited_at, {created}, arrived_at)"
    return f"""
        select {text(rows.name)}, _key, {", ".join(cells)},
            coalesce({created}, first_at), {updated}, {dated}
        from {aged} {" ".join(joins)}
    """


def _redirections(rows: _Rows, column: str, target: _Rows) -> dict[str, str]:
    """The tables, each with how to join it, that say where a reference within the entity type `leads_to`."""
    timeline, engine, cell = rows.timeline, rows.timeline.engine, rows.timeline.cells[column]
    found = {}
    if table := outdated_references(timeline, column, "holders", target.name):
        without_reused_rows(engine, table, rows.name)
        found[table] = f"{table}.row_key = _key and {table}.written = {cell}"
    keys, merged = f"select _key, _key from {target.live}", target.merged and f"select * from {target.merged}"
    if find_detours(engine, table := timeline.table("detours"), f"select {cell} from {rows.live}", keys, merged):
        found[table] = f"{table}.written = {cell}"
    return found


def _unless_filler(cell: str) -> str:
    phrase = f"trim(regexp_replace(lower({cell}), '[ -/:-@_]+', ' ', 'g'))"
    return f"case when not ({among(phrase, placeholders.IN_DETAILS)} or {matches(cell, '[0-]+|-1')}) then {cell} end"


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


def _number(engine: Engine, entity: EntityType) -> None:
    """Creates `records` from `_live`, with the pending ones still among them."""
    columns = {column: f"l.{name(column)}" for column in engine.schema("_live").names}
    joined = "_live as l"
    if engine.count("holders"):
        joined += " left join holders as h on h.source = l.source and h.source_id = l.source_id and h.last_load is null"
        dated = [label for label, source in entity.sources.items() if source.created]
        is_dated = f"l.source in ({texts(dated)})" if dated else "false"
        columns["_created_at"] = f"coalesce(case when not {is_dated} then h.since end, l._created_at)"
    if any(source.renamed_from for source in entity.sources.values()):
        columns["_first_source"] = first_name_of(entity, "l.source")
    selected = ", ".join(f"{value} as {name(column)}" for column, value in columns.items())
    engine.number("records", f"select {selected} from {joined}", order_by=_by_age(entity), column="_rid")


def _by_age(entity: EntityType) -> list[str]:
    """Ties break on a source's first name, so that a rename changes nothing."""
    is_renamed = any(source.renamed_from for source in entity.sources.values())
    return ["_created_at", "_first_source" if is_renamed else "source", "source_id"]


def _admit(engine: Engine, entity: EntityType) -> None:
    """Moves to `pending` the records of guarded sources that no steward has let in, unless they had an ID before."""
    guarded = [source for source, settings in entity.sources.items() if settings.admission == "steward"]
    if not guarded:
        engine.create("pending", "select * from records limit 0")
        return
    columns, order = [column for column in engine.schema("records").names if column != "_rid"], _by_age(entity)
    waiting = f"""
        with published as (
            select distinct source, source_id from _claims anti join handovers using (source, source_id)
            union select h.source, h.source_id from handovers as h
            join _claims as c on c.source = h.source and c.source_id = {former_key_sql("h.source_id", "h.new_holder")}
        )
        select {names(columns, "r")} from records as r
        left join holders as h on h.source = r.source and h.source_id = r.source_id and h.last_load is null
        left join admissions as a
            on a.source = r.source and a.source_id = r.source_id and a.holder = coalesce(h.holder, 0)
        left join published as p on p.source = r.source and p.source_id = r.source_id
        where r.source in ({texts(guarded)}) and not coalesce(a.stands, p.source is not null)
        """
    engine.number("pending", waiting, order_by=order, column="_rid")
    if engine.count("pending"):
        engine.create("_admitted", f"select {names(columns)} from records anti join pending using (source, source_id)")
        engine.number("records", "select * from _admitted", order_by=order, column="_rid")
        engine.drop("_admitted")


def _list_departed(engine: Engine, entity: EntityType, sources: Mapping[str, _Rows]) -> None:
    """Creates `merged_away`, and `deleted_records` with the last word on opting out of each key that is not live."""
    fields = entity.fields_of("opt_out")
    keys = f"select {_NO_TEXT} as source, {_NO_TEXT} as source_id, {_NO_TEXT} as survivor_id"
    merged = [f"select {text(rows.name)}, * from {rows.merged}" for rows in sources.values() if rows.merged]
    engine.create("merged_away", " union all ".join([f"{keys} where false", *merged]))
    deleted = [keys + "".join(f", {_NO_TEXT} as {name(field)}" for field in fields) + " where false"]
    for rows in sources.values():
        cells = {field: rows.timeline.cells[column] for field, column in rows.source.columns.items() if field in fields}
        if cells and rows.source.key:
            last = last_rows(rows.timeline, rows.live, " or ".join(f"{cell} is not null" for cell in cells.values()))
            deleted.append(f"""
                select {text(rows.name)}, d._key, m.survivor_id, {", ".join(cells.get(f, _NO_TEXT) for f in fields)}
                from {last} as d left join merged_away as m on m.source = {text(rows.name)} and m.source_id = d._key
            """)
    engine.create("deleted_records", " union all ".join(deleted))
