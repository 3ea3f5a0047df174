"""From an entity type's loads to one row for each live record, with the stewards' decisions placed on them."""

from mdm_platform.config.entities import EntityType
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import NO_REJECTS, unique
from mdm_platform.stages import staging
from mdm_platform.stewardship import decisions

#: Beyond this share of changed records it is quicker to do everything, unless they are few anyway.
_MOST_CHANGED = 0.1
_FEW_RECORDS = 1000


def _run(context: Context) -> Summary:
    engine, store, name = context.engine, context.store, context.name
    last_decision, past = context.inputs.pins.last_decision, staging.Past.of(store, context.previous)
    loads = {source: context.inputs.loads[source] for source in context.entity.sources}
    decisions.register_admissions(engine, store, name, last_decision)
    summary = staging.stage_records(engine, context.entity, loads, context.settings.region, past, context.increment)
    decisions.register_rulings(engine, store, context.project, name, last_decision, context.previous)
    decisions.mark_records(engine)
    engine.view("staged", f"select {summary['live_keys']} as live_keys")
    if context.increment:
        engine.create("redecided", f"select * from {context.increment.replace('decision_marks', ['_rid'])}")
        summary["changed_records"] = changed = engine.count("changed_rids")
        summary["incremental"] = changed <= max(summary["records"] * _MOST_CHANGED, _FEW_RECORDS)
        # For the checks of keys.
        whole = context.increment.whole("records")
        engine.view("records", f"select * from {whole} semi join changed_records using (source, source_id)")
    return summary


def _checks(entity: EntityType) -> list[Check]:
    return [
        unique(
            "keys_unique",
            "No two records share a source and an ID.",
            "Keys that several records share: {found}.",
            "records",
            "source, source_id",
        ),
        Check(
            "keys_present",
            "Every record has an ID.",
            "Records without an ID: {found}.",
            "records where coalesce(source_id, '') = ''",
            is_local=True,
        ),
        Check(
            "rows_conserved",
            "Every live key in the loads is a record, or is pending.",
            "The records and the live keys in the loads differ in number by {found}.",
            "staged",
            "abs(live_keys - (select count(*) from records) - (select count(*) from pending))",
        ),
        NO_REJECTS,
    ]


STAGING = Stage(
    name="staging",
    asset="records",
    description="Every source's live records, as text. Unreadable rows go to `rejects`.",
    run=_run,
    publishes=("rejects", "pending", "holders", "decision_marks", *decisions.STORED),
    hands_on=(
        *("records", "staged", "handovers", "merged_away", "deleted_records", *decisions.DECIDED),
        *("changed_records", "changed_rids", "redecided"),
    ),
    checks=_checks,
    code=(staging, decisions),
)
