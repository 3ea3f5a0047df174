"""From records to values that can be compared."""

from mdm_platform import standardizers
from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_record_once
from mdm_platform.stages import standardization


def _run(context: Context) -> Summary:
    earlier = context.reusable("standardized")
    previous = standardization.Previous(earlier, context.previous_summaries["standardization"]) if earlier else None
    folder = context.folder("standardized")
    summary = standardization.standardize(context.engine, context.entity, context.settings.region, previous, folder)
    context.read_back("records")
    return summary


def _checks(entity: EntityType) -> list[Check]:
    least = entity.quality.min_valid_share
    shares = [
        Check(
            f"{field}_valid_share",
            f"The share of filled values of '{field}' that are valid as {settings.type}.",
            f"Of the filled values of '{field}', a share of {{found}} is valid as {settings.type}, less than {least}.",
            "standardized",
            f"coalesce(avg(cast({name(f'{field}__valid')} as integer)), 1)",
            at_least=least,
            at_most=None,
            severity="warning",
        )
        for field, settings in entity.compared_fields.items()
    ]
    return [each_record_once("rows_conserved", "Every record is standardized exactly once.", "standardized"), *shares]


STANDARDIZATION = Stage(
    name="standardization",
    asset="standardized",
    description="Each record, with comparable values beside the originals.",
    run=_run,
    reads=("records",),
    publishes=("standardized",),
    checks=_checks,
    code=(standardization, standardizers),
)
