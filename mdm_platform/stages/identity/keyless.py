"""Follows edits in sources with no key, where an edited row looks like one record deleted and another added."""

from collections.abc import Collection

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import name, text, texts
from mdm_platform.records import Record
from mdm_platform.stages.staging.erased import identifying_sets
from mdm_platform.tables import RECORD_KEYS, TableFinder, from_tuples

_VANISHED = """
select b.* from previous_standardized as b
left join records as r on r.source = b.source and r.source_id = b.source_id
where b.source in ({sources}) and r.source is null
"""

_APPEARED = """
select a.* from records as a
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
    """In `previous_id_members`, pass a row's claims to the new row that is an edit of it."""
    if _find_edits(engine, entity):
        engine.create("previous_id_members", _MEMBERS)
        engine.drop("id_edits")


def edited_rows(
    engine: Engine, entity: EntityType, previous: TableFinder, gone: Collection[Record]
) -> dict[Record, Record]:
    """For those of these records that were only edited since a snapshot, the new ones among `records`."""
    standardized, members = previous("standardized"), previous("id_members")
    keyless = {record for record in gone if record.source in _keyless_sources(entity)}
    if not (keyless and standardized and members):
        return {}
    engine.read("previous_standardized", standardized)
    engine.read("previous_id_members", members)
    _find_edits(engine, entity)
    engine.register("_sought", from_tuples(RECORD_KEYS, keyless))
    rows = engine.rows(
        "select e.* from id_edits as e join _sought as s on s.source = e.source and s.source_id = e.old_id"
    )
    return {Record(row["source"], row["old_id"]): Record(row["source"], row["new_id"]) for row in rows}


def _keyless_sources(entity: EntityType) -> list[str]:
    return [source for source, settings in entity.sources.items() if not settings.key]


def _find_edits(engine: Engine, entity: EntityType) -> bool:
    """Make `id_edits`, unless every source has a key. An edit keeps all of a row's values, or its identifying ones."""
    if not (keyless := _keyless_sources(entity)):
        return False
    engine.create("id_vanished", _VANISHED.format(sources=texts(keyless)))
    engine.create("id_appeared", _APPEARED.format(sources=texts(keyless)))
    known = engine.schema("id_vanished").names
    old, new = ([f"select source, source_id, _hash as sign from {table}"] for table in ("id_vanished", "id_appeared"))
    for source in keyless:
        types = {field: entity.fields[field].type for field in entity.sources[source].columns}
        for fields in identifying_sets(types, keyless=False):
            if all(f"{field}__valid" in known for field in fields):
                sign = " || '|' || ".join([text(" ".join(fields)), *map(name, fields)])
                valid = " and ".join(name(f"{field}__valid") for field in fields)
                old.append(
                    f"select source, source_id, {sign} from id_vanished where source = {text(source)} and {valid}"
                )
                new.append(f"select source, source_id, {sign} from id_appeared where source = {text(source)}")
    engine.create("id_edits", _EDITS.format(old=" union all ".join(old), new=" union all ".join(new)))
    engine.drop("id_vanished", "id_appeared")
    return True
