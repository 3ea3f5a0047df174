"""From records to values that can be compared."""

from mdm_platform import standardizers
from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.quality.invariants import each_record_once
from mdm_platform.stages import standardization
from mdm_platform.standardizers.fields import typed_fields


def _run(context: Context) -> Summary:
    entity, region = context.entity, context.settings.region
    if context.increment and (summary := standardization.standardize_changes(context.increment, entity, region)):
        return summary
    summary = standardization.standardize(context.engine, entity, region, context.folder("standardized"))
    context.read_back("records")
    return summary | {"incremental": False}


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
        for field, settings in typed_fields(entity).items()
    ]
    unmapped = [
        Check(
            f"{field}_mapped",
            f"Every value of '{field}' is in its map.",
            f"Records whose value of '{field}' is not in its map: {{found}}. They keep their own value.",
            f"standardized where {standardization.unmapped_sql(field, settings)}",
            severity="warning",
        )
        for field, settings in entity.fields.items()
        if settings.map is not None
    ]
    failures = [
        Check(
            f"{field}_cleaned",
            f"The `clean` of '{field}' works on every value.",
            f"Records on whose value of '{field}' its `clean` failed: {{found}}. Those values count as invalid.",
            f"standardized where {standardization.clean_failed_sql(field)}",
            severity="warning",
        )
        for field, settings in entity.fields.items()
        if settings.clean is not None
    ]
    countryless = [
        Check(
            f"{field}_country_known",
            f"The country of every valid number of '{field}' is known.",
            f"Records whose '{field}' has no country, and so no E.164 form in golden_clean: {{found}}. "
            "Give a region, with --region or in mdm.yaml.",
            f"standardized where {name(f'{field}__valid')} and {name(f'{field}__prefix')} is null",
            severity="warning",
        )
        for field in entity.fields_of("phone")
    ]
    conserved = each_record_once("rows_conserved", "Every record is standardized exactly once.", "standardized")
    return [conserved, *shares, *unmapped, *failures, *countryless]


STANDARDIZATION = Stage(
    name="standardization",
    asset="standardized",
    description="Each record, with comparable values beside the originals.",
    run=_run,
    reads=("records", "changed_records", "changed_rids"),
    publishes=("standardized",),
    hands_on=("changed_standardized",),
    checks=_checks,
    code=(standardization, standardizers),
)
