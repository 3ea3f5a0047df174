"""Notices when a source gives a key to someone else. That makes a new record, without the old one's ID or decisions.

A key's first holder is 0, and a later one is numbered by the load that brought it. Each row is compared with the
version of it that was last published, which is read from the loads, so these tables hold no personal values.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.records import former_key_sql
from mdm_platform.stages.staging.same_holder import NAME_TYPES, VERDICTS, Comparer, telling_fields
from mdm_platform.stages.staging.timeline import Timeline
from mdm_platform.store import Store
from mdm_platform.store.loads import Load
from mdm_platform.tables import RECORD_KEYS, TableFinder

#: Each holder of each key that has changed hands.
HOLDERS = pa.schema(
    [
        *RECORD_KEYS,
        ("holder", pa.int64()),
        ("since", pa.timestamp("us")),  # Null for the first.
        ("last_load", pa.int64()),  # The load with a former holder's last row. Null for the present holder.
        # References that first came in the loads between these two are to this holder.
        ("after_load", pa.int64()),
        ("until_load", pa.int64()),
    ]
)
#: The keys that change hands in this run.
HANDOVERS = pa.schema([*RECORD_KEYS, ("old_holder", pa.int64()), ("new_holder", pa.int64())])
_CLAIMS = pa.schema([*RECORD_KEYS, ("_hash", pa.string())])


@dataclass(frozen=True)
class Past:
    """What has been published."""

    tables: TableFinder = lambda _: None
    """Of the last snapshot."""
    loads: Callable[[str], Sequence[Load]] = lambda _: ()
    """A source's loads that were ever published, with those of the last snapshot at the end."""
    last_load: int = 0
    """The highest ID among the last snapshot's loads."""

    @classmethod
    def of(cls, store: Store, tables: TableFinder) -> Self:
        pinned = set(next(store.snapshots.published_loads(), ()))

        def loads(source: str) -> list[Load]:
            known = store.loads.all(source)
            withdrawn = [load for load in known if load.withdrawn and load.id not in pinned]
            once = set().union(*store.snapshots.published_loads()) if withdrawn else set()
            return [load for load in withdrawn if load.id in once] + [load for load in known if load.id in pinned]

        return cls(tables, loads, max(pinned, default=0))

    def read(self, engine: Engine, alias: str, table: str, schema: pa.Schema) -> None:
        if folder := self.tables(table):
            engine.read(alias, folder)
        else:
            engine.register(alias, schema.empty_table())


def carry_holders(engine: Engine, past: Past) -> None:
    """Creates `holders` as the last snapshot left it, an empty `handovers`, and `_claims`: the keys that had an ID."""
    past.read(engine, "holders", "holders", HOLDERS)
    past.read(engine, "_claims", "id_members", _CLAIMS)
    engine.register("handovers", HANDOVERS.empty_table())


def hand_over_keys(
    engine: Engine,
    entity: EntityType,
    timelines: Mapping[str, Timeline],
    region: str | None,
    past: Past,
    were_live: str,
) -> int:
    """Brings `holders` and `handovers` up to date with `records`, which was made from these `timelines`.

    `were_live` is a FROM clause with the last snapshot's rows for its keys. Returns how many keys change hands.
    """
    if not past.tables("id_members"):
        return 0
    past.read(engine, "_waited", "pending", _CLAIMS)
    engine.create(
        "_edited",
        f"""
        with known as (
            select source, source_id, _hash from {were_live}
            union all select source, source_id, _hash from _claims where _hash is null
            union all select source, source_id, _hash from _waited
        )
        select r.source, r.source_id, count(k._hash) = 0 as was_deleted
        from records as r join known as k on k.source = r.source and k.source_id = r.source_id
        where k._hash is null or k._hash <> r._hash
        group by r.source, r.source_id
        """,
    )
    for row in engine.rows("select distinct source from _edited order by source"):
        source = entity.sources[row["source"]]
        fields = telling_fields(entity, row["source"])
        has_names = any(field.type in NAME_TYPES for field in fields.values())
        if source.key and has_names and (published := past.loads(row["source"])):
            timeline = timelines[row["source"]]
            comparer = Comparer(list(fields.values()), entity.kind == "person", source.region or region)
            cells = {name(field): timeline.cells[source.columns[field]] for field in fields}
            _Handover(timeline.over(published), row["source"], cells, comparer).make(timeline.loads, past.last_load)
    engine.drop("_edited", "_waited")
    return engine.count("handovers")


