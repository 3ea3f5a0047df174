"""Tells downstream systems what changed."""

from mdm_platform.engines.base import Engine

_CHANGES = """
select m.source, m.source_id, m.old_entity_id, c.entity_id as new_entity_id
from id_moves as m
left join id_clusters as c on c.cluster = m.cluster
where coalesce(m.old_entity_id != c.entity_id, true)
"""

# A merged ID gets no further event when its successor is merged in turn: the chain of events already leads there.
_EVENTS = """
with events as (
    select 'created' as event, entity_id, cast(null as varchar) as other_entity_id from id_clusters where minted
    union all
    select 'created', entity_id, cast(null as varchar) from id_fates where status = 'live' and old_status = 'adopted'
    union all
    select 'merged', entity_id, successor
    from id_fates
    where status = 'merged' and coalesce(successor != expected, true)
    union all
    select 'restored', entity_id, old_successor from id_fates
    where status = 'live' and old_status in ('merged', 'retired')
    union all
    select 'retired', entity_id, cast(null as varchar) from id_fates where status = 'retired' and old_status = 'live'
    union all
    select distinct 'split', c.old_entity_id, c.new_entity_id
    from changes as c
    join id_fates as f on f.entity_id = c.old_entity_id
    left join id_handovers as h on h.source = c.source and h.source_id = c.source_id
    where c.new_entity_id != coalesce(f.successor, f.entity_id) and h.source is null
)
select snapshot, event, entity_id, other_entity_id from previous_id_events
union all
select {snapshot}, event, entity_id, other_entity_id from events
"""

EVENTS = ("created", "merged", "split", "restored", "retired")


def report_changes(engine: Engine, snapshot: str) -> dict[str, int]:
    """Make `changes` and `id_events`, and count the IDs that had each event."""
    engine.create("changes", _CHANGES)
    engine.create("id_events", _EVENTS.format(snapshot=snapshot))
    return count_events(engine, snapshot)


def count_events(engine: Engine, snapshot: str) -> dict[str, int]:
    rows = engine.rows(
        f"select event, count(distinct entity_id) as ids from id_events where snapshot = {snapshot} group by event"
    )
    return dict.fromkeys(EVENTS, 0) | {row["event"]: row["ids"] for row in rows}
