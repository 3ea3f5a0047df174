"""Puts stewards' values in place of the sources' values."""

import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text, texts

APPLIED = "_survivor_overrides"


def apply_overrides(engine: Engine, fields: list[str]) -> None:
    """Changes `golden`, and lists the changed cells in APPLIED(entity_id, field, value, replaced)."""
    schema = engine.schema("golden")
    lists = {column.name for column in schema if pa.types.is_list(column.type)}
    engine.create(APPLIED, _in_force(fields, lists))
    changed = [row["field"] for row in engine.rows(f"select distinct field from {APPLIED}")]
    if not changed:
        return
    columns = {column: f"golden.{name(column)}" for column in schema.names}
    joins = ""
    for index, column in enumerate(changed):
        steward = f"steward_{index}"
        value = f"{steward}.value"
        if column in lists:
            value = f"case when {value} is not null then [{value}] end"
        columns[column] = f"case when {steward}.entity_id is null then {columns[column]} else {value} end"
        joins += f" left join {APPLIED} {steward} on {steward}.entity_id = golden.entity_id"
        joins += f" and {steward}.field = {text(column)}"
    selected = ", ".join(f"{value} as {name(column)}" for column, value in columns.items())
    engine.create("golden", f"select {selected} from golden {joins}")


def _in_force(fields: list[str], lists: set[str]) -> str:
    """Only a cell's latest override counts, so that its lapse does not revive an earlier one."""
    from_sources = " ".join(
        f"when {text(column)} then "
        + (f"array_to_string(golden.{name(column)}, '; ')" if column in lists else f"golden.{name(column)}")
        for column in fields
    )
    return f"""
        with placed as (
            select crosswalk.entity_id, field, value, replaced, until_changed,
                row_number() over (
                    partition by crosswalk.entity_id, field order by sequence desc, crosswalk._rid
                ) as place
            from overrides
            join crosswalk on crosswalk.source = overrides.source and crosswalk.source_id = overrides.source_id
            where field in ({texts(fields)})
        ),
        latest as (
            select placed.entity_id, placed.field, placed.value, placed.replaced, placed.until_changed,
                case placed.field {from_sources} end as from_sources
            from placed join golden on golden.entity_id = placed.entity_id
            where placed.place = 1
        )
        select entity_id, field, nullif(value, '') as value, from_sources as replaced
        from latest
        where not until_changed or coalesce(replaced, '') = coalesce(from_sources, '')
    """
