"""Finds the record that each ID follows.

Every ID, live or not, is anchored to one record, at first its founder. An anchor hands the ID to another member when
it is deleted, is edited into someone else, or is cut off from a larger side by the loss of the record between them.
A record that a steward has moved counts as wholly edited, and a deleted record as edited in one value.
"""

from mdm_platform.engines.base import Engine
from mdm_platform.stages.identity.settled import open_rows

# One row for each member of each ID. A member is original if it came before every merge that still holds, so that
# undoing a merge by an edit returns both IDs, however lopsided the two sides are.
_CLAIMS = """
with first_merges as (
    select successor as entity_id, min(merged_at) as merged_at
    from id_open
    where successor is not null
    group by successor
)
select
    m.entity_id, m.source, m.source_id, m.since, m.anchor, p._rid, p.cluster, p._hash,
    m._hash is not null as was_live,
    case when v.source is not null then 1000 when m._hash = p._hash then 0 else coalesce(d.drift, 1) end as drift,
    v.source is not null or coalesce(d.rewritten, false) as rewritten,
    coalesce(m.since < f.merged_at, true) as original
from id_open_members as m
left join id_placed as p on p.source = m.source and p.source_id = m.source_id
left join (select distinct source, source_id from moved) as v on v.source = m.source and v.source_id = m.source_id
left join id_drift as d on d._rid = p._rid
left join first_merges as f on f.entity_id = m.entity_id
"""

# One row for each ID whose anchor moves. A member cannot inherit from a live anchor if it was edited further than
# that, or into another entity.
_HEIRS = """
with ids_with_edited_records as (
    select distinct entity_id from id_claims where was_live and drift > 0
),
live_anchors as (
    select c.entity_id, c.cluster, c.drift, s.entity_id is null or not c.was_live as stays
    from id_claims as c
    left join ids_with_edited_records as s on s.entity_id = c.entity_id
    where c.anchor and c._rid is not null
),
candidates as (
    select
        c.entity_id, c._rid, c.cluster, c.since, c.was_live, c.drift, c.original,
        s.cluster as anchor_cluster, s.drift as anchor_drift
    from id_claims as c
    left join live_anchors as s on s.entity_id = c.entity_id
    where c._rid is not null and not c.anchor and not coalesce(s.stays, false)
),
origins as (
    select cluster, min(old_entity_id) as lowest, max(old_entity_id) as highest
    from id_moves
    where cluster in (select cluster from candidates)
    group by cluster
),
judged as (
    select
        c.entity_id, c._rid, c.cluster, c.since, c.was_live, c.drift, c.anchor_cluster, c.anchor_drift,
        c.was_live and c.original and coalesce(c.drift <= c.anchor_drift, true) and (
            c.drift = 0
            or coalesce(o.lowest = o.highest and o.lowest = coalesce(r.successor, r.entity_id), true)
        ) as can_inherit
    from candidates as c
    join origins as o on o.cluster = c.cluster
    join id_open as r on r.entity_id = c.entity_id
),
sides as (
    select
        entity_id, _rid, cluster, since, was_live, drift, can_inherit, anchor_cluster, anchor_drift,
        sum(case when can_inherit then 1 else 0 end) over (partition by entity_id, cluster)
            + case when cluster = anchor_cluster and anchor_drift = 0 then 1 else 0 end as side
    from judged
    where can_inherit or anchor_cluster is null
),
ranked as (
    select
        entity_id, _rid, cluster, side, anchor_cluster, anchor_drift,
        row_number() over (
            partition by entity_id
            order by
                was_live desc, can_inherit desc, drift, side desc,
                coalesce(cluster = anchor_cluster, false) desc, since, _rid
        ) as place
    from sides
)
select entity_id, _rid, cluster
from ranked
where place = 1 and (anchor_cluster is null or (cluster != anchor_cluster and (anchor_drift > 0 or side > 1)))
"""

_ANCHORS = """
select entity_id, _rid, cluster, false as is_lead from id_heirs
union all
select entity_id, _rid, cluster, true from id_leads
union all
select c.entity_id, c._rid, c.cluster, false
from id_claims as c
left join id_heirs as h on h.entity_id = c.entity_id
where c.anchor and c._rid is not null and h.entity_id is null
"""


def find_anchors(engine: Engine, drift: str) -> None:
    """Make `id_claims`, `id_heirs` and `id_anchors`, which has one row for each ID that follows a live record."""
    engine.create("id_drift", drift)
    engine.create("id_open_members", open_rows("id_members"))
    engine.create("id_claims", _CLAIMS)
    engine.drop("id_drift", "id_open_members")
    engine.create("id_heirs", _HEIRS)
    engine.create("id_anchors", _ANCHORS)
