"""Puts a project's Dagster definitions together."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration import cloud, publishing
from mdm_platform.orchestration.instance import COMMAND_LINE, fail_abandoned_runs, open_instance
from mdm_platform.orchestration.loads import loads_asset
from mdm_platform.orchestration.resolution import STEP, resolution_assets
from mdm_platform.orchestration.resources import ProjectResource
from mdm_platform.orchestration.specs import source_specs
from mdm_platform.orchestration.triggers import landing_sensor, schedule
from mdm_platform.pipeline.results import Observer
from mdm_platform.store import Store

JOB = "update_master"


def project_definitions(project: Project) -> dg.Definitions:
    store = Store.open(project)
    assets = _after_loading(project)
    job = dg.define_asset_job(
        JOB,
        selection=assets,
        executor_def=dg.in_process_executor,
        config=_logging_from("INFO"),
        description="Loads what is new, resolves it, and publishes the result.",
    )
    # Backfill policies are in beta, which is our concern and not the user's.
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        loads = [loads_asset(project, store)] if _has_local_types(project) else []
    return dg.Definitions(
        assets=[*source_specs(project), *loads, *assets],
        jobs=[job],
        sensors=[landing_sensor(project, store, JOB), *cloud.sensors(project, store, JOB)],
        schedules=[schedule(project, JOB)],
        resources=_resources(ProjectResource(project, store, Observer())),
    )


def materialize(master: ProjectResource, *, full: bool, accept: bool) -> None:
    """Materialize the assets in this process, from the loads that are there. The caller holds the writer lock."""
    steps = cloud.warehouse_config(master.project, full=full, accept=accept)
    if _has_local_types(master.project):
        steps[STEP] = {"config": {"full": full, "accept": accept, "load": False}}
    with open_instance(master.store) as instance, _interrupted_as_usual():
        fail_abandoned_runs(instance, master.store, COMMAND_LINE)
        dg.materialize(
            _after_loading(master.project),
            instance=instance,
            resources=_resources(master),
            run_config={"ops": steps, **_logging_from("CRITICAL")},
            tags=COMMAND_LINE,
        )


@contextmanager
def _interrupted_as_usual() -> Iterator[None]:
    try:
        yield
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


def _logging_from(level: str) -> dict[str, object]:
    return {"loggers": {"console": {"config": {"log_level": level}}}}


def _has_local_types(project: Project) -> bool:
    return bool(project.local.settings.entities)


def _after_loading(project: Project) -> list[dg.AssetsDefinition]:
    local = [resolution_assets(project), *publishing.assets(project)] if _has_local_types(project) else []
    return [*local, *cloud.warehouse_assets(project)]


def _resources(master: ProjectResource) -> dict[str, object]:
    return {"mdm": master, **publishing.resources(master.project)}
