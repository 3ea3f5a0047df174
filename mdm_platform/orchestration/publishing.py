"""An asset for each place that holds a copy of the current snapshot."""

from typing import Any

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.connectors.destinations import Destination, destinations
from mdm_platform.orchestration import keys


def assets(project: Project) -> list[dg.AssetsDefinition]:
    return [_asset(destination) for destination in destinations(project)]


def resources(project: Project) -> dict[str, Any]:
    return {_resource_key(destination): destination.resource() for destination in destinations(project)}


def _resource_key(destination: Destination) -> str:
    """Users who merge these definitions into theirs may already have a `duckdb` or a `bigquery`."""
    return f"mdm_{destination.kind}"


def _asset(destination: Destination) -> dg.AssetsDefinition:
    @dg.asset(
        key=["published", destination.kind],
        deps=[keys.SNAPSHOT],
        required_resource_keys={"mdm", _resource_key(destination)},
        group_name="publishing",
        kinds={destination.kind},
        pool=keys.WRITER_POOL,
        description=f"Golden records, crosswalk, lineage, ID events, history and facts, in `{destination.place}`.",
    )
    def publish(context: dg.AssetExecutionContext) -> dg.MaterializeResult[Any]:
        resource = getattr(context.resources, _resource_key(destination))
        master = context.resources.mdm
        with master.writing():
            changed = destination.refresh(resource, master.store)
            snapshot = master.store.snapshots.get()
        if changed:
            master.observer.note(f"Updated {destination.place}.")
        return dg.MaterializeResult(metadata={"snapshot": snapshot.number, "changed": changed})

    return publish
