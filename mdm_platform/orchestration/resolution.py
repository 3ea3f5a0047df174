"""An asset for each stage of each entity type, for each fact table, and for the snapshot.

They are one step, because the stages share an engine and the writer lock, and publish together or not at all.
So they work under any executor, and a failed check stops publication however the run was launched.
"""

from collections.abc import Iterator

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration import keys
from mdm_platform.orchestration.events import Event, snapshot_event, stage_events
from mdm_platform.orchestration.loads import report_loads
from mdm_platform.orchestration.resources import ProjectResource
from mdm_platform.orchestration.specs import asset_specs, check_specs
from mdm_platform.pipeline.intake import load_new
from mdm_platform.pipeline.starting import open_run

STEP = "resolve"


class ResolveConfig(dg.Config):
    accept: bool = False
    """Publish a result that the safety gate would hold."""
    full: bool = False
    """Rescore everything with the stored model, even if nothing is new."""
    load: bool = True
    """First load whatever has landed and is not loaded yet."""


def resolution_assets(project: Project) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=STEP, specs=asset_specs(project), check_specs=check_specs(project), can_subset=True, pool=keys.WRITER_POOL
    )
    def resolve(
        context: dg.AssetExecutionContext, config: ResolveConfig, mdm: dg.ResourceParam[ProjectResource]
    ) -> Iterator[Event]:
        """Runs every stage, checks it, and publishes a snapshot."""
        for event in _events(context, config, mdm):
            yield from _if_selected(context, event)

    return resolve


def _events(context: dg.AssetExecutionContext, config: ResolveConfig, mdm: ProjectResource) -> Iterator[Event]:
    store = mdm.store
    with mdm.writing():
        if config.load:
            load_new(mdm.project, store, unattended=True)
        with open_run(mdm.project, store, full=config.full) as run:
            report_loads(context, run.inputs.new_loads(run.parent))
            for result in run.stages():
                mdm.observer.stage_finished(result)
                yield from stage_events(result)
            mdm.observer.checks_passed()
            outcome = run.publish(accept=config.accept)
    mdm.observer.run_finished(outcome)
    yield snapshot_event(outcome)


def _if_selected(context: dg.AssetExecutionContext, event: Event) -> Iterator[Event]:
    """A stage's tables exist only in a snapshot, so any selection runs them all. The others are still recorded."""
    if isinstance(event, dg.AssetCheckResult):
        assert event.asset_key and event.check_name
        if dg.AssetCheckKey(event.asset_key, event.check_name) in context.selected_asset_check_keys:
            yield event
    elif event.asset_key in context.selected_asset_keys:
        yield event
    else:
        assert event.asset_key
        context.log_event(dg.AssetMaterialization(event.asset_key, metadata=event.metadata))
