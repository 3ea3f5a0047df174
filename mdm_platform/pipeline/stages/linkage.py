"""From standardized records and a model to scored pairs."""

from dataclasses import replace

from mdm_platform.config.entities import EntityType
from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import unique
from mdm_platform.stages import linkage


def _run(context: Context) -> Summary:
    training = context.summaries["model"]
    model = linkage.Linkage.of(context.entity, context.folder(MODEL))
    model = replace(model, trained=bool(training["trained_because"]))
    if context.increment:
        summary = linkage.score_changes(context.increment, context.entity, model)
    else:
        summary = linkage.score_pairs(context.engine, context.entity, model)
        for table in ("scored", "blocks", "proposed"):
            context.read_back(table)
        linkage.forget_keys(context.engine, model.recipe)
    return {key: training[key] for key in ("model_version", "trained_because", "training_notes")} | summary


def _checks(entity: EntityType) -> list[Check]:
    strangers = " or ".join(f"{side}_rid not in (select _rid from standardized)" for side in ("left", "right"))
    ends = "least(left_rid, right_rid), greatest(left_rid, right_rid)"
    return [
        unique("keys_unique", "No pair is listed twice.", "Pairs that are listed twice: {found}.", "pairs", ends),
        Check(
            "pairs_name_two_records",
            "Every pair joins two different live records.",
            "Pairs that do not join two different live records: {found}.",
            f"pairs where left_rid = right_rid or {strangers}",
            is_local=True,
        ),
        Check(
            "probabilities_in_range",
            "Every scored pair has a probability from 0 to 1.",
            "Scored pairs without a probability from 0 to 1: {found}.",
            "scored where probability is null or probability not between 0 and 1",
            is_local=True,
        ),
    ]


LINKAGE = Stage(
    name="linkage",
    asset="pairs",
    description="Pairs of records that may be one entity, scored by Splink.",
    run=_run,
    reads=("standardized", MODEL, "changed_standardized", "changed_rids", "redecided"),
    publishes=linkage.STORED,
    hands_on=("disturbed", "disturbed_standardized", "disturbed_scored", "former_standardized"),
    checks=_checks,
    code=(linkage,),
)
