"""From clusters to lasting IDs."""

from mdm_platform.config.entities import EntityType
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_record_once
from mdm_platform.stages import identity


def _run(context: Context) -> Summary:
    if context.increment:
        return identity.assign_changed_ids(context.increment, context.name, context.entity)
    summary = identity.assign_ids(
        context.engine, context.name, snapshot=context.snapshot, previous=context.previous, entity=context.entity
    )
    return summary | identity.list_duplicates(context.engine)


def _checks(entity: EntityType) -> list[Check]:
    return [
        each_record_once("one_id_for_each_record", "Every record has exactly one entity ID.", "crosswalk", "entity_id"),
        Check(
            "one_id_for_each_cluster",
            "A cluster's records share one ID, which no other cluster has.",
            "Times that a cluster has a further ID, or an ID a further cluster: {found}.",
            "(select distinct entity_id, cluster from crosswalk join clusters using (_rid)) as held",
            "2 * count(*) - count(distinct entity_id) - count(distinct cluster)",
            is_local=True,
        ),
    ]


IDENTITY = Stage(
    name="identity",
    asset="crosswalk",
    description="Each record's lasting ID, with `changes`, `id_events` and each source's `duplicates`.",
    run=_run,
    reads=(
        *("records", "standardized", "clusters", "primaries", "moved", "handovers", "merged_away"),
        *("disturbed", "disturbed_standardized", "former_standardized", "changed_standardized"),
    ),
    publishes=(*identity.STORED, *identity.SOURCE_MERGES),
    hands_on=("disturbed_crosswalk", "ended_ids"),
    checks=_checks,
    code=(identity,),
)
