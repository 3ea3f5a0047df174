"""Chooses each cluster's ID. The SQL also runs on Spark and BigQuery."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import text
from mdm_platform.stages.first_names import first_name_of
from mdm_platform.stages.identity.adoption import ADOPTED, adopt_ids, find_leads
from mdm_platform.stages.identity.anchors import find_anchors
from mdm_platform.stages.identity.edits import UNMEASURED, drift_sql
from mdm_platform.stages.identity.events import report_changes
from mdm_platform.stages.identity.handovers import find_handovers_between, hand_over, hand_over_nothing
from mdm_platform.stages.identity.keyless import follow_edits
from mdm_platform.stages.identity.registry import CARRIED, update_registry
from mdm_platform.stages.identity.settled import open_rows, set_aside, settle_nothing
from mdm_platform.tables import TableFinder

_REGISTRY = "previous_id_registry"

_RECORDS = """
select r._rid, r.source, r.source_id, r._hash, c.cluster from records as r join clusters as c on c._rid = r._rid
"""

# One row for each record that is live now or was before, except those of settled IDs.
_MOVES = f"""
select
    coalesce(p.source, o.source) as source, coalesce(p.source_id, o.source_id) as source_id,
    p.cluster, o.entity_id as old_entity_id
from id_placed as p
full outer join ({open_rows("crosswalk")}) as o on o.source = p.source and o.source_id = p.source_id
"""

# Of the IDs anchored in a cluster: the one that a steward's primary record held, the latest to be live, an adopted one,
# the oldest. An ID gives way if its only record now describes someone else or was merged away, since taking over would
# re-identify that someone.
_WINNERS = """
with preferred as (
    select m.cluster, m.old_entity_id as entity_id, max(p.sequence) as sequence
    from primaries as p
    join id_moves as m on m.source = p.source and m.source_id = p.source_id
    group by m.cluster, m.old_entity_id
),
ids_of_rewritten_records as (
    select entity_id from id_claims
    where was_live and entity_id in (select entity_id from id_claims where rewritten)
    group by entity_id
    having count(*) = 1
),
ranked as (
    select a.cluster, a.entity_id,
        row_number() over (
            partition by a.cluster
            order by
                p.sequence is null, coalesce(p.sequence, 0) desc, coalesce(r.ended, {snapshot}) desc,
                v.entity_id is not null or a.is_lead, r.founder <> {adopted}, r.born, r.birth_rank
        ) as place
    from id_anchors as a
    join id_open as r on r.entity_id = a.entity_id
    left join ids_of_rewritten_records as v on v.entity_id = a.entity_id
    left join preferred as p on p.cluster = a.cluster and p.entity_id = a.entity_id
)
select cluster, entity_id from ranked where place = 1
"""

# One row for each unsettled cluster. A new ID is a version 8 UUID, from its founder and the IDs founded before.
_CLUSTERS = """
with keyed as (
    select p.cluster, {cluster_key} as cluster_key, w.entity_id
    from id_placed as p
    left join id_winners as w on w.cluster = p.cluster
    where p._rid = p.cluster
),
founded as (
    select r.founder, count(*) as ids
    from {registry} as r
    where r.founder in (select cluster_key from keyed where entity_id is null)
    group by r.founder
),
seeded as (
    select k.cluster, k.cluster_key, k.entity_id,
        case when k.entity_id is null then md5(k.cluster_key || cast(coalesce(f.ids, 0) as varchar)) end as seed
    from keyed as k
    left join founded as f on f.founder = k.cluster_key
)
select cluster, cluster_key, entity_id is null as minted,
    coalesce(
        entity_id,
        substring(seed, 1, 8) || '-' || substring(seed, 9, 4) || '-8' || substring(seed, 14, 3)
            || '-8' || substring(seed, 18, 3) || '-' || substring(seed, 21, 12)
    ) as entity_id
