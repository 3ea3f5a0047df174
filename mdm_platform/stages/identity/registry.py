"""What identity remembers from one snapshot to the next.

No ID ever leaves `id_registry`, and a successor is never itself merged, so a lookup takes one step. The registry
names no record, so it outlasts an erasure.
"""

import pyarrow as pa

from mdm_platform.engines.base import Engine
from mdm_platform.stages.identity.settled import settled_rows
from mdm_platform.tables import CROSSWALK, ID_EVENTS

ID_REGISTRY = pa.schema(
    [
        ("entity_id", pa.string()),
        ("status", pa.string()),  # live, merged or retired
        ("successor", pa.string()),
        ("merged_at", pa.int64()),  # The snapshot since which it has led to that successor.
        ("founder", pa.string()),  # Its first cluster key.
        ("born", pa.int64()),
        ("birth_rank", pa.int64()),  # Orders the IDs of one snapshot by their founders' ages.
        ("ended", pa.int64()),  # The snapshot in which it last stopped being live.
    ]
)

#: The records with a claim to each ID: those that hold it, held it when it was merged away, or were deleted holding it.
ID_MEMBERS = pa.schema(
    [
        ("entity_id", pa.string()),
        ("source", pa.string()),
        ("source_id", pa.string()),
        ("since", pa.int64()),
        ("anchor", pa.bool_()),
        ("_hash", pa.string()),  # Null while the record is deleted.
    ]
)

#: What a run reads from its parent snapshot, as `previous_<name>`.
CARRIED = {"crosswalk": CROSSWALK, "id_events": ID_EVENTS, "id_registry": ID_REGISTRY, "id_members": ID_MEMBERS}
STORED = (*CARRIED, "changes")

# One row for each earlier ID. `home` is the live ID of its anchor's cluster, and `expected` is where its
# old successor has gone. A merged ID with no live member keeps following that successor.
_FATES = """
with homes as (
    select a.entity_id, c.entity_id as home
    from id_anchors as a
    join id_clusters as c on c.cluster = a.cluster
),
traced as (
    select r.entity_id, r.status, r.successor, r.merged_at, r.founder, r.born, r.birth_rank, r.ended,
        coalesce(own.home, onward.home, r.successor) as home,
        coalesce(onward.home, r.successor) as expected
    from id_open as r
    left join homes as own on own.entity_id = r.entity_id
    left join homes as onward on onward.entity_id = r.successor
)
select
    entity_id, founder, born, birth_rank, ended, merged_at, expected,
    status as old_status,
    successor as old_successor,
    case when home is null then 'retired' when home = entity_id then 'live' else 'merged' end as status,
    nullif(home, entity_id) as successor
from traced
"""

_REGISTRY = """
select
    entity_id, status, successor,
    case when successor = old_successor then merged_at when successor is not null then {snapshot} end as merged_at,
    founder, born, birth_rank,
    case when status != 'live' then coalesce(ended, {snapshot}) end as ended
from id_fates
union all
select
    entity_id, 'live', cast(null as varchar), cast(null as bigint), cluster_key, {snapshot}, cluster,
    cast(null as bigint)
from id_clusters
where minted
"""

_MEMBERS = """
with claims as (
    select
        m.entity_id, m.source, m.source_id, m.since, m.original, m._rid, m._hash,
        case when h.entity_id is null then m.anchor else coalesce(h._rid = m._rid, false) end as anchor,
        c.entity_id as holding
    from id_claims as m
    left join id_heirs as h on h.entity_id = m.entity_id
    left join id_clusters as c on c.cluster = m.cluster
),
merged as (select entity_id, successor from id_fates where successor is not null),
staying as (
    select m._rid
    from id_claims as m
    join id_clusters as c on c.cluster = m.cluster and c.entity_id = m.entity_id
)
select m.entity_id, m.source, m.source_id, m.since, m.anchor, m._hash
from claims as m
left join merged as g on g.entity_id = m.entity_id
where m._rid is null or m.holding = m.entity_id or (m.holding = g.successor and (m.original or m.anchor))
union all
select c.entity_id, p.source, p.source_id, {snapshot}, c.minted and p._rid = p.cluster, p._hash
from id_placed as p
join id_clusters as c on c.cluster = p.cluster
left join staying as s on s._rid = p._rid
where s._rid is null
"""


def update_registry(engine: Engine, snapshot: str) -> None:
    """Make `id_fates`, `id_registry` and `id_members`, given each cluster's ID and SQL for the snapshot's number."""
    engine.create("id_fates", _FATES)
    for table, rows in (("id_registry", _REGISTRY), ("id_members", _MEMBERS)):
        engine.view(table, f"{settled_rows(table)} union all select * from ({rows.format(snapshot=snapshot)}) as made")
