"""Compares the entities under the decisions in force with those under one decision more."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from mdm_platform.engines import Engine
from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record
from mdm_platform.stages.clustering import cluster
from mdm_platform.stages.linkage import Linkage
from mdm_platform.stages.staging.holders import HANDOVERS
from mdm_platform.stages.survivorship import survive, track_opt_outs
from mdm_platform.stewardship.decisions.kinds import Decision, Match, Move, NoMatch
from mdm_platform.stewardship.decisions.placement import Placement
from mdm_platform.stewardship.decisions.registration import place_published, register_placement
from mdm_platform.stewardship.decisions.rulings import Entry, Rulings
from mdm_platform.stewardship.preview.neighbourhood import open_neighbourhood
from mdm_platform.store import Store
from mdm_platform.tables import RECORD_KEYS, from_tuples

#: Each record's cluster.
Clusters = dict[Record, frozenset[Record]]


@dataclass(frozen=True)
class Entity:
    records: list[str]
    """Oldest first."""
    golden: dict[str, Any]


@dataclass(frozen=True)
class DroppedOverride:
    decision: int
    field: str
    value: str | None


@dataclass(frozen=True)
class Preview:
    before: list[Entity]
    """The entities that the decision names or changes, as the decisions before it leave them."""
    after: list[Entity]
    is_met: bool
    """The records that it names would be together, or apart, as it asks."""
    joining: list[str]
    """Records that it does not speak of, and that would join those that it names."""
    leaving: list[str]
    """Records that it does not speak of, and that would be parted from those that they are with."""
    dropped: list[DroppedOverride]
    is_whole: bool
    """False if too many records are linked to these for all of them to be tried."""


def preview(store: Store, basis: Basis, rulings: Rulings, entry: Entry) -> Preview:
    """What the next run would make of `entry` on top of `rulings`, if no source changed meanwhile."""
    decision, proposed = entry.decision, Rulings([*rulings.entries, entry])
    named = [*decision.subjects, *([decision.to] if isinstance(decision, Move) and decision.to else [])]
    linkage = Linkage.of(basis.entity, basis.model_folder)
    with store.reader(basis.settings.limits) as engine:
        tables = partial(basis.snapshot.find, basis.name)
        placed, placed_anew = (place_published(engine, basis.entity, one, tables) for one in (rulings, proposed))
        matches = {ruling.pair for one in (placed, placed_anew) for ruling in one.pairs() if ruling.verdict == "match"}
        is_whole = open_neighbourhood(
            engine, basis, linkage.merge_weight, around=named, matches=matches, admitted=proposed.admitted
        )
        engine.create("neighbourhood", "select * from standardized")
        old, new = (_cluster(engine, basis, linkage, one) for one in (placed, placed_anew))
        touched = {record for record in old if old[record] != new[record] or not old[record].isdisjoint(named)}
        before, overridden = _survive(engine, basis, placed, old, touched)
        after, still_overridden = before, overridden
        if old != new or rulings.primaries != proposed.primaries:
            after, still_overridden = _survive(engine, basis, placed_anew, new, touched)
    joining, leaving = _bystanders(_asked_for(decision, old, new), new, named)
    dropped = [one for one in overridden if one not in still_overridden and not _holds(one, after)]
    return Preview(before, after, _is_met(decision, old, new), _names(joining), _names(leaving), dropped, is_whole)


def _cluster(engine: Engine, basis: Basis, linkage: Linkage, placement: Placement) -> Clusters:
    register_placement(engine, placement)
    cluster(engine, basis.entity, linkage)
    members = defaultdict(list)
    for row in engine.rows("select cluster, source, source_id from clusters join standardized using (_rid)"):
        members[row["cluster"]].append(Record.of(row))
    return {record: group for group in map(frozenset, members.values()) for record in group}


def _survive(
    engine: Engine, basis: Basis, placement: Placement, clusters: Clusters, touched: Collection[Record]
) -> tuple[list[Entity], list[DroppedOverride]]:
    """The entities of these records, and the overrides that show in their golden records."""
    keys = RECORD_KEYS.append(RECORD_KEYS.field("source").with_name("entity_id"))
    engine.register("placed", from_tuples(keys, [(*record, str(min(clusters[record]))) for record in touched]))
    engine.create("crosswalk", "select _rid, placed.* from placed join neighbourhood using (source, source_id)")
    engine.view("standardized", "select * from neighbourhood semi join crosswalk using (_rid)")
    register_placement(engine, placement)
    # No source changes in a preview, so no record is deleted, no key changes hands and no ID is retired.
    engine.register("handovers", HANDOVERS.empty_table())
    engine.view("deleted_records", "select *, source_id as survivor_id from standardized where false")
    engine.view("id_registry", "select entity_id, entity_id as successor from crosswalk where false")
    track_opt_outs(engine, basis.entity, partial(basis.snapshot.find, basis.name))
    survive(engine, basis.entity, conventions=basis.conventions, opt_outs="opt_outs")
    rows = engine.rows("""
        with members as (
            select entity_id, min(_rid) as _oldest, list(source || ':' || source_id order by _rid) as _records
            from crosswalk group by entity_id)
        select _records, golden.* exclude (entity_id, source_ids) from golden join members using (entity_id)
        order by _oldest""")  # fmt: skip
    shown = engine.rows("""
        select o.sequence, o.field, o.value from overrides as o join crosswalk as c using (source, source_id)
        join lineage as l on l.entity_id = c.entity_id and l.field = o.field and l.rule = 'override'
        qualify row_number() over (partition by c.entity_id, o.field order by o.sequence desc) = 1
        order by o.sequence""")  # fmt: skip
    return [Entity(row.pop("_records"), row) for row in rows], [DroppedOverride(*row.values()) for row in shown]


def _asked_for(decision: Decision, old: Clusters, new: Clusters) -> list[frozenset[Record]]:
    """The entities that a steward expects of a decision. A no-match leaves it open how its entity divides."""
    record, own = decision.record, old[decision.record]
    match decision:
        case Match(other=other):
            return [own | old[other]]
        case NoMatch(other=other) if other in own:
            return [own & new[record], own - new[record]]
        case NoMatch(other=other):
            return [own, old[other]]
        case Move(to=to) if to not in own:
            return [frozenset([record, *(old[to] if to else ())]), own - {record}]
    return [own]


def _bystanders(
    expected: Iterable[frozenset[Record]], new: Clusters, named: Collection[Record]
) -> tuple[set[Record], set[Record]]:
    """The records that would join the expected entities, and those that would leave them."""
    joining, leaving = set[Record](), set[Record]()
    for group in filter(None, expected):
        anchors = group.intersection(named) or group
        actual = max((new[record] for record in sorted(anchors)), key=lambda cluster: len(cluster & group))
        joining |= actual - group
        leaving |= group - actual
    return joining.difference(named), leaving.difference(named, joining)


def _is_met(decision: Decision, old: Clusters, new: Clusters) -> bool:
    own = new[decision.record]
    match decision:
        case Match(other=other) | Move(to=Record() as other):
            return other in own
        case NoMatch(other=other):
            return other not in own
        case Move():
            return own & old[decision.record] == {decision.record}
    return True


def _holds(override: DroppedOverride, entities: list[Entity]) -> bool:
    """Another override, or a source, gives the same value."""
    return len(entities) == 1 and entities[0].golden[override.field] in (override.value, [override.value])


def _names(records: Iterable[Record]) -> list[str]:
    return [str(record) for record in sorted(records)]
