"""Measures how far each record was edited, so that an ID stays with the side of a split that changed least."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import name

#: With no rows, every edit counts alike.
UNMEASURED = "select cast(null as bigint) as _rid, cast(null as bigint) as drift from id_placed limit 0"


def drift_sql(engine: Engine, entity: EntityType) -> str:
    """One row for each edited record, with the number of its compared values that changed."""
    known = engine.schema("previous_standardized").names
    compared = [name(f"{field}__clean") for field, settings in entity.fields.items() if settings.type != "passthrough"]
    changed = [
        f"case when a.{column} is distinct from b.{column} then 1 else 0 end"
        for column in compared
        if column in map(name, known)
    ]
    return f"""
        select a._rid, {" + ".join(["0", *changed])} as drift
        from standardized as a
        join previous_standardized as b on b.source = a.source and b.source_id = a.source_id
        where a._hash != b._hash
    """
