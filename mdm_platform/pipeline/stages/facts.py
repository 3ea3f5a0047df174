"""From a fact table's loads to its rows with entity IDs. The snapshot keeps `rekeyed` under the fact table's name."""

from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import NO_REJECTS
from mdm_platform.stages import relations, staging


def _run(context: Context) -> Summary:
    engine, name = context.engine, context.name
    holders = list(context.referenced("holders").values())
    summary = staging.stage_facts(engine, name, context.settings.facts[name], context.inputs.loads[name], holders)
    engine.view("staged", f"select {summary['rows']} as live_keys")
    crosswalks, merged_keys = context.referenced("crosswalk"), context.referenced("merged_keys")
    return summary | relations.rekey_facts(engine, context.settings, name, crosswalks, merged_keys)


FACT_CHECKS = (
    Check(
        "rows_conserved",
        "Re-keying neither adds nor loses a row.",
        "The rows before and after re-keying differ in number by {found}.",
        "staged",
        "abs(live_keys - (select count(*) from rekeyed))",
    ),
    NO_REJECTS,
)

REKEYING = Stage(
    name="rekeying",
    asset="rekeyed",
    description="A fact table's rows, re-keyed from source IDs to entity IDs.",
    run=_run,
    reads_referenced=("crosswalk", "merged_keys", "holders"),
    publishes=("rekeyed",),
    hands_on=("staged", "rejects"),
    code=(staging, relations),
)
