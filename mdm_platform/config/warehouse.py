"""What an entity type must do without to be resolved inside BigQuery."""

from typing import TYPE_CHECKING

from mdm_platform.config.base import Place, SettingError
from mdm_platform.config.entities import EntityType
from mdm_platform.config.quality import Expectation

if TYPE_CHECKING:
    from mdm_platform.config.project import Settings

#: The field types that SQL alone can clean.
IDENTIFIER_TYPES = ("email", "phone", "identifier")
#: The tables in the warehouse that users' expectations can be about.
CHECKED_TABLES = ("records", "standardized", "crosswalk")


def check_warehouse(settings: "Settings") -> None:
    inside = {name for name, entity in settings.entities.items() if entity.in_warehouse}
    for name, entity in settings.entities.items():
        if name in inside:
            if not settings.publish.bigquery:
                raise SettingError("this needs a dataset in `publish.bigquery`", "entities", name, "in_warehouse")
            _check_matching(entity, ("entities", name))
            _check_fields(entity, ("entities", name, "fields"))
            _check_expectations(entity, ("entities", name, "quality", "expectations"))
            _check_sources(entity, ("entities", name, "sources"))
        for source_name, source in entity.sources.items():
            for column, target in source.references.items():
                if settings.owners[target] != name and inside & {name, settings.owners[target]}:
                    raise _crosses_over("entities", name, "sources", source_name, "references", column)
    for name, facts in settings.facts.items():
        for column, target in facts.references.items():
            if settings.owners[target] in inside:
                raise _crosses_over("facts", name, "references", column)


def _check_matching(entity: EntityType, place: Place) -> None:
    if entity.matching.method != "exact":
        raise SettingError("this needs `matching.method: exact`", *place, "in_warehouse")
    if entity.matching.never_differ:
        raise _unavailable(*place, "matching", "never_differ")
    for setting in ("merge_list", "never_merge_list"):
        if getattr(entity.stewardship, setting):
            raise _unavailable(*place, "stewardship", setting)
    for index, rule in enumerate(entity.matching.always_link):
        if rule.within_days and not all(source.updated for source in entity.sources.values()):
            message = "in the warehouse this needs `updated` in every source"
            raise SettingError(message, *place, "matching", "always_link", index, "within_days")
        for field in rule.fields:
            if entity.fields[field].type not in IDENTIFIER_TYPES:
                message = f"in the warehouse, rules compare only {', '.join(IDENTIFIER_TYPES)}, and '{field}' is none"
                raise SettingError(message, *place, "matching", "always_link", index)


def _check_fields(entity: EntityType, place: Place) -> None:
    for name, field in entity.fields.items():
        for setting in ("clean", "map"):
            if getattr(field, setting) is not None:
                raise _unavailable(*place, name, setting)


def _check_expectations(entity: EntityType, place: Place) -> None:
    for index, expectation in enumerate(entity.quality.expectations):
        if refusal := refusal_in_warehouse(expectation):
            raise SettingError(refusal, *place, index)


def refusal_in_warehouse(expectation: Expectation) -> str | None:
    if expectation.table not in CHECKED_TABLES:
        return f"an `in_warehouse` type has no {expectation.table}. Set `table` to one of: {', '.join(CHECKED_TABLES)}."
    # BigQuery has no exact median among its aggregates.
    if not expectation.can_be_sql or expectation.expect == "column_median_to_be_between":
        return (
            f"the records of an `in_warehouse` type stay in BigQuery, and this {expectation.expect} cannot run as SQL "
            "there. Write it as `rows_to_satisfy`, or remove it."
        )
    return None


def _check_sources(entity: EntityType, place: Place) -> None:
    for name, source in entity.sources.items():
        if not source.bigquery or not source.key:
            raise SettingError("with `in_warehouse`, every source needs `bigquery` and `key`", *place, name)
        if source.bigquery.partitioned or source.bigquery.watermark:
            message = "the warehouse reads all of a source each time, so leave out `partitioned` and `watermark`"
            raise SettingError(message, *place, name, "bigquery")
        used = {
            "unique": source.unique,
            "query": source.query,
            "admission": source.admission == "steward",
            "parent": source.parent,
            "merged_into": source.merged_into,
            "adopt_ids": source.adopt_ids,
        }
        for setting in filter(used.get, used):
            raise _unavailable(*place, name, setting)


def _unavailable(*place: str | int) -> SettingError:
    return SettingError("this is not available with `in_warehouse`. Remove one of the two.", *place)


def _crosses_over(*place: str | int) -> SettingError:
    return SettingError("references cannot enter or leave an `in_warehouse` type. Join to its crosswalk.", *place)
