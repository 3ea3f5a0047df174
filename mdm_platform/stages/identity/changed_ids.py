"""Identity for a run that follows a change."""

from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.records import former_key_sql
from mdm_platform.stages.identity.assignment import assign_ids
from mdm_platform.stages.identity.duplicates import list_duplicates
from mdm_platform.stages.increments import Increment, of_entities, within
from mdm_platform.tables import TableFinder

_BY_ENTITY = ("id_registry", "id_members", "duplicates")


def assign_changed_ids(increment: Increment, entity_name: str, entity: EntityType) -> dict[str, Any]:
    """Store what `assign_ids` and `list_duplicates` make, from the records that are `disturbed`.

    `disturbed_crosswalk` is left with all the records of their entities, and `ended_ids` with those that end.

    A source's own merges and adopted IDs can lead any ID anywhere. With those, the rules see every record.
    """
    engine = increment.engine
    if not any(source.merged_into or source.adopt_ids for source in entity.sources.values()):
        _narrow(increment)
    increment.cut("id_events", "false")
    registry = increment.earlier("id_registry")
    summary = assign_ids(
        engine, entity_name, snapshot=increment.snapshot, previous=_finder(increment), entity=entity, registry=registry
    )
    list_duplicates(engine)
    for table in (*_BY_ENTITY, "merged_keys"):
        increment.replace(table, ["entity_id"])
    increment.replace("crosswalk", ["_rid"])
    engine.view("disturbed_crosswalk", f"""
        select * from crosswalk where entity_id in (select entity_id from crosswalk where {within("disturbed")})
    """)  # fmt: skip
    engine.view("ended_ids", "select entity_id from id_fates where status <> 'live' and old_status = 'live'")
    increment.replace("id_events", ["snapshot"])
    growths = {
        "entities": increment.growth("id_registry", "status = 'live'"),
        "duplicates": increment.growth("duplicates"),
    }
    return summary | {count: increment.summary[count] + growth for count, growth in growths.items()}


def _finder(increment: Increment) -> TableFinder:
    """Of the parent's values, the rules compare only those of changed records, which are among the disturbed."""
    return lambda table: increment.folder("former_standardized") if table == "standardized" else increment.former(table)


def _narrow(increment: Increment) -> None:
    """Cut the tables down to the IDs that these records have a claim to, and to all the records of those IDs.

    A merged ID goes with its successor. Its live members are always among the successor's, so the crosswalk has the IDs
    of the records that were live. It has all their other records too, because `disturbed` has whole components.
    """
    engine, deleted = increment.engine, increment.earlier_rows("id_members", "_hash is null")
    engine.create("id_claimed", f"""
        with claimants as (
            select source, source_id from changed_standardized
            union select source, {former_key_sql("source_id", "new_holder")} from handovers)
        select distinct entity_id from ({deleted}) as deleted semi join claimants using (source, source_id)
    """)  # fmt: skip
    is_claimed = of_entities("id_claimed") if engine.count("id_claimed") else "false"
    claimed = increment.earlier_rows("id_registry", is_claimed)
    engine.create("id_homes", f"select coalesce(successor, entity_id) as entity_id from ({claimed}) as claimed")
    held = increment.cut("crosswalk", f"({within('disturbed')} or {of_entities('id_homes')})")
    engine.create("id_homes", f"select entity_id from id_homes union select entity_id from {held}")
    ids = increment.cut("id_registry", "coalesce(successor, entity_id) in (select entity_id from id_homes)")
    for table in ("id_members", "duplicates"):
        increment.cut(table, of_entities(ids))
    engine.create(
        "id_region",
        f"select _rid from disturbed_standardized union select _rid from {held} where not {within('disturbed')}",
    )
    increment.narrow("clusters", within("id_region"))
    increment.narrow_to_records("records", "id_region")
    engine.view("standardized", "select * from changed_standardized")
