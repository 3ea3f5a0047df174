"""The asset that publishes the draft, and one for each place that holds a copy of the current snapshot."""

from typing import Any

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.connectors.destinations import Destination, destinations
from mdm_platform.orchestration.events import snapshot_metadata
from mdm_platform.orchestration.keys import WRITER_POOL, Names
from mdm_platform.orchestration.session import Session, log_sent_to, session_of
from mdm_platform.pipeline.recording import RecordedRun
from mdm_platform.pipeline.steps import Step


def snapshot_asset(names: Names, steps: list[Step]) -> dg.AssetsDefinition:
    followed = {earlier for step in steps for earlier in step.upstream}

    @dg.asset(
        key=names.snapshot,
        deps=[names.key(*step.path) for step in steps if step not in followed],
        required_resource_keys={names.resource},
        group_name=names.name("publishing"),
        kinds={"parquet"},
        pool=WRITER_POOL,
    )
    def snapshot(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
        """Publishes the draft as a whole, if every stage has passed its checks and the safety gate allows."""
        session = session_of(context, names)
        with session.step(context, is_last=True) as record:
            return dg.MaterializeResult(metadata=_publish(context, session, record))

    return snapshot


def _publish(context: dg.AssetExecutionContext, session: Session, record: RecordedRun) -> dict[str, Any]:
    """A failed check or a hold, here or in the warehouse, stops all of it."""
    entities, accept = session.project.settings.entities, session.options.accept
    inside = {name: session.warehouse_run(name, continues=True) for name in entities if entities[name].in_warehouse}
    local = session.local_run(continues=True) if len(inside) < len(entities) else None
    for run in filter(None, [local, *inside.values()]):
        run.require_finished()
    session.observer.checks_passed()
    # The warehouse stores no hold, so a plan's ID accepts nothing there.
    if accept is not True:
        for warehouse in inside.values():
            warehouse.enforce_gate()
    metadata: dict[str, Any] = {}
    if local:
        outcome = local.publish(accept=accept)
        session.observer.run_finished(outcome)
        metadata = snapshot_metadata(outcome)
    with log_sent_to(context.log.info, session.observer.note):
        summaries = {name: warehouse.publish() for name, warehouse in inside.items()}
    if summaries:
        metadata = {"snapshot": max(summary["snapshot"] for summary in summaries.values())} | metadata
        metadata |= {"new": any(part.get("new") for part in [metadata, *summaries.values()]), "warehouse": summaries}
    record.finish(metadata["snapshot"], published=metadata["new"])
    return metadata


def copy_assets(project: Project, names: Names) -> list[dg.AssetsDefinition]:
    return [_copy_asset(names, destination) for destination in _destinations(project)]


def copy_resources(project: Project, names: Names) -> dict[str, Any]:
    return {_resource_key(names, destination): destination.resource() for destination in _destinations(project)}


def _destinations(project: Project) -> list[Destination]:
    return destinations(project) if project.local.settings.entities else []


def _resource_key(names: Names, destination: Destination) -> str:
    """Users who merge these definitions into theirs may already have a `duckdb` or a `bigquery`."""
    return f"{names.resource}_{destination.kind}"


def _copy_asset(names: Names, destination: Destination) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("published", destination.kind),
        deps=[names.snapshot],
        required_resource_keys={names.resource, _resource_key(names, destination)},
        group_name=names.name("publishing"),
        kinds={destination.kind},
        pool=WRITER_POOL,
        description=f"The published tables, in `{destination.place}`.",
    )
    def copy(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
        session = session_of(context, names)
        with session.step(context, is_last=True):
            changed = destination.refresh(getattr(context.resources, _resource_key(names, destination)), session.store)
            snapshot = session.store.snapshots.get()
        if changed:
            session.observer.note(f"Updated {destination.place}.")
        return dg.MaterializeResult(metadata={"snapshot": snapshot.number, "changed": changed})

    return copy
