"""Measures how far each record was edited, so that an ID stays with the side of a split that changed least."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import name

#: With no rows, every edit counts alike.
UNMEASURED = "select _rid, 1 as drift, false as rewritten from id_placed limit 0"

# Found apart from their values, so that no join has to hold every record's.
_EDITED = """
select a._rid, b._rid as earlier_rid
from id_placed as a
join previous_standardized as b on b.source = a.source and b.source_id = a.source_id
where a._hash != b._hash
"""


def drift_sql(engine: Engine, entity: EntityType) -> str:
    """One row for each edited record: how many of its compared values changed, and whether most were replaced."""
    known = engine.schema("previous_standardized").names
    compared = [f"{field}__clean" for field in entity.compared_fields]

    def count(test: str) -> str:
        columns = (name(column) for column in compared if column in known)
        return " + ".join(["0", *(f"case when a.{column} {test} b.{column} then 1 else 0 end" for column in columns)])

    engine.create("id_edited", _EDITED)
    return f"""
        select a._rid, {count("is distinct from")} as drift, {count("!=")} > {count("=")} as rewritten
        from id_edited as e
        join standardized as a on a._rid = e._rid
        join previous_standardized as b on b._rid = e.earlier_rid
    """
