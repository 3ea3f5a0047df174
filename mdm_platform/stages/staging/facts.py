"""A fact table's current rows."""

from collections.abc import Sequence

import pyarrow as pa

from mdm_platform.config.sources import Facts
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.stages.staging.current import current_rows
from mdm_platform.stages.staging.rejects import stage_rejects
from mdm_platform.stages.staging.timeline import Timeline, former_or_current, last_extract
from mdm_platform.store.loads import Load
from mdm_platform.tables import fact_column


def stage_facts(engine: Engine, facts_name: str, facts: Facts, loads: Sequence[Load]) -> dict[str, int]:
    """Creates `facts`, with the current rows under the newest load's names and `_key`, and `rejects`."""
    order = _fact_columns(facts, loads[last_extract(loads) :])
    if loads:
        timeline = Timeline(engine, "_facts", facts, loads, order)
        cells = ", ".join(f"{alias} as {name(fact_column(column))}" for column, alias in timeline.cells.items())
        engine.view("facts", f"select _key, {cells} from {current_rows(timeline)}")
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
