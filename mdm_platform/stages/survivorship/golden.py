"""Assembles `golden`, `golden_clean` and `lineage`."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names
from mdm_platform.stages.joining import in_rounds
from mdm_platform.stages.survivorship.cells import Cell, standard_column
from mdm_platform.stages.survivorship.field_groups import FieldGroup, plan_groups
from mdm_platform.stages.survivorship.lineage import Supplier, lineage_of_cells, whole_lineage
from mdm_platform.stages.survivorship.members import members_sql, place_records
from mdm_platform.stages.survivorship.ranking import MEMBERS, Outcome, choose
from mdm_platform.stages.survivorship.replacements import APPLIED, CHOSEN, apply_opt_outs, apply_overrides
from mdm_platform.stages.survivorship.whole_names import fill_names
from mdm_platform.standardizers.conventions import Conventions

#: The tables of `survive` that a snapshot keeps.
STORED = ("golden", "golden_clean", "lineage")

_RECORDS = "_survivor_records"
_LONERS = "_survivor_loners"
_WINNERS = "_survivor_winners"
_STANDARD = "_survivor_standard"


def survive(
    engine: Engine,
    entity: EntityType,
    *,
    related: Sequence[str] = (),
    conventions: Conventions | None = None,
    opt_outs: str | None = None,
) -> dict[str, Any]:
    """Creates `golden` and `golden_clean`, with one row for each entity, and `lineage`, with one for each supplier.

    Reads `standardized`, `crosswalk`, `primaries`, `overrides`, and the named columns of the table `related`.
    Stewards' values are read by the sources' `conventions`. `opt_outs` names the table that `track_opt_outs` made.
    """
    opt_outs = opt_outs if entity.fields_of("opt_out") else None
    place_records(engine)
    groups = plan_groups(entity, related)
    cells = {cell.column: cell for group in groups for cell in group.cells}
    columns, lineage = _choose_all(engine, entity, groups, related)
    if opt_outs:
        apply_opt_outs(engine, entity, opt_outs)
    apply_overrides(engine, entity, conventions or {}, opt_outs)
    made = {
        "golden": f"select entity_id, {names(columns)}, source_ids from {CHOSEN}",
        "golden_clean": _golden_clean(engine, columns, cells),
        "lineage": whole_lineage(lineage, has_opt_outs=bool(opt_outs)),
    }
    for table, query in made.items():
        engine.view(table, query)
    return {
        "entities": engine.count("golden"),
        "overridden_cells": engine.count(APPLIED),
        "unformatted": count_unformatted(engine, entity, related),
    }


def _choose_all(
    engine: Engine, entity: EntityType, groups: list[FieldGroup], related: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Names CHOSEN for the placed records. Returns its golden columns, and the queries for their lineage."""
    # An entity of one record needs no ranking, unless a rule changes the form of its values.
    skip_loners = not any(rule in ("sum", "collect") for group in groups for rule in group.rules)
    engine.view(_RECORDS, members_sql(engine, entity, related))
    engine.create(MEMBERS, f"select * from {_RECORDS} where {'_size > 1' if skip_loners else 'true'}")
    outcome = Outcome()
    for group in groups:
        choose(engine, entity, group, outcome)
    engine.create(_WINNERS, f"""
        select _entity, entity_id, list_sort(list(source || ':' || source_id)) as source_ids
        from {MEMBERS} group by _entity, entity_id""")  # fmt: skip
    if skip_loners:  # Only the lineage of a sum reads the members again.
        engine.drop(MEMBERS)
    chosen = _of_several_records(engine, outcome)
    if skip_loners:
        chosen += " union all " + _of_one_record(engine, [cell for group in groups for cell in group.cells], outcome)
    engine.view(CHOSEN, chosen)
    return [*entity.fields, *(group for group in entity.groups if group in outcome.columns), *related], outcome.lineage


def _of_several_records(engine: Engine, outcome: Outcome) -> str:
    for joined in in_rounds(engine, list(dict.fromkeys(outcome.columns.values())), engine.count(_WINNERS), at_least=3):
        added = ", ".join(names(engine.schema(table).names[1:], table) for table in joined)
        joins = " ".join(f"left join {table} on {table}._entity = winners._entity" for table in joined)
        engine.create(_WINNERS, f"select winners.*, {added} from {_WINNERS} winners {joins}")
        engine.drop(*joined)
    outcome.lineage += lineage_of_cells(_WINNERS, outcome.picked)
    return f"select entity_id, {names(outcome.columns)}, source_ids from {_WINNERS}"


def _of_one_record(engine: Engine, cells: list[Cell], outcome: Outcome) -> str:
    values = ", ".join(f"{value} as {name(column)}" for cell in cells for column, value in cell.chosen.items())
    engine.create(_LONERS, f"select entity_id, source, source_id, {values} from {_RECORDS} where _size = 1")
    itself = Supplier("source", "source_id", "'only_value'")
    outcome.lineage += lineage_of_cells(_LONERS, {cell.column: itself for cell in cells})
    return f"select entity_id, {names(outcome.columns)}, [source || ':' || source_id] as source_ids from {_LONERS}"


def _golden_clean(engine: Engine, columns: list[str], cells: dict[str, Cell]) -> str:
    schema = engine.schema(CHOSEN)
    standards = [
        name(standard_column(column)) if standard_column(column) in schema.names else cells[column].standard_from_value
        for column in columns
    ]
    selected = ", ".join(f"{value} as {name(column)}" for column, value in zip(columns, standards, strict=True))
    engine.view(_STANDARD, f"select entity_id, {selected}, source_ids from {CHOSEN}")
    name_parts = {
        column: cell.field
        for column, cell in cells.items()
        if cell.type.part_of == "name" and not pa.types.is_list(schema.field(column).type)
    }
    return fill_names(engine, _STANDARD, name_parts)


def count_unformatted(engine: Engine, entity: EntityType, related: Sequence[str], prefix: str = "") -> dict[str, int]:
    """For each field that has some, the number of values in `<prefix>golden` that have no standard form."""
    cells = [cell for group in plan_groups(entity, related) for cell in group.cells if not cell.standard_from_value]
    if not cells:
        return {}
    counts = ", ".join(f"count({name(cell.column)}) as {name(cell.column)}" for cell in cells)
    (written,), (standard,) = (engine.rows(f"select {counts} from {prefix}{t}") for t in ("golden", "golden_clean"))
    return {column: count - standard[column] for column, count in written.items() if count > standard[column]}
