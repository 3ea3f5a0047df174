"""Takes in an earlier master's IDs, and finds where a source says that an ID without records has gone."""

from mdm_platform.engines.base import Engine

#: An adopted ID's `founder`, and its status until its first run has placed it.
ADOPTED = "'adopted'"

# The records that bear an ID which is new here. If they are in several clusters, the one with most of them gets it.
_BEARERS = """
with bearers as (
    select r._adopted as entity_id, p._rid, p.source, p.source_id, p.cluster,
        count(*) over (partition by r._adopted, p.cluster) as side
    from records as r
    join id_records as p on p._rid = r._rid
    left join previous_id_registry as known on known.entity_id = r._adopted
    where r._adopted is not null and known.entity_id is null
),
ranked as (
    select entity_id, _rid, source, source_id, cluster,
        row_number() over (partition by entity_id order by side desc, _rid) as place,
        first_value(cluster) over (partition by entity_id order by side desc, _rid) as home
    from bearers
)
select entity_id, _rid, source, source_id, place = 1 as anchor from ranked where cluster = home
"""

_REGISTRY = f"""
select entity_id, status, successor, merged_at, founder, born, birth_rank, ended from previous_id_registry
union all
select entity_id, {ADOPTED}, cast(null as varchar), cast(null as bigint), {ADOPTED}, {{snapshot}}, _rid,
    cast(null as bigint)
from id_bearers where anchor
"""

# The claims date from before this snapshot's merges. No record has a blank hash, so the IDs are not set aside.
_MEMBERS = """
select entity_id, source, source_id, since, anchor, _hash from previous_id_members
union all select entity_id, source, source_id, {snapshot} - 1, anchor, '' from id_bearers
"""

_WITHOUT_RECORDS = """
with held as (
    select distinct m.entity_id
    from previous_id_members as m join id_records as p on p.source = m.source and p.source_id = m.source_id
)
select r.entity_id from previous_id_registry as r left join held as h on h.entity_id = r.entity_id
where h.entity_id is null and r.status <> 'merged'
"""

_BY_MERGE = """
select m.entity_id, p._rid from id_vacant as v
join previous_id_members as m on m.entity_id = v.entity_id
join merged_away as a on a.source = m.source and a.source_id = m.source_id
join id_records as p on p.source = a.source and p.source_id = a.survivor_id
"""

_BY_COLUMN = "select v.entity_id, r._rid from id_vacant as v join records as r on r._adopted = v.entity_id"

_LEADS = """
with oldest as (select entity_id, min(_rid) as _rid from ({leads}) as leads group by entity_id)
select o.entity_id, o._rid, p.cluster from oldest as o join id_records as p on p._rid = o._rid
"""


def adopt_ids(engine: Engine, snapshot: str) -> None:
    """Enter the IDs in `records._adopted` among the earlier ones, so that the usual rules merge and keep them."""
    engine.create("id_bearers", _BEARERS)
    if engine.count("id_bearers"):
        engine.create("previous_id_registry", _REGISTRY.format(snapshot=snapshot))
        engine.create("previous_id_members", _MEMBERS.format(snapshot=snapshot))
    engine.drop("id_bearers")


def find_leads(engine: Engine, *, merges: bool, adopts: bool) -> None:
    """Make `id_leads`: for an ID with no live record, one that won a merge against its own, or that bears the ID."""
    leads = [_BY_MERGE] * merges + [_BY_COLUMN] * adopts
    if not leads:
        engine.view("id_leads", "select entity_id, born as _rid, born as cluster from previous_id_registry limit 0")
        return
    engine.create("id_vacant", _WITHOUT_RECORDS)
    engine.create("id_leads", _LEADS.format(leads=" union all ".join(leads)))
    engine.drop("id_vacant")
