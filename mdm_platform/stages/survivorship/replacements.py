"""Replaces chosen cells: by opt-outs that no live record holds any more, and then by stewards' overrides."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.stages.survivorship.cells import Cell, standard_column
from mdm_platform.standardizers.conventions import Conventions
from mdm_platform.standardizers.fields import country_fields, standardize_typed
from mdm_platform.standardizers.rewriting import text_column

#: One row for each entity, with its golden columns and their standard values.
CHOSEN = "_survivor_chosen"
#: (entity_id, field, value, source, source_id)
REMEMBERED = "_survivor_remembered"
#: (entity_id, field, value, replaced)
APPLIED = "_survivor_overrides"

_ARROW_TYPES = {"text": pa.string(), "texts": pa.list_(pa.string()), "flag": pa.bool_()}


def apply_opt_outs(engine: Engine, entity: EntityType, opt_outs: str) -> None:
    """Changes CHOSEN, and lists the changed cells in REMEMBERED."""
    fields = entity.fields_of("opt_out")
    said = " ".join(f"when {text(column)} then chosen.{name(standard_column(column))}" for column in fields)
    engine.create(
        REMEMBERED,
        f"""
        with placed as (
            select opt_outs.entity_id, opt_outs.field, opt_outs.value, opt_outs.source, opt_outs.source_id,
                row_number() over (
                    partition by opt_outs.entity_id, opt_outs.field order by opt_outs.source, opt_outs.source_id
                ) as place
            from {opt_outs} as opt_outs join {CHOSEN} as chosen on chosen.entity_id = opt_outs.entity_id
            where opt_outs.field in ({texts(fields)}) and not coalesce(case opt_outs.field {said} end, false)
        )
        select entity_id, field, value, source, source_id from placed where place = 1
        """,
    )
    cells = f"select entity_id, value, true as standard from {REMEMBERED} where field = "
    _replace(engine, {column: cells + text(column) for column in _fields_in(engine, REMEMBERED)})


def apply_overrides(engine: Engine, entity: EntityType, conventions: Conventions, opt_outs: str | None) -> None:
    """Changes CHOSEN, and lists the changed cells in APPLIED."""
    engine.create(APPLIED, _in_force(list(entity.fields), _lists(engine), opt_outs))
    cells = {}
    for number, column in enumerate(_fields_in(engine, APPLIED)):
        cell, table = Cell(column, entity.fields[column]), f"_survivor_typed_{number}"
        engine.register(table, _typed_values(engine, entity, conventions, cell))
        cells[column] = f"select entity_id, {name(column)} as value, {cell.standard} as standard from {table}"
    _replace(engine, cells)


def _fields_in(engine: Engine, table: str) -> list[str]:
    return sorted(row["field"] for row in engine.rows(f"select distinct field from {table}"))


def _lists(engine: Engine) -> set[str]:
    return {column.name for column in engine.schema(CHOSEN) if pa.types.is_list(column.type)}


def _typed_values(engine: Engine, entity: EntityType, conventions: Conventions, cell: Cell) -> pa.Table:
    """The stewards' values of one field, with the columns that `standardized` would give them."""
    overridden = engine.rows(f"""
        select applied.value as _typed, {names(["entity_id", *country_fields(entity, cell.column)], "chosen")}
        from {APPLIED} as applied join {CHOSEN} as chosen on chosen.entity_id = applied.entity_id
        where applied.field = {text(cell.column)}
    """)
    rows: list[dict[str, Any]] = [
        {"entity_id": row["entity_id"]}
        | (standardize_typed(entity, conventions, cell.column, row["_typed"], row) if row["_typed"] else {})
        for row in overridden
    ]
    columns = dict.fromkeys(["entity_id", cell.column, text_column(cell.column, cell.field)], pa.string())
    parts = {"mapped": "flag", **cell.type.outputs}
    columns |= {f"{cell.column}__{part}": _ARROW_TYPES[kind] for part, kind in parts.items()}
    return pa.Table.from_pylist(rows, pa.schema(columns))


def _replace(engine: Engine, cells: Mapping[str, str]) -> None:
    """For each column, a query gives the `entity_id`, `value` and `standard` of the cells to replace."""
    if not cells:
        return
    lists = _lists(engine)
    columns = {column: f"chosen.{name(column)}" for column in engine.schema(CHOSEN).names}
    joins = ""
    for index, (field, query) in enumerate(cells.items()):
        new = f"replacement_{index}"
        joins += f" left join ({query}) as {new} on {new}.entity_id = chosen.entity_id"
        for column, value in ((field, f"{new}.value"), (standard_column(field), f"{new}.standard")):
            if column in columns:
                held = f"case when {value} is not null then [{value}] end" if column in lists else value
                columns[column] = f"case when {new}.entity_id is null then {columns[column]} else {held} end"
    selected = ", ".join(f"{value} as {name(column)}" for column, value in columns.items())
    engine.create(CHOSEN, f"select {selected} from {CHOSEN} as chosen {joins}")


def _in_force(fields: list[str], lists: set[str], opt_outs: str | None) -> str:
    """Only a cell's latest override counts, so that its lapse does not revive an earlier one."""
    from_sources = " ".join(
        f"when {text(column)} then "
        + (f"array_to_string(chosen.{name(column)}, '; ')" if column in lists else f"chosen.{name(column)}")
        for column in fields
    )
    not_outranked = f"""and not exists (
        select 1 from {opt_outs} as opt_outs
        where opt_outs.entity_id = latest.entity_id and opt_outs.field = latest.field
            and opt_outs.outranks >= latest.sequence
    )"""
    return f"""
        with placed as (
            select crosswalk.entity_id, field, value, replaced, until_changed, sequence,
                row_number() over (
                    partition by crosswalk.entity_id, field order by sequence desc, crosswalk._rid
                ) as place
            from overrides
            join crosswalk on crosswalk.source = overrides.source and crosswalk.source_id = overrides.source_id
            where field in ({texts(fields)})
        ),
        latest as (
            select placed.entity_id, placed.field, placed.value, placed.replaced, placed.until_changed, placed.sequence,
                case placed.field {from_sources} end as from_sources
            from placed join {CHOSEN} as chosen on chosen.entity_id = placed.entity_id
            where placed.place = 1
        )
        select entity_id, field, nullif(value, '') as value, from_sources as replaced
        from latest
        where (not until_changed or coalesce(replaced, '') = coalesce(from_sources, ''))
            {not_outranked if opt_outs else ""}
    """
