"""Hands the decisions in force to a run, as tables."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import pyarrow as pa

from mdm_platform import tables
from mdm_platform.config.entities import EntityType
from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.records import Record, former_key
from mdm_platform.stages.identity import edited_rows, last_companions
from mdm_platform.stewardship.decisions.contradictions import broken_no_matches, contradiction
from mdm_platform.stewardship.decisions.holders import Holders, read_listed
from mdm_platform.stewardship.decisions.kinds import Override, from_payload
from mdm_platform.stewardship.decisions.log import written_entries
from mdm_platform.stewardship.decisions.placement import Placement
from mdm_platform.stewardship.decisions.published import spelt_otherwise
from mdm_platform.stewardship.decisions.rulings import Rulings, admitted_by
from mdm_platform.store import Store

#: The tables through which decisions reach the stages.
DECIDED = ("decided_pairs", "primaries", "moved", "overrides", "parents")
#: What a snapshot remembers of how the decisions fared.
STORED = ("listed_holders", "lapsed")

#: The records whose admission was ever decided, and whether it stands.
ADMISSIONS = pa.schema([*tables.RECORD_KEYS, ("holder", pa.int64()), ("stands", pa.bool_())])
#: The decisions that cannot take effect. In `cause`, "{record}" stands for the row's record.
_LAPSED = pa.schema([("sequence", pa.int64()), *tables.RECORD_KEYS, ("cause", pa.string())])
_MATCHED = pa.schema([*tables.RECORD_KEYS, ("chain", pa.string())])

#: A record is kept apart from so many generations above it.
_GENERATIONS = 6


def register_admissions(engine: Engine, store: Store, entity_name: str, up_to: int) -> None:
    """Creates `admissions`, which staging reads."""
    rows = store.decisions.all(entity_name, up_to=up_to)
    undone = {row.undoes for row in rows}
    stands: dict[tuple[str, str, int], bool] = {}
    for row in rows:
        if decision := from_payload(row.kind, row.payload):
            for record in admitted_by(decision):
                held = (*record, dict(decision.holders).get(record, 0))
                stands[held] = stands.get(held, False) or row.id not in undone
    engine.register("admissions", tables.from_tuples(ADMISSIONS, [(*held, does) for held, does in stands.items()]))


def register_rulings(
    engine: Engine, store: Store, project: Project, entity_name: str, up_to: int, previous: tables.TableFinder
) -> None:
    """Creates the tables in `DECIDED` and `STORED`, from staging's tables."""
    entries = written_entries(store, project, entity_name, up_to)
    current, outgoing = {}, {}
    if entries:
        rows = engine.rows("select * from holders where last_load is null")
        current = {Record.of(row): row["holder"] for row in rows}
        outgoing = {Record.of(row): row["old_holder"] for row in engine.rows("select * from handovers")}
    holders = Holders(current, read_listed(previous("listed_holders"))).with_lines(entries, outgoing)
    rulings = Rulings(holders.resolve(entries))
    for broken in broken_no_matches(rulings):
        raise contradiction(rulings, broken, opening="The decisions cannot all hold", logged_up_to=up_to)
    entity = project.settings.entities[entity_name]
    placement = _place(engine, entity, rulings, previous, outgoing)
    register_placement(engine, placement)
    engine.register("listed_holders", holders.listed_table())
    written = {entry.sequence: entry.decision.records for entry in entries}
    lapses = _lapses(placement, written, entity.fields)
    engine.register("lapsed", tables.from_tuples(_LAPSED, lapses))


def place_published(engine: Engine, entity: EntityType, rulings: Rulings, snapshot: tables.TableFinder) -> Placement:
    """Where the next run would put the rulings if no source changed. It replaces the engine's `records`."""
    engine.read("records", *filter(None, map(snapshot, ("standardized", "pending"))))
    if merged_keys := snapshot("merged_keys"):
        engine.read("merged_away", merged_keys)
    else:
        engine.view("merged_away", "select source, source_id, source_id as survivor_id from records limit 0")
    return _place(engine, entity, rulings, snapshot, {})


def _place(
    engine: Engine, entity: EntityType, rulings: Rulings, previous: tables.TableFinder, outgoing: Mapping[Record, int]
) -> Placement:
    if not (named := _named(rulings)):
        return Placement(rulings, set(), {}, {})
    live = _live(engine, named)
    merged = engine.rows("""
        select m.source, m.source_id, m.survivor_id from merged_away as m
        join _named as n on n.source = m.source and n.source_id = m.source_id""")
    survivors = {Record.of(row): Record(row["source"], row["survivor_id"]) for row in merged}
    spellings = {record: spelt_otherwise(record) for record in named - live - survivors.keys()}
    # The last snapshot still has an outgoing holder under the plain key.
    plain = {record._replace(id=former_key(record.id, holder)): record for record, holder in outgoing.items()}
    gone = {record: plain.get(record, record) for record in named - live}
    found = last_companions(engine, previous, gone.values())
    others = {*survivors.values(), *(companion for group in found.values() for companion in group)}
    live |= _live(engine, others.union(*spellings.values()))
    edits = edited_rows(engine, entity, previous, others - live)
    live |= {*edits.values()}
    survivors |= {record: spelt for record, forms in spellings.items() for spelt in forms if spelt in live}
    companions = {
        record: [now for one in found.get(known_as, ()) if (now := edits.get(one, one)) in live and now not in outgoing]
        for record, known_as in gone.items()
    }
    return Placement(rulings, live, survivors, companions)


