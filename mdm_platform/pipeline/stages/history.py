"""From the golden records to all their versions."""

from mdm_platform.config.entities import EntityType
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_entity_once
from mdm_platform.stages import history
from mdm_platform.stages.increments import Increment
from mdm_platform.stages.survivorship import REMADE
from mdm_platform.tables import TableFinder


def _run(context: Context) -> Summary:
    engine, previous = context.engine, context.previous
    if increment := context.increment:
        previous = _narrow(increment)
    summary = history.extend_history(engine, snapshot=context.snapshot, at=context.time, previous=previous)
    if increment:
        increment.replace("golden_history", ["entity_id"])
    else:
        context.read_back("golden_history")
    changes = history.list_changes(engine, snapshot=context.snapshot, previous=previous)
    return {**summary, "golden_changes": changes}


def _narrow(increment: Increment) -> TableFinder:
    """Leave only the entities that survivorship made again, and find the parent's rows of those."""
    for table in ("golden", "golden_clean", "crosswalk"):
        increment.engine.view(table, f"select * from remade_{table}")
    increment.recall("golden_history", "select * from outdated_history")
    return lambda table: increment.former(table) if table == "golden_history" else increment.folder(f"former_{table}")


def _checks(entity: EntityType) -> list[Check]:
    return [
        each_entity_once(
            "one_current_row_for_each_id",
            "Every entity ID has exactly one open version.",
            "golden_history",
            "valid_to is null",
        ),
        Check(
            "periods_run_forward",
            "Every version ends after it begins.",
            "Versions that do not end after they begin: {found}.",
            "golden_history where valid_to <= valid_from",
            is_local=True,
        ),
    ]


HISTORY = Stage(
    name="history",
    asset="golden_history",
    description="Every version of each golden record, as a type-2 dimension, with `golden_changes`.",
    run=_run,
    reads=("crosswalk", "id_registry", "golden", "golden_clean", *REMADE),
    publishes=("golden_history", "golden_changes"),
    checks=_checks,
    code=(history,),
    dated=True,
)
