"""A fact table's current rows."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from mdm_platform.config.sources import Facts
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.stages.staging.current import current_rows
from mdm_platform.stages.staging.holders import outdated_references
from mdm_platform.stages.staging.rejects import stage_rejects
from mdm_platform.stages.staging.timeline import Timeline, former_or_current, last_extract
from mdm_platform.store.loads import Load
from mdm_platform.tables import fact_column, referring_column


def stage_facts(
    engine: Engine, facts_name: str, facts: Facts, loads: Sequence[Load], holders: Sequence[Path] = ()
) -> dict[str, int]:
    """Creates `facts`, with the current rows under the newest load's names and `_key`, and `rejects`.

    `holders` are those tables of the entity types referred to. A reference to a source that has reused keys also gets
    a column `_ref__<column>`, in which those to former holders name no live record.
    """
    order = _fact_columns(facts, loads[last_extract(loads) :])
    if loads:
        timeline = Timeline(engine, "_facts", facts, loads, order)
        cells = ", ".join(f"{alias} as {name(fact_column(column))}" for column, alias in timeline.cells.items())
        joined = current_rows(timeline)
        if holders:
            engine.read("_holders", *holders)
        for column, source in facts.references.items() if holders else ():
            if table := outdated_references(timeline, column, "_holders", source):
                cell = timeline.cells[column]
                joined += f" left join {table} on {table}.row_key = _key and {table}.written = {cell}"
                cells += f", coalesce({table}.leads_to, {cell}) as {name(referring_column(fact_column(column)))}"
        engine.view("facts", f"select _key, {cells} from {joined}")
    else:
        engine.register(
            "facts", pa.schema([(column, pa.string()) for column in ["_key", *map(fact_column, order)]]).empty_table()
        )
    stage_rejects(engine, {facts_name: loads})
    return {"rows": engine.count("facts"), "rejects": engine.count("rejects")}


def _fact_columns(facts: Facts, loads: Sequence[Load]) -> list[str]:
    """Every column of the loads, spelt as in mdm.yaml or else as in the newest load that has it."""
    needed = list(dict.fromkeys(facts.needed_columns))
    columns: list[str] = []
    for load in reversed(loads):
        known = {former_or_current(facts, column, load.details.columns) for column in columns}
        spelling = {former_or_current(facts, column, load.details.columns): column for column in needed}
        columns += [spelling.get(column, column) for column in load.details.columns if column not in known]
    return list(dict.fromkeys([*columns, *needed]))
