"""The shape of the asset graph."""

from collections.abc import Iterator

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration import keys
from mdm_platform.pipeline.steps import project_steps
from mdm_platform.quality.checks import Check


def source_specs(project: Project) -> Iterator[dg.AssetSpec]:
    for name, feed in project.settings.feeds.items():
        place = "BigQuery" if feed.bigquery else f"`{feed.path}`" if feed.path else "`mdm resolve FILE`"
        yield dg.AssetSpec(keys.source_key(name), group_name="sources", description=f"Rows of {name}, from {place}.")


def asset_specs(project: Project) -> list[dg.AssetSpec]:
    steps = project_steps(project)
    specs = [
        dg.AssetSpec(
            list(step.path),
            deps=[list(other.path) for other in step.upstream] or [keys.LOADS],
            group_name=step.path[0],
            description=step.stage.description,
        )
        for step in steps
    ]
    return [*specs, dg.AssetSpec(keys.SNAPSHOT, deps=specs, group_name="publishing", kinds={"parquet"})]


def check_specs(project: Project) -> list[dg.AssetCheckSpec]:
    return [_check_spec(dg.AssetKey(step.path), check) for step in project_steps(project) for check in step.checks]


def _check_spec(key: dg.AssetKey, check: Check) -> dg.AssetCheckSpec:
    # Not `blocking`: the run itself stops at a failed error, which also holds when the check is not selected.
    return dg.AssetCheckSpec(check.name, asset=key, description=check.description)