def outdated_references(timeline: Timeline, column: str, holders: str, source: str) -> str | None:
    """A table of the rows, by `row_key`, whose reference to a reused key was `written` under a former holder.

    Each `leads_to` that holder's name, which no live record has. None if the source has reused no key.
    """
    engine, cell = timeline.engine, timeline.cells[column]
    formers = f"select * from {holders} where source = {text(source)} and last_load is not null"
    if not engine.rows(f"{formers} limit 1"):
        return None
    table = timeline.table("outdated")
    engine.create(
        table,
        f"""
        with formers as ({formers}),
        firsts as (
            select _key as row_key, {cell} as written, min(load_id) as load_id
            from {timeline.history()} join {timeline.steps(range(len(timeline.loads)))} using (_step)
            where {cell} in (select source_id from formers)
            group by _key, {cell}
        )
        select row_key, written, {former_key_sql("written", "min(holder)")} as leads_to
        from firsts join formers on source_id = written and load_id > after_load and load_id <= until_load
        group by row_key, written
        """,
    )
    return table


def without_reused_rows(engine: Engine, outdated: str, source: str) -> None:
    """A row of a source that has itself gone to someone else speaks for that someone. This reads `holders`."""
    reused = f"select source_id as row_key from holders where source = {text(source)}"
    engine.create(outdated, f"select {outdated}.* from {outdated} anti join ({reused}) as reused using (row_key)")


def list_outdated_references(
    engine: Engine, entity: EntityType, loads: Mapping[str, Sequence[Load]], holders: Sequence[Path]
) -> dict[str, str]:
    """For each source of another entity type that has reused keys, a query for the references to their former holders.

    Its columns are the referring `source` and `source_id`, and the key as `written`. `holders` are those types' tables.
    """
    if not holders:
        return {}
    engine.read("_holders", *holders)
    reusing = {row["source"] for row in engine.rows("select distinct source from _holders")}
    queries = defaultdict(list)
    for number, (label, source) in enumerate(entity.sources.items()):
        references = {column: target for column, target in source.references.items() if target in reusing}
        timeline = Timeline(engine, f"_referring{number}", source, loads[label], references)
        for column, target in references.items() if loads[label] else ():
            if table := outdated_references(timeline, column, "_holders", target):
                without_reused_rows(engine, table, label)
                queries[target].append(f"select {text(label)} as source, row_key as source_id, written from {table}")
    return {target: " union all ".join(selects) for target, selects in queries.items()}