from seeded
"""

_CROSSWALK = """
with named as (
    select cluster, entity_id, cluster_key from id_clusters
    union all
    select s.cluster, s.entity_id, {cluster_key} from id_settled as s join id_records as p on p._rid = s.cluster
)
select p._rid, p.source, p.source_id, c.entity_id, c.cluster_key
from id_records as p
join named as c on c.cluster = p.cluster
"""

_RESTORED = """
select c._rid, c.source, c.source_id, m._hash, min(c._rid) over (partition by c.entity_id) as cluster, c.entity_id
from target_crosswalk as c
join target_id_members as m on m.entity_id = c.entity_id and m.source = c.source and m.source_id = c.source_id
"""

# The IDs that the target knew follow the records that they followed then. Later IDs keep their present members.
_RESTORED_MEMBERS = """
select entity_id, source, source_id, since, anchor, _hash from target_id_members
union all
select m.entity_id, m.source, m.source_id, m.since, m.anchor, m._hash
from current_id_members as m
left join target_id_registry as r on r.entity_id = m.entity_id
where r.entity_id is null
"""


def assign_ids(
    engine: Engine,
    entity_name: str,
    *,
    snapshot: int,
    previous: TableFinder,
    entity: EntityType | None = None,
    registry: str = _REGISTRY,
) -> dict[str, int]:
    """From `records`, `clusters`, `primaries` and `moved`, make the tables in `STORED`.

    Given the entity type's settings, this also reads `standardized`, `handovers` and `merged_away`. Edits are then
    weighed, and followed in sources with no key. Where `previous` has only some of the IDs, `registry` names a table
    of them all.
    """
    _read(engine, "previous", previous)
    if entity is None:
        return follow_ids(engine, entity_name, snapshot)
    engine.view("id_handovers", "select * from handovers")
    hand_over(engine, "previous_id_members")
    if earlier := previous("standardized"):
        engine.read("previous_standardized", earlier)
        follow_edits(engine, entity)
    return _apply_rules(engine, entity_name, snapshot, entity, weighs_edits=bool(earlier), registry=registry)


def follow_ids(engine: Engine, entity_name: str, snapshot: int, entity: EntityType | None = None) -> dict[str, int]:
    """`assign_ids` for an engine that already has the tables `previous_<name>`, and cannot compare values."""
    hand_over_nothing(engine)
    return _apply_rules(engine, entity_name, snapshot, entity, weighs_edits=False)


def restore_ids(
    engine: Engine,
    entity_name: str,
    *,
    snapshot: int,
    previous: TableFinder,
    target: TableFinder,
    entity: EntityType | None = None,
) -> dict[str, int]:
    """Give records the IDs that they had in an earlier snapshot. IDs minted since then are merged or retired."""
    for prefix, tables in {"previous": previous, "current": previous, "target": target}.items():
        _read(engine, prefix, tables)
    find_handovers_between(engine, previous, target)
    hand_over(engine, "current_id_members")
    engine.create("previous_id_members", _RESTORED_MEMBERS)
    find_leads(engine, merges=False, adopts=False)
    engine.create("id_records", _RESTORED)
    settle_nothing(engine)
    engine.view("moved", "select source, source_id from id_placed limit 0")
    engine.create("id_moves", _MOVES)
    find_anchors(engine, UNMEASURED)
    engine.create("id_winners", "select cluster, entity_id from id_placed where _rid = cluster")
    return _conclude(engine, entity_name, f"cast({snapshot} as bigint)", entity)


def _apply_rules(
    engine: Engine,
    entity_name: str,
    snapshot: int,
    entity: EntityType | None,
    *,
    weighs_edits: bool,
    registry: str = _REGISTRY,
) -> dict[str, int]:
    number, sources = f"cast({snapshot} as bigint)", entity.sources.values() if entity else []
    engine.create("id_records", _RECORDS)
    if adopts := any(source.adopt_ids for source in sources):
        adopt_ids(engine, number)
    find_leads(engine, merges=any(source.merged_into for source in sources), adopts=adopts)
    set_aside(engine)
    engine.create("id_moves", _MOVES)
    find_anchors(engine, drift_sql(engine, entity) if entity and weighs_edits else UNMEASURED)
    engine.create("id_winners", _WINNERS.format(snapshot=number, adopted=ADOPTED))
    return _conclude(engine, entity_name, number, entity, registry)


def _read(engine: Engine, prefix: str, tables: TableFinder) -> None:
    for name, schema in CARRIED.items():
        if folder := tables(name):
            engine.read(f"{prefix}_{name}", folder)
        else:
            engine.register(f"{prefix}_{name}", schema.empty_table())


def _conclude(
    engine: Engine, entity_name: str, snapshot: str, entity: EntityType | None, registry: str = _REGISTRY
) -> dict[str, int]:
    # First names, so that a rename changes no key.
    first_name = (entity and entity.renamed_from) or entity_name
    cluster_key = f"md5({text(first_name)} || ':' || {first_name_of(entity, 'p.source')} || ':' || p.source_id)"
    engine.create("id_clusters", _CLUSTERS.format(cluster_key=cluster_key, registry=registry))
    engine.create("crosswalk", _CROSSWALK.format(cluster_key=cluster_key))
    update_registry(engine, snapshot)
    events = report_changes(engine, snapshot)
    engine.drop("id_moves", "id_edited", "id_anchors", "id_winners")
    entities = engine.count("id_clusters") + engine.count("id_settled")
    return {"entities": entities, "changed_records": engine.count("changes"), **events}
