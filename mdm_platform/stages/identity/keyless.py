"""Follows edits in sources with no key, where an edited row looks like one record deleted and another added."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.stages.staging.erased import identifying_sets

_VANISHED = """
select b.* from previous_standardized as b
left join records as r on r.source = b.source and r.source_id = b.source_id
where b.source in ({sources}) and r.source is null
"""

_APPEARED = """
select a.* from standardized as a
left join previous_id_members as m on m.source = a.source and m.source_id = a.source_id
where a.source in ({sources}) and m.source is null
"""

# A sign that several rows share, or a row with two possible partners, settles nothing.
_EDITS = """
with gone as (
    select source, sign, min(source_id) as source_id from ({old}) as o group by source, sign having count(*) = 1
),
come as (
    select source, sign, min(source_id) as source_id from ({new}) as n group by source, sign having count(*) = 1
),
candidates as (
    select distinct gone.source, gone.source_id as old_id, come.source_id as new_id
    from gone join come on come.source = gone.source and come.sign = gone.sign
),
counted as (
    select source, old_id, new_id,
        count(*) over (partition by source, old_id) + count(*) over (partition by source, new_id) as partners
    from candidates
)
select source, old_id, new_id from counted where partners = 2
"""

_MEMBERS = """
select m.entity_id, m.source, m.source_id, m.since, m.anchor and e.new_id is null as anchor, m._hash
from previous_id_members as m
left join id_edits as e on e.source = m.source and e.old_id = m.source_id
union all
select m.entity_id, m.source, e.new_id, m.since, m.anchor, m._hash
from previous_id_members as m
join id_edits as e on e.source = m.source and e.old_id = m.source_id
"""


def follow_edits(engine: Engine, entity: EntityType) -> None:
    """In `previous_id_members`, pass a row's claims to the new row with all its values, or its identifying ones."""
    keyless = [source for source, settings in entity.sources.items() if not settings.key]
    if not keyless:
        return
    sources = ", ".join(map(text, keyless))
    engine.create("id_vanished", _VANISHED.format(sources=sources))
    engine.create("id_appeared", _APPEARED.format(sources=sources))
    known = engine.schema("id_vanished").names
    signs = [("true", "_hash")]
    for source in keyless:
        types = {field: entity.fields[field].type for field in entity.sources[source].columns}
        for fields in identifying_sets(types, keyless=False):
            if all(f"{field}__valid" in known for field in fields):
                sound = " and ".join(name(f"{field}__valid") for field in fields)
                values = " || '|' || ".join([text(" ".join(fields)), *map(name, fields)])
                signs.append((f"source = {text(source)} and {sound}", values))
    old, new = (
        " union all ".join(
            f"select source, source_id, {sign} as sign from {table} where {test}" for test, sign in signs
        )
        for table in ("id_vanished", "id_appeared")
    )
    engine.create("id_edits", _EDITS.format(old=old, new=new))
    engine.create("previous_id_members", _MEMBERS)
    engine.drop("id_vanished", "id_appeared", "id_edits")
