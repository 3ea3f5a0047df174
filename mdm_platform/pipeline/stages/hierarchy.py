"""From records' parents to a tree of entities."""

from mdm_platform.config.entities import EntityType
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_entity_once
from mdm_platform.stages import hierarchy, survivorship


def _run(context: Context) -> Summary:
    summary = hierarchy.build_hierarchy(context.engine, context.entity)
    if context.increment:
        # A new parent moves everything below it, so the trees are built whole. Only what differs is stored.
        context.increment.replace("hierarchy", ["entity_id"])
    return summary


def _checks(entity: EntityType) -> list[Check]:
    remedy = "See `mdm export hierarchy_conflicts`, or let a steward set the parent."
    return [
        each_entity_once("one_place_for_each_id", "Every entity ID has exactly one place in a tree.", "hierarchy"),
        Check(
            "children_follow_parents",
            "Every child is one level below its parent, and has the same ultimate parent.",
            "Entities whose depth or ultimate parent does not follow from their parent's: {found}.",
            """hierarchy as child left join hierarchy as parent on parent.entity_id = child.parent_entity_id
            where child.depth <> coalesce(parent.depth + 1, 0)
                or child.ultimate_parent_entity_id <> coalesce(parent.ultimate_parent_entity_id, child.entity_id)""",
        ),
        Check(
            "parents_agree",
            "No entity's records name different parents.",
            f"Entities whose records name different parents, of which the rules chose one: {{found}}. {remedy}",
            "hierarchy_conflicts where kind = 'parents'",
            "count(distinct entity_id)",
            severity="warning",
        ),
        Check(
            "no_cycles",
            "No entity is its own ancestor.",
            f"Cycles of parents, each broken at its stalest link: {{found}}. {remedy}",
            "hierarchy_conflicts where kind = 'cycle'",
            severity="warning",
        ),
        Check(
            "parents_exist",
            "Every record's parent is a live record of its source.",
            "Records whose parent is no live record of their source: {found}.",
            """(select source, _parent as source_id from standardized where _parent is not null) as named
            anti join crosswalk using (source, source_id)""",
            severity="warning",
        ),
    ]


HIERARCHY = Stage(
    name="hierarchy",
    asset="hierarchy",
    description="Each entity's parent, ultimate parent and depth.",
    run=_run,
    reads=("standardized", "crosswalk", "parents", "primaries"),
    publishes=hierarchy.STORED,
    checks=_checks,
    code=(hierarchy, survivorship),
    applies=hierarchy.applies,
)
