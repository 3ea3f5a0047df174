"""From scored pairs, rules and decisions to one cluster for each record."""

from mdm_platform.config.entities import EntityType
from mdm_platform.evaluation.cases import check_cases, read_cases
from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_record_once
from mdm_platform.stages import clustering, components
from mdm_platform.stages.linkage import Linkage


def _run(context: Context) -> Summary:
    linkage = Linkage.of(context.entity, context.folder(MODEL))
    if context.increment:
        return clustering.cluster_changes(context.increment, context.entity, linkage)
    summary = clustering.cluster(context.engine, context.entity, linkage)
    if context.summaries["model"]["trained_because"]:
        summary["case_notes"] = check_cases(context.engine, context.name, read_cases(context.project, context.name))
    return summary


def _checks(entity: EntityType) -> list[Check]:
    runaways = f"cluster_health where disagreement > {entity.quality.max_disagreement}"
    return [
        each_record_once(
            "one_cluster_for_each_record", "Every record is in exactly one cluster.", "clusters", "cluster"
        ),
        Check(
            "no_runaway_cluster",
            "No cluster's members mostly disagree with each other.",
            "Clusters whose members mostly disagree with each other: {found}. Look at one with `mdm explain`, then "
            "tighten `matching` or raise `quality.max_disagreement`.",
            runaways,
            example=f"select source, source_id from records where _rid in (select cluster from {runaways})",
        ),
    ]


CLUSTERING = Stage(
    name="clustering",
    asset="clusters",
    description="Each record's cluster, from scores, rules and stewards' decisions.",
    run=_run,
    reads=(
        "records",
        "standardized",
        MODEL,
        "scored",
        "exact_links",
        "decided_pairs",
        "disturbed",
        "disturbed_standardized",
        "disturbed_scored",
    ),
    publishes=("clusters", "links"),
    hands_on=("cluster_health",),
    checks=_checks,
    code=(clustering, components),
)
