"""Assembles `golden` and `lineage` from the contests."""

from collections.abc import Sequence

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.stages.survivorship.contests import plan_contests
from mdm_platform.stages.survivorship.overrides import APPLIED, apply_overrides
from mdm_platform.stages.survivorship.ranking import MEMBERS, Outcome, lineage_of, run_contest
from mdm_platform.stages.survivorship.reuse import OUTDATED, Previous, carried, find_outdated, sign_entities

#: The tables that a snapshot keeps.
STORED = ("golden", "lineage", "golden_signatures")

_PLACES = "_survivor_places"
_RECORDS = "_survivor_records"
_LONERS = "_survivor_loners"


def survive(
    engine: Engine,
    entity: EntityType,
    *,
    related: Sequence[str] = (),
    previous: Previous | None = None,
    basis: object = None,
) -> dict[str, int]:
    """Creates `golden`, with one row for each entity, and `lineage`, with one for each supplier of a golden cell.

    Reads `standardized`, `crosswalk`, `primaries`, `overrides`, and the named columns of the table `related`.
    Unchanged entities are taken from the `previous` tables if those had the same `basis`: JSON that changes
    whenever the same records might be standardized otherwise, or stored rows were altered.
    """
    sign_entities(engine, entity, related, basis)
    reused = find_outdated(engine, previous) if previous else 0
    _place_records(engine, f"crosswalk semi join {OUTDATED} using (entity_id)" if reused else "crosswalk")
    lineage = _merge(engine, entity, related)
    if reused:
        engine.create("golden", f"{carried('golden')} union all select * from golden")
        lineage = f"{carried('lineage')} union all select * from ({lineage}) made"
    engine.view("lineage", lineage)
    return {"entities": engine.count("golden"), "reused": reused, "overridden_cells": engine.count(APPLIED)}


def _merge(engine: Engine, entity: EntityType, related: Sequence[str]) -> str:
    """Creates `golden` for the placed records, and returns the query for its lineage."""
    contests = plan_contests(entity, related)
    # An entity of one record needs no contest, unless a rule changes the form of its values.
    skip_loners = not any(rule in ("sum", "collect") for contest in contests for rule in contest.rules)
    engine.create(_RECORDS, _records(related))
    engine.view(MEMBERS, f"select * from {_RECORDS} where {'_size > 1' if skip_loners else 'true'}")
    outcome = Outcome()
    for contest in contests:
        run_contest(engine, entity, contest, outcome)
    columns = [*entity.fields, *(group for group in entity.groups if group in outcome.columns), *related]
    golden = _contested(columns, outcome)
    if skip_loners:
        cells = {cell.column: cell for contest in contests for cell in contest.cells}
        golden += " union all " + _uncontested(engine, [cells[column] for column in columns], outcome)
    engine.create("golden", golden)
    apply_overrides(engine, list(entity.fields))
    return _lineage(outcome)


def _place_records(engine: Engine, records: str) -> None:
    """Gives each entity a number, which is cheaper to group by than its ID. A later primary outranks an earlier."""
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


def _records(related: Sequence[str]) -> str:
    return f"""
        select places.entity_id, _entity, _size, _primary, standardized.*
            {"".join(f", related.{name(column)}" for column in related)}
        from standardized
        join {_PLACES} places on places._rid = standardized._rid
        {"left join related on related._rid = standardized._rid" if related else ""}
    """


def _contested(columns: list[str], outcome: Outcome) -> str:
    tables = dict.fromkeys(outcome.columns.values())
    return f"""
        select entities.entity_id, {", ".join(f"{outcome.columns[column]}.{name(column)}" for column in columns)},
            entities.source_ids
        from (
            select _entity, entity_id, list_sort(list(source || ':' || source_id)) as source_ids
            from {MEMBERS} group by _entity, entity_id
        ) entities
        {" ".join(f"left join {table} on {table}._entity = entities._entity" for table in tables)}
    """


def _uncontested(engine: Engine, cells: list[Cell], outcome: Outcome) -> str:
    values = ", ".join(f"{cell.value} as {name(cell.column)}" for cell in cells)
    engine.view(_LONERS, f"select entity_id, source, source_id, {values} from {_RECORDS} where _size = 1")
    columns = [name(cell.column) for cell in cells]
    for cell, column in zip(cells, columns, strict=True):
        outcome.lineage.append(lineage_of(_LONERS, cell.column, rule="'only_value'", where=f"{column} is not null"))
    return f"select entity_id, {', '.join(columns)}, [source || ':' || source_id] as source_ids from {_LONERS}"


def _lineage(outcome: Outcome) -> str:
    """With an entity's rows side by side, the stored table is a quarter of the size."""
    return f"""
        select supplied.entity_id, supplied.field, source, source_id, rule, cast(null as varchar) as replaced
        from ({" union all ".join(outcome.lineage)}) supplied
        where not exists (
            select 1 from {APPLIED} applied
            where applied.entity_id = supplied.entity_id and applied.field = supplied.field
        )
        union all
        select entity_id, field, cast(null as varchar), cast(null as varchar), 'override', replaced from {APPLIED}
        order by entity_id
    """
