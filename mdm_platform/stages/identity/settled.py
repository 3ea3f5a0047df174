"""Sets aside the IDs that nothing has disturbed, so that the rules work only on the others.

An ID is settled when one cluster holds its anchor and all its other members, unedited, and no other record or ID.
The rules would leave such an ID exactly as it is.
"""

from mdm_platform.engines.base import Engine

# One row for each claim, and for each live record that has none.
_HOLDINGS = """
select p.cluster, m.entity_id, m.anchor, coalesce(m._hash = p._hash and v.source is null, false) as unchanged
from id_records as p
full outer join previous_id_members as m on m.source = p.source and m.source_id = p.source_id
left join (select distinct source, source_id from moved) as v on v.source = p.source and v.source_id = p.source_id
"""

# Claims that have changed, or that lie apart from their ID's anchor.
_STRAYS = """
select h.cluster, a.cluster as home
from id_holdings as h
left join (select entity_id, cluster from id_holdings where anchor) as a on a.entity_id = h.entity_id
where not (h.unchanged and coalesce(h.cluster = a.cluster, false))
"""

_SETTLED = """
with disturbed as (
    select cluster from id_leads
    union all select cluster from id_strays
    union all select home from id_strays
    union all select cluster from id_holdings where anchor group by cluster having count(*) > 1
)
select h.cluster, h.entity_id
from id_holdings as h
left join (select distinct cluster from disturbed) as s on s.cluster = h.cluster
where h.anchor and h.unchanged and s.cluster is null
"""

_PLACED = "select p.* from id_records as p left join id_settled as s on s.cluster = p.cluster where s.cluster is null"

_OPEN = """
select r.* from previous_id_registry as r left join id_settled as s on s.entity_id = r.entity_id
where s.entity_id is null
"""


def set_aside(engine: Engine) -> None:
    """From `id_records`, make `id_settled`, and `id_placed` and `id_open`: the records and IDs that are left."""
    if not engine.count("previous_id_members"):
        settle_nothing(engine)
        return
    engine.create("id_holdings", _HOLDINGS)
    engine.create("id_strays", _STRAYS)
    engine.create("id_settled", _SETTLED)
    engine.drop("id_holdings", "id_strays")
    engine.create("id_placed", _PLACED)
    engine.create("id_open", _OPEN)


def settle_nothing(engine: Engine) -> None:
    """Like `set_aside`, but leaves every record and ID to the rules."""
    engine.create("id_settled", "select born as cluster, entity_id from previous_id_registry limit 0")
    engine.view("id_placed", "select * from id_records")
    engine.view("id_open", "select * from previous_id_registry")


def open_rows(table: str) -> str:
    """SQL for the earlier rows of the IDs that are not settled."""
    return f"select t.* from previous_{table} as t join id_open as o on o.entity_id = t.entity_id"


def settled_rows(table: str) -> str:
    """SQL for the earlier rows that still hold."""
    return f"""
        select t.* from previous_{table} as t left join id_open as o on o.entity_id = t.entity_id
        where o.entity_id is null"""
