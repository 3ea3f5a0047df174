"""Gathers what the rules need to know about each record of an entity."""

from collections.abc import Sequence

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.standardizers.fields import STANDARDIZERS, typed_fields

_PLACES = "_survivor_places"


def place_records(engine: Engine, records: str = "crosswalk") -> None:
    """Gives each entity of these rows of `crosswalk` a number, which is cheaper to group by than its ID.

    A later primary outranks an earlier.
    """
    engine.create(
        _PLACES,
        f"""
        with sizes as (select entity_id, min(_rid) as _entity, count(*) as _size from {records} group by entity_id),
        chosen as (select source, source_id, max(sequence) as sequence from primaries group by source, source_id)
        select crosswalk._rid, crosswalk.entity_id, _entity, _size,
            coalesce(chosen.sequence, -9223372036854775807) as _primary
        from crosswalk
        join sizes on sizes.entity_id = crosswalk.entity_id
        left join chosen on chosen.source = crosswalk.source and chosen.source_id = crosswalk.source_id
        """,
    )


def members_sql(engine: Engine, entity: EntityType, related: Sequence[str], table: str = "related") -> str:
    """The placed records, each with its entity, and with the `related` columns of a table that has `_rid`.

    The parts of values that only matching reads are left out.
    """
    added = [f"related.{name(column)}" for column in related]
    # A steward's preview reads a stored `standardized`, which an earlier release made without some of today's columns.
    held = engine.schema("standardized").names
    unread = {"_hash"}
    for column, field in typed_fields(entity).items():
        read = [f"{column}__{part}" for part in Cell(column, field).parts_read]
        unread |= {f"{column}__{part}" for part in STANDARDIZERS[field.type].parts}.difference(read)
        added += [f"cast(null as varchar) as {name(part)}" for part in read if part not in held]
    kept = names([column for column in held if column not in unread], "standardized")
    if "_dated_at" not in held:
        added.append("_updated_at as _dated_at")
    return f"""
        select {", ".join(["places.entity_id", "_entity", "_size", "_primary", kept, *added])}
        from standardized
        join {_PLACES} places on places._rid = standardized._rid
        {f"left join {table} as related on related._rid = standardized._rid" if related else ""}
    """