def _named(rulings: Rulings) -> set[Record]:
    return {record for entry in rulings.entries for record in entry.decision.records}


def _live(engine: Engine, records: set[Record]) -> set[Record]:
    """Leaves the records in `_named`."""
    if not records:
        return set()
    engine.register("_named", tables.from_tuples(tables.RECORD_KEYS, records))
    found = engine.rows("""
        select r.source, r.source_id from records as r
        join _named as n on n.source = r.source and n.source_id = r.source_id""")
    return set(map(Record.of, found))


def register_placement(engine: Engine, placement: Placement) -> None:
    """Creates the tables in `DECIDED`. `records` may be only a few of those that the rulings were placed on."""
    rulings = placement.rulings
    # Two rulings can come to lie on one pair. Apart is the safer of the two.
    placed = {ruling.pair: ruling for ruling in sorted(placement.pairs(), key=lambda ruling: ruling.verdict)}
    pairs = [(*left, *right, verdict, entry.sequence) for (left, right), verdict, entry in placed.values()]
    primaries = [(*live, at) for record, at in rulings.primaries.items() if (live := placement.itself(record))]
    overrides = [
        (*bearer, override.field, override.value, override.replaced, override.until_changed, entry.sequence)
        for entry, override in rulings.overrides
        if (bearer := placement.bearer(entry, override))
    ]
    engine.register("decided_pairs", tables.from_tuples(tables.DECIDED_PAIRS, pairs))
    engine.register("primaries", tables.from_tuples(tables.PRIMARIES, primaries))
    engine.register("moved", tables.from_tuples(tables.RECORD_KEYS, rulings.moved))
    engine.register("overrides", tables.from_tuples(tables.OVERRIDES, overrides))
    engine.register("parents", tables.from_tuples(tables.PARENTS, _parents(placement)))
    if "_parent" in engine.schema("records").names:
        _keep_ancestors_apart(engine, rulings)


def _parents(placement: Placement) -> Iterator[tuple[Any, ...]]:
    for entry, decision in placement.rulings.parents:
        if not placement.missing(entry) and (child := placement.bearer(entry, decision)):
            parent = decision.parent and placement.in_entity_of(decision.parent)
            yield *child, *(parent or (None, None)), entry.sequence


def _keep_ancestors_apart(engine: Engine, rulings: Rulings) -> None:
    """Adds a pair with the decision `parent` for each record and ancestor, except those that stewards have matched."""
    engine.create(
        "_generation",
        """
        select r.source, r.source_id, p.source_id as ancestor
        from records as r join records as p on p.source = r.source and p.source_id = r._parent
        """,
    )
    engine.create("_children", "select * from _generation")
    engine.create("_ancestors", "select * from _generation")
    for _ in range(_GENERATIONS - 1):
        engine.create(
            "_generation",
            """
            select g.source, g.source_id, c.ancestor
            from _generation as g join _children as c on c.source = g.source and c.source_id = g.ancestor
            where c.ancestor <> g.source_id
            """,
        )
        if not engine.count("_generation"):
            break
        engine.create("_ancestors", "select * from _ancestors union all select * from _generation")
    chains = [(*record, str(rulings.group_of(record))) for record in rulings.matches]
    engine.register("_matched", tables.from_tuples(_MATCHED, chains))
    engine.create(
        "decided_pairs",
        """
        with latest as (
            select *, row_number() over (partition by source, source_id order by sequence desc) as place from parents
        ),
        related as (
            select source, least(source_id, ancestor) as source_id, source as other_source,
                greatest(source_id, ancestor) as other_id
            from _ancestors
            union select source, source_id, parent_source, parent_id from latest
            where place = 1 and parent_id is not null and (source <> parent_source or source_id <> parent_id)
        )
        select * from decided_pairs
        union all
        select p.source, p.source_id, p.other_source, p.other_id, 'parent', cast(0 as bigint)
        from related as p
        left join _matched as l on l.source = p.source and l.source_id = p.source_id
        left join _matched as r on r.source = p.other_source and r.source_id = p.other_id
        where not coalesce(l.chain = r.chain, false)
        """,
    )
    engine.drop("_generation", "_children", "_ancestors", "_matched")


def _lapses(
    placement: Placement, written: Mapping[int, set[Record]], fields: Collection[str]
) -> Iterator[tuple[Any, ...]]:
    for entry in (entry for entry in placement.rulings.entries if entry.sequence > 0):
        decision, named = entry.decision, written[entry.sequence]
        if isinstance(decision, Override) and decision.field not in fields:
            yield entry.sequence, None, None, f"The field {decision.field} is no longer in mdm.yaml."
        elif not (gone := placement.missing(entry)):
            continue
        elif gone in placement.survivors:
            yield entry.sequence, *gone, "{record} was merged away by its source."
        elif gone in named:
            yield entry.sequence, *gone, "{record} is no longer a live record."
        else:
            key = gone.id.rpartition(" (")[0]
            yield entry.sequence, gone.source, key, "The key {record} now belongs to someone else."
