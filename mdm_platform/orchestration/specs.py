"""The shape of the asset graph."""

from collections.abc import Iterator

import dagster as dg

from mdm_platform.config.project import Project, Settings
from mdm_platform.orchestration import keys
from mdm_platform.pipeline.stages import MERGING, STAGES
from mdm_platform.quality.checks import Check
from mdm_platform.quality.suites import entity_suite, facts_suite
from mdm_platform.stages.relations import fact_types, referenced_types


def source_specs(project: Project) -> Iterator[dg.AssetSpec]:
    for name, feed in project.settings.feeds.items():
        place = "BigQuery" if feed.bigquery else f"`{feed.path}`" if feed.path else "`mdm resolve FILE`"
        yield dg.AssetSpec(keys.source_key(name), group_name="sources", description=f"Rows of {name}, from {place}.")


def asset_specs(project: Project) -> list[dg.AssetSpec]:
    settings = project.local.settings
    stages = [spec for name in settings.entities for spec in _stage_specs(settings, name)]
    facts = [_facts_spec(settings, name) for name in settings.facts]
    snapshot = dg.AssetSpec(
        keys.SNAPSHOT,
        deps=[*(keys.table_key(name, STAGES[-1].table) for name in settings.entities), *facts],
        group_name="publishing",
        kinds={"parquet"},
        description="The published result. It changes as a whole, and only after the checks and the safety gate.",
    )
    return [*stages, *facts, snapshot]


def check_specs(project: Project) -> list[dg.AssetCheckSpec]:
    suites = {
        keys.table_key(name, stage.table): entity_suite(entity, stage.table)
        for name, entity in project.local.settings.entities.items()
        for stage in STAGES
    }
    suites |= {keys.facts_key(name): facts_suite() for name in project.settings.facts}
    return [_check_spec(key, check) for key, suite in suites.items() for check in suite]


def _stage_specs(settings: Settings, name: str) -> Iterator[dg.AssetSpec]:
    upstream = keys.LOADS
    for stage in STAGES:
        referenced = referenced_types(settings, name) if stage is MERGING[0] else []
        key = keys.table_key(name, stage.table)
        yield dg.AssetSpec(
            key,
            deps=[upstream, *(keys.table_key(other, "crosswalk") for other in referenced)],
            group_name=name,
            kinds={settings.engine},
            description=stage.description,
        )
        upstream = key


def _facts_spec(settings: Settings, name: str) -> dg.AssetSpec:
    return dg.AssetSpec(
        keys.facts_key(name),
        deps=[keys.LOADS, *(keys.table_key(entity, "crosswalk") for entity in fact_types(settings, name))],
        group_name="facts",
        kinds={settings.engine},
        description=f"The rows of {name}, re-keyed from source IDs to entity IDs.",
    )


def _check_spec(key: dg.AssetKey, check: Check) -> dg.AssetCheckSpec:
    # Not `blocking`: the run itself stops at a failed error, which also holds when the check is not selected.
    return dg.AssetCheckSpec(check.name, asset=key, description=check.description)
