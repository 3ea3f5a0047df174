"""Assembles `golden` and `lineage` from the contests."""

from collections.abc import Sequence

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names
from mdm_platform.stages.joining import in_rounds
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.stages.survivorship.contests import plan_contests
from mdm_platform.stages.survivorship.lineage import Supplier, lineage_of_cells, whole_lineage
from mdm_platform.stages.survivorship.overrides import APPLIED, apply_overrides
from mdm_platform.stages.survivorship.ranking import MEMBERS, Outcome, run_contest
from mdm_platform.stages.survivorship.reuse import OUTDATED, carried, find_outdated, sign_entities
from mdm_platform.tables import TableFinder

#: The tables that a snapshot keeps.
STORED = ("golden", "lineage", "golden_signatures")

_PLACES = "_survivor_places"
_RECORDS = "_survivor_records"
_LONERS = "_survivor_loners"
_WINNERS = "_survivor_winners"


def survive(
    engine: Engine,
    entity: EntityType,
    *,
    related: Sequence[str] = (),
    previous: TableFinder | None = None,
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
    golden = _contested(engine, columns, outcome)
    if skip_loners:
        cells = {cell.column: cell for contest in contests for cell in contest.cells}
        golden += " union all " + _uncontested(engine, [cells[column] for column in columns], outcome)
    engine.create("golden", golden)
    apply_overrides(engine, list(entity.fields))
    return whole_lineage(outcome.lineage)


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


def _contested(engine: Engine, columns: list[str], outcome: Outcome) -> str:
    engine.create(
        _WINNERS,
        f"""
        select _entity, entity_id, list_sort(list(source || ':' || source_id)) as source_ids
        from {MEMBERS} group by _entity, entity_id
        """,
    )
    for joined in in_rounds(list(dict.fromkeys(outcome.columns.values())), at_once=3):
        added = ", ".join(names(engine.schema(table).names[1:], table) for table in joined)
        joins = " ".join(f"left join {table} on {table}._entity = winners._entity" for table in joined)
        engine.create(_WINNERS, f"select winners.*, {added} from {_WINNERS} winners {joins}")
        engine.drop(*joined)
    outcome.lineage += lineage_of_cells(_WINNERS, outcome.picked)
    return f"select entity_id, {names(columns)}, source_ids from {_WINNERS}"


def _uncontested(engine: Engine, cells: list[Cell], outcome: Outcome) -> str:
    values = ", ".join(f"{cell.value} as {name(cell.column)}" for cell in cells)
    engine.view(_LONERS, f"select entity_id, source, source_id, {values} from {_RECORDS} where _size = 1")
    columns = [name(cell.column) for cell in cells]
    itself = Supplier("source", "source_id", "'only_value'")
    outcome.lineage += lineage_of_cells(_LONERS, {cell.column: itself for cell in cells})
    return f"select entity_id, {', '.join(columns)}, [source || ':' || source_id] as source_ids from {_LONERS}"