@dataclass(frozen=True)
class _Handover:
    """The work on one source."""

    timeline: Timeline
    """Of its published loads."""
    source: str
    cells: Mapping[str, str]
    """For each compared column of `records`, that of the timeline."""
    comparer: Comparer

    def make(self, in_force: Sequence[Load], last_published: int) -> None:
        engine, source = self.timeline.engine, text(self.source)
        self._find_replaced()
        if not engine.count("_replaced"):
            return
        self._find_returning()
        newest = max(load.id for load in in_force)
        engine.create(
            "_changing",
            f"""
            with known as (
                select source_id, max(holder) as highest, max(case when last_load is null then holder end) as present
                from holders where source = {source} group by source_id
            )
            select r.source_id, r.last_load, coalesce(k.present, 0) as old_holder,
                coalesce(b.holder, greatest({newest}, coalesce(k.highest, 0) + 1)) as new_holder
            from _replaced as r
            left join known as k on k.source_id = r.source_id
            left join _returning as b on b.source_id = r.source_id
            """,
        )
        engine.create(
            "handovers",
            f"select * from handovers union all select {source}, source_id, old_holder, new_holder from _changing",
        )
        engine.create(
            "holders",
            f"""
            with changed as (
                select {source} as source, source_id, old_holder as holder, last_load from _changing
                union all select {source}, source_id, new_holder, cast(null as bigint) from _changing
            )
            select holders.* from holders anti join changed using (source, source_id, holder)
            union all
            select c.source, c.source_id, c.holder,
                coalesce(h.since, case when c.holder > 0 then timestamp '{in_force[-1].as_of.isoformat(" ")}' end),
                c.last_load,
                coalesce(h.after_load, case when c.holder > 0 then {last_published} else 0 end),
                case when c.last_load is not null then cast({last_published} as bigint) end
            from changed as c
            left join holders as h on h.source = c.source and h.source_id = c.source_id and h.holder = c.holder
            """,
        )
        engine.drop("_replaced", "_returning", "_changing")

    def _find_replaced(self) -> None:
        """Creates `_replaced`: the keys whose row describes someone else than its last published row with a name."""
        timeline, engine = self.timeline, self.timeline.engine
        pairs = zip(self.cells.items(), self.comparer.fields, strict=True)
        names = dict(cells for cells, field in pairs if field.type in NAME_TYPES)
        differs = " or ".join(f"lower(r.{new}) is distinct from lower(v.{old})" for new, old in names.items())
        engine.create(
            "_renamed",
            f"""
            with versions as (
                select h.*, e.was_deleted,
                    row_number() over (partition by h._key order by {timeline.precedence}) as place
                from {timeline.history()} as h
                join _edited as e on e.source = {text(self.source)} and e.source_id = h._key
                where {" or ".join(f"h.{cell} is not null" for cell in names.values())}
            )
            select r.source_id, s.load_id as last_load, v.was_deleted, {self._compared()}
            from versions as v
            join records as r on r.source = {text(self.source)} and r.source_id = v._key
            join {timeline.steps(range(len(timeline.loads)))} as s on s._step = v._step
            where v.place = 1 and ({differs})
            """,
        )
        engine.map_batches("_verdicts", "select * from _renamed", self.comparer, VERDICTS)
        engine.create("_replaced", "select source_id, last_load from _verdicts where not is_same")
        engine.drop("_renamed", "_verdicts")

    def _find_returning(self) -> None:
        """Creates `_returning`: those of the replaced keys that go back to a former holder."""
        timeline, engine = self.timeline, self.timeline.engine
        engine.create(
            "_returning",
            f"""
            select h.source_id, h.holder, h.last_load from holders as h join _replaced as r on r.source_id = h.source_id
            where h.source = {text(self.source)} and h.last_load is not null
            """,
        )
        wanted = {row["last_load"] for row in engine.rows("select distinct last_load from _returning")}
        if not (steps := [step for step, load in enumerate(timeline.loads) if load.id in wanted]):
            engine.create("_returning", "select * from _returning limit 0")
            return
        compared = f"""
            select r.source_id, b.last_load, true as was_deleted, {self._compared()}
            from _returning as b
            join {timeline.steps(steps)} as s on s.load_id = b.last_load
            join {timeline.rows(steps)} as v on v._step = s._step and v._key = b.source_id
            join records as r on r.source = {text(self.source)} and r.source_id = b.source_id
            """
        engine.map_batches("_verdicts", compared, self.comparer, VERDICTS)
        engine.create(
            "_returning",
            """
            select b.source_id, min(b.holder) as holder
            from _returning as b join _verdicts as v on v.source_id = b.source_id and v.last_load = b.last_load
            where v.is_same group by b.source_id
            """,
        )
        engine.drop("_verdicts")

    def _compared(self) -> str:
        old = [f"v.{cell} as old_{number}" for number, cell in enumerate(self.cells.values())]
        return ", ".join([*old, *(f"r.{column} as new_{number}" for number, column in enumerate(self.cells))])
