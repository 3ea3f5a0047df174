"""Measures how far each record was edited, so that an ID stays with the side of a split that changed least."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import name

#: With no rows, every edit counts alike.
UNMEASURED = "select _rid, 1 as drift, false as rewritten from id_placed limit 0"


def drift_sql(engine: Engine, entity: EntityType) -> str:
    """One row for each edited record: how many of its compared values changed, and whether most were replaced."""
    known = engine.schema("previous_standardized").names
    compared = [f"{field}__clean" for field, settings in entity.fields.items() if settings.type != "passthrough"]

    def count(test: str) -> str:
        columns = (name(column) for column in compared if column in known)
        return " + ".join(["0", *(f"case when a.{column} {test} b.{column} then 1 else 0 end" for column in columns)])

    return f"""
        select a._rid, {count("is distinct from")} as drift, {count("!=")} > {count("=")} as rewritten
        from standardized as a
        join previous_standardized as b on b.source = a.source and b.source_id = a.source_id
        where a._hash != b._hash
    """
