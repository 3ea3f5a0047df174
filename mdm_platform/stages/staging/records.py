"""An entity type's `records`: one row for each live record of each source."""

from collections.abc import Mapping, Sequence
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.records import former_key_sql
from mdm_platform.stages.increments import Increment
from mdm_platform.stages.staging.changed_records import ChangedRecords, reading_of_sources
from mdm_platform.stages.staging.current import last_rows
from mdm_platform.stages.staging.holders import Past, carry_holders, hand_over_keys
from mdm_platform.stages.staging.live_records import (
    NO_TEXT,
    SourceRows,
    by_age,
    gather_live,
    has_pointers,
    name_live,
    open_sources,
)
from mdm_platform.stages.staging.numbering import number_all
from mdm_platform.stages.staging.rejects import stage_rejects
from mdm_platform.store.loads import Load


class _AllRecords:
    """Makes `records` from every row. `ChangedRecords` is its counterpart for a run that follows a change."""

    #: The parent's live records, or at least those with a key among `records`.
    were_live = "_claims where _hash is not null"

    def __init__(self, engine: Engine, entity: EntityType, region: str | None) -> None:
        self._engine, self._entity, self._region = engine, entity, region

    def gather(self, sources: Mapping[str, SourceRows]) -> None:
        self.wanted = sources
        self.separable = gather_live(self._engine, self._entity, list(sources.values()), sources, self._region)

    def make_records(self) -> None:
        name_live(self._engine, self._entity)
        number_all(self._engine, "select * from _live", by_age(self._entity))

    def finish(self, sources: Mapping[str, SourceRows]) -> dict[str, int]:
        """Take the `pending` ones out. Returns each source's number of live keys."""
        engine = self._engine
        if engine.count("pending"):
            columns = names(engine.schema("_live").names)
            engine.create("_admitted", f"select {columns} from records anti join pending using (source, source_id)")
            number_all(engine, "select * from _admitted", by_age(self._entity))
            engine.drop("_admitted")
        return {label: engine.count(rows.live) for label, rows in sources.items()}


def stage_records(
    engine: Engine,
    entity: EntityType,
    loads: Mapping[str, Sequence[Load]],
    region: str | None = None,
    past: Past | None = None,
    increment: Increment | None = None,
) -> dict[str, Any]:
    """Creates `records`, `pending`, `rejects`, `merged_away`, `deleted_records`, `holders` and `handovers`.

    `loads` holds each source's loads in force. Where a source has `admission: steward`, this reads `admissions`.
    With an `increment` it also creates `changed_records` and `changed_rids`, which `ChangedRecords` describes.
    """
    past, sources = past or Past(), open_sources(engine, entity, loads)
    records = ChangedRecords(increment, entity, region) if increment else _AllRecords(engine, entity, region)
    carry_holders(engine, past)
    records.gather(sources)
    records.make_records()
    timelines = {label: rows.timeline for label, rows in records.wanted.items()}
    if reused_keys := hand_over_keys(engine, entity, timelines, region, past, records.were_live):
        if any(has_pointers(entity, source) for source in entity.sources.values()):
            # The tables made so far follow merges and references to the former holders.
            records.gather(sources := open_sources(engine, entity, loads))
        records.make_records()
    _list_pending(engine, entity)
    live_keys = dict.fromkeys(entity.sources, 0) | records.finish(sources)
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
        "_read": reading_of_sources(sources, records.separable),
    }


def _list_pending(engine: Engine, entity: EntityType) -> None:
    """The records of guarded sources that no steward has let in are `pending`, unless they had an ID before."""
    guarded = [source for source, settings in entity.sources.items() if settings.admission == "steward"]
    if not guarded:
        engine.create("pending", "select * from records limit 0")
        return
    columns = engine.schema("_live").names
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
    engine.number("pending", waiting, order_by=by_age(entity), column="_rid")


def _list_departed(engine: Engine, entity: EntityType, sources: Mapping[str, SourceRows]) -> None:
    """Creates `merged_away`, and `deleted_records` with the last word on opting out of each key that is not live."""
    fields = entity.fields_of("opt_out")
    keys = f"select {NO_TEXT} as source, {NO_TEXT} as source_id, {NO_TEXT} as survivor_id"
    merged = [f"select {text(rows.name)}, * from {rows.merged}" for rows in sources.values() if rows.merged]
    engine.create("merged_away", " union all ".join([f"{keys} where false", *merged]))
    deleted = [keys + "".join(f", {NO_TEXT} as {name(field)}" for field in fields) + " where false"]
    for rows in sources.values():
        cells = {field: rows.timeline.cells[column] for field, column in rows.source.columns.items() if field in fields}
        if cells and rows.source.key:
            last = last_rows(rows.timeline, rows.live, " or ".join(f"{cell} is not null" for cell in cells.values()))
            deleted.append(f"""
                select {text(rows.name)}, d._key, m.survivor_id, {", ".join(cells.get(f, NO_TEXT) for f in fields)}
                from {last} as d left join merged_away as m on m.source = {text(rows.name)} and m.source_id = d._key
            """)
    engine.create("deleted_records", " union all ".join(deleted))
