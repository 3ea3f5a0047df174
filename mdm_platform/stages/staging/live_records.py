"""The live records of an entity type's sources, as SQL over their loads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mdm_platform.config.entities import EntityType
from mdm_platform.config.sources import Source
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.errors import InputError
from mdm_platform.stages.first_names import first_name_of
from mdm_platform.stages.staging.current import current_rows, with_ages
from mdm_platform.stages.staging.holders import outdated_references, without_reused_rows
from mdm_platform.stages.staging.merges import merged_keys
from mdm_platform.stages.staging.spellings import find_detours
from mdm_platform.stages.staging.timeline import Timeline
from mdm_platform.stages.staging.times import read_times
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.expressions import among, matches
from mdm_platform.store.loads import Load
from mdm_platform.tables import referring_column

NO_TEXT, _NO_TIME = "cast(null as varchar)", "cast(null as timestamp)"
_TIMES = ("_created_at", "_updated_at", "_dated_at")


@dataclass(frozen=True)
class SourceRows:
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


def open_sources(engine: Engine, entity: EntityType, loads: Mapping[str, Sequence[Load]]) -> dict[str, SourceRows]:
    """Those that have a load."""
    return {
        label: SourceRows(label, source, Timeline(engine, f"_source{n}", source, loads[label], source.needed_columns))
        for n, (label, source) in enumerate(entity.sources.items())
        if loads.get(label)
    }


def value_columns(entity: EntityType) -> list[str]:
    """The fields and references, which are all that a golden record is made of."""
    return [*entity.fields, *sorted(map(referring_column, entity.reference_targets))]


def source_values(
    source: Source, cells: Mapping[str, str], values: Sequence[str], followed: Mapping[str, str] | None = None
) -> list[str]:
    """SQL for each of the `value_columns`, from SQL for a source's columns. `followed` replaces it in references."""
    held = {field: cells[column] for field, column in source.columns.items()}
    for column, target in source.references.items():
        referring = referring_column(target)
        held[referring] = f"coalesce({held.get(referring, NO_TEXT)}, {(followed or cells)[column]})"
    return [held.get(value, NO_TEXT) for value in values]


def content_hash(values: Sequence[str]) -> str:
    """SQL for `_hash`, from these columns. chr(1) marks a null, so that no value can pass for its neighbour's."""
    return f"md5(concat({', chr(31), '.join(f'coalesce({name(value)}, chr(1))' for value in values)}))"


def by_age(entity: EntityType) -> list[str]:
    """Ties break on a source's first name, so that a rename changes nothing."""
    is_renamed = any(source.renamed_from for source in entity.sources.values())
    return ["_created_at", "_first_source" if is_renamed else "source", "source_id"]


def has_pointers(entity: EntityType, source: Source) -> bool:
    """A row that names another key of the entity type can change with that key."""
    return bool(source.merged_into or source.parent or entity.sources.keys() & source.references.values())


def gather_live(
    engine: Engine,
    entity: EntityType,
    wanted: Sequence[SourceRows],
    sources: Mapping[str, SourceRows],
    region: str | None,
) -> set[str]:
    """Names `_gathered`: the `wanted` rows, each with its source, key, times and values.

    Returns the sources whose times read the same row by row as they do all together.
    """
    hashed = value_columns(entity)
    others = ["_parent"] * any(source.parent for source in entity.sources.values())
    others += ["_adopted"] * any(source.adopt_ids for source in entity.sources.values())
    values = [*hashed, *others]
    # This gives the union its names and types, even when no source has a load.
    typed = [f"{NO_TEXT} as {name(value)}" for value in ["source", "source_id", *values]]
    selects = [f"select {', '.join([*typed, *(f'{_NO_TIME} as {time}' for time in _TIMES)])} where false"]
    found = {rows.name: _records_of(rows, sources, hashed, others, region) for rows in wanted}
    selects += [select for select, _ in found.values()]
    engine.view("_gathered", f"""
        select source, source_id, {names(_TIMES)}, {content_hash(hashed)} as _hash, {names(values)}
        from ({" union all ".join(selects)}) as sources""")  # fmt: skip
    return {label for label, (_, is_separable) in found.items() if is_separable}


def name_live(engine: Engine, entity: EntityType) -> None:
    """Names `_live`: `_gathered` with the columns of `records`, but for `_rid`. A key's new holder is a new record."""
    columns, joined = {column: f"l.{name(column)}" for column in engine.schema("_gathered").names}, "_gathered as l"
    if engine.count("holders"):
        joined += " left join holders as h on h.source = l.source and h.source_id = l.source_id and h.last_load is null"
        dated = [label for label, source in entity.sources.items() if source.created]
        is_dated = f"l.source in ({texts(dated)})" if dated else "false"
        columns["_created_at"] = f"coalesce(case when not {is_dated} then h.since end, l._created_at)"
    if "_first_source" in by_age(entity):
        columns["_first_source"] = first_name_of(entity, "l.source")
    selected = ", ".join(f"{value} as {name(column)}" for column, value in columns.items())
    engine.view("_live", f"select {selected} from {joined}")


def _records_of(
    rows: SourceRows,
    sources: Mapping[str, SourceRows],
    values: Sequence[str],
    others: Sequence[str],
    region: str | None,
) -> tuple[str, bool]:
    source, timeline = rows.source, rows.timeline
    joins: list[str] = []

    def followed(column: str, target: SourceRows | None) -> str:
        cell, found = timeline.cells[column], _redirections(rows, column, target) if target else {}
        joins.extend(f"left join {table} on {condition}" for table, condition in found.items())
        return f"coalesce({', '.join([*(f'{table}.leads_to' for table in found), cell])})" if found else cell

    references = {column: followed(column, sources.get(target)) for column, target in source.references.items()}
    further = {
        "_parent": source.parent and f"nullif({followed(source.parent, rows)}, _key)",
        "_adopted": source.adopt_ids and _unless_filler(timeline.cells[source.adopt_ids]),
    }
    cells = source_values(source, timeline.cells, values, references) + [further[other] or NO_TEXT for other in others]
    aged = with_ages(timeline, rows.live, [] if source.updated else list(source.columns.values()))
    times, is_separable = {}, True
    for column in dict.fromkeys(filter(None, [source.created, source.updated])):
        table, cell, what = timeline.table("times"), timeline.cells[column], f"Column '{column}' of '{rows.name}'"
        read = read_times(timeline.engine, aged, cell, into=table, feed=source, region=region, what=what)
        times[column], is_separable = read.sql, is_separable and read.is_as_declared
        joins.append(f"left join {table} on {table}.written = {cell}")
        if timeline.engine.scalar(f"select count(*) from {table} where is_unreadable"):
            is_separable = False
            if not timeline.only:
                _require_times(timeline.engine, f"{aged} {joins[-1]}", cell, what)
    created = times.get(source.created or "", "null")
    if source.updated:
        # A record with no time of its own must not pass for newer than those that have one.
        updated = dated = f"coalesce({times[source.updated]}, {created})"
    else:
        updated, dated = "changed_at", f"coalesce(edited_at, {created}, arrived_at)"
    select = f"""
        select {text(rows.name)}, _key, {", ".join(cells)},
            coalesce({created}, first_at), {updated}, {dated}
        from {aged} {" ".join(joins)}
    """
    return select, is_separable


def _redirections(rows: SourceRows, column: str, target: SourceRows) -> dict[str, str]:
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
