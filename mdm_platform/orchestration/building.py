"""Puts a project's Dagster definitions together. That reads the project, and writes nothing."""

import warnings
from collections.abc import Iterator, Set
from contextlib import closing, contextmanager
from typing import Any

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration import publishing, triggers
from mdm_platform.orchestration.instance import COMMAND_LINE, fail_abandoned_runs, open_instance
from mdm_platform.orchestration.keys import Names
from mdm_platform.orchestration.loads import loads_asset
from mdm_platform.orchestration.session import Session, session_resource
from mdm_platform.orchestration.sources import source_specs, users_assets
from mdm_platform.orchestration.stages import stage_asset
from mdm_platform.pipeline.steps import project_steps


def project_definitions(project: Project, names: Names | None = None) -> dg.Definitions:
    names = names or Names()
    assets = _after_loading(project, names)
    own = [key for asset in assets for key in asset.keys]
    users = users_assets(project, project.settings.feeds)
    job = dg.define_asset_job(
        names.job,
        selection=_WithUsersAssets(own, users) if users else own,
        executor_def=dg.in_process_executor,
        config=_logging_from("INFO"),
        description="Loads what is new, resolves it, and publishes the result.",
    )
    # Backfill policies are in beta, which is our concern and not the user's.
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        loads = [loads_asset(project, names)] if project.local.settings.entities else []
    return dg.Definitions(
        assets=[*source_specs(project, names), *loads, *assets],
        jobs=[job],
        # A sensor has seen data arrive. Running the user's extracts again would only make more arrive.
        sensors=triggers.sensors(project, names, own if users else None),
        schedules=[triggers.schedule(project, names)],
        resources={names.resource: session_resource(project, names), **publishing.copy_resources(project, names)},
    )


def materialize(session: Session) -> None:
    """Materialize the assets in this process, from the loads that are there. The caller holds the writer lock."""
    project, names = session.project, session.names
    with open_instance(session.store) as instance, _interrupted_as_usual(), closing(session):
        fail_abandoned_runs(instance, session.store, COMMAND_LINE)
        dg.materialize(
            _after_loading(project, names),
            instance=instance,
            resources={names.resource: session, **publishing.copy_resources(project, names)},
            run_config=_logging_from("CRITICAL"),
            tags=COMMAND_LINE,
        )


class _WithUsersAssets(dg.AssetSelection):
    """Ours, and those of `depends_on` that one job can run with them: defined here, and not partitioned."""

    def __init__(self, own: list[dg.AssetKey], users: list[dg.AssetKey]) -> None:
        self._own, self._users = own, users

    def resolve_inner(self, asset_graph: Any, allow_missing: bool) -> Set[dg.AssetKey]:
        nodes = [asset_graph.get(key) for key in self._users if asset_graph.has(key)]
        return {*self._own, *(node.key for node in nodes if node.is_materializable and not node.is_partitioned)}


@contextmanager
def _interrupted_as_usual() -> Iterator[None]:
    try:
        yield
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None


def _logging_from(level: str) -> dict[str, object]:
    return {"loggers": {"console": {"config": {"log_level": level}}}}


def _after_loading(project: Project, names: Names) -> list[dg.AssetsDefinition]:
    steps = project_steps(project)
    stages = [stage_asset(project, names, step, position) for position, step in enumerate(steps)]
    return [*stages, publishing.snapshot_asset(names, steps), *publishing.copy_assets(project, names)]
