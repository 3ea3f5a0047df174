"""From each entity's records to its golden record."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.layers import is_layered
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_entity_once
from mdm_platform.stages import relations, staging, survivorship


def _run(context: Context) -> Summary:
    engine = context.engine
    crosswalks, merged_keys = context.referenced("crosswalk"), context.referenced("merged_keys")
    holders = list(context.referenced("holders").values())
    outdated = staging.list_outdated_references(engine, context.entity, context.inputs.loads, holders)
    references = relations.resolve_references(engine, context.settings, context.name, crosswalks, merged_keys, outdated)
    conventions = context.summaries["standardization"]["conventions"]
    survivorship.track_opt_outs(engine, context.entity, context.previous)
    if context.increment:
        summary = survivorship.survive_changes(context.increment, context.entity, references.columns, conventions)
    else:
        summary = survivorship.survive(
            engine, context.entity, related=references.columns, conventions=conventions, opt_outs="opt_outs"
        )
        context.read_back("golden_clean")
    # The live index finds what has changed since a snapshot in the layers of `lineage`, if they reach back that far.
    since = context.snapshot
    if context.increment and (is_layered(context.folder("lineage")) or not summary["outdated"]):
        since = context.increment.summary["_layered_since"]
    return {**summary, **references.summary, "_layered_since": since}


def _checks(entity: EntityType) -> list[Check]:
    return [
        each_entity_once("one_row_for_each_id", "Every entity ID has exactly one golden row.", "golden"),
        each_entity_once("one_clean_row_for_each_id", "Every entity ID has exactly one clean row.", "golden_clean"),
        Check(
            "rows_conserved",
            "The golden rows list as many members as there are records.",
            "The golden rows' members and the records differ in number by {found}.",
            "(select coalesce(sum(len(source_ids)), 0) as members from golden) as listed",
            "abs(members - (select count(*) from crosswalk))",
            is_local=True,
        ),
    ]


SURVIVORSHIP = Stage(
    name="survivorship",
    asset="golden",
    description="One record for each entity, also typed as `golden_clean`. `lineage` gives each cell's origin.",
    run=_run,
    reads=(
        "records",
        "standardized",
        "crosswalk",
        "id_registry",
        "primaries",
        "overrides",
        "deleted_records",
        "holders",
        "handovers",
        "changes",
        "changed_rids",
        "redecided",
        "disturbed_standardized",
        "disturbed_crosswalk",
        "ended_ids",
    ),
    reads_referenced=("crosswalk", "merged_keys", "holders"),
    publishes=(*survivorship.STORED, "opt_outs", "related"),
    hands_on=survivorship.REMADE,
    checks=_checks,
    code=(survivorship, relations, staging),
    new_engine=True,
)
