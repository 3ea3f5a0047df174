"""The sensor for sources in Google Cloud, and the assets of entity types that are resolved in BigQuery."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration import keys
from mdm_platform.orchestration.triggers import run_if_any_is_new
from mdm_platform.pipeline.remote import remote_feeds, waiting
from mdm_platform.store import Store

_UNFINISHED = (dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING, dg.DagsterRunStatus.STARTED)


class WarehouseConfig(dg.Config):
    accept: bool = False
    """Publish a result that the safety gate would hold."""
    full: bool = False
    """Compute everything again, even if no source has changed."""


def sensors(project: Project, store: Store, job: str) -> list[dg.SensorDefinition]:
    seconds = 60 * project.settings.google.sensor_minutes

    @dg.sensor(job_name=job, minimum_interval_seconds=seconds, default_status=dg.DefaultSensorStatus.RUNNING)
    def google_cloud_changes(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Asks for one run when objects land or tables change. What fails is not tried again until it changes."""
        # A table that is being streamed to would otherwise queue runs faster than they finish.
        if context.instance.get_runs_count(dg.RunsFilter(job_name=job, statuses=_UNFINISHED)):
            return dg.SensorResult(skip_reason="A run is under way.", cursor=context.cursor)
        found = {fingerprint for name in remote_feeds(project) for fingerprint in waiting(project, store, name)}
        return run_if_any_is_new(context, found, otherwise="Nothing has changed.")

    return [google_cloud_changes] if remote_feeds(project) else []


def warehouse_types(project: Project) -> list[str]:
    return [name for name, entity in project.settings.entities.items() if entity.in_warehouse]


def warehouse_assets(project: Project) -> list[dg.AssetsDefinition]:
    return [_warehouse_asset(project, name) for name in warehouse_types(project)]


def warehouse_config(project: Project, *, full: bool, accept: bool) -> dict[str, Any]:
    """For the `ops` of a run's config."""
    config = {"config": {"full": full, "accept": accept}}
    return {keys.table_key(name, "crosswalk").to_python_identifier(): config for name in warehouse_types(project)}


def _warehouse_asset(project: Project, name: str) -> dg.AssetsDefinition:
    @dg.asset(
        key=keys.table_key(name, "crosswalk"),
        deps=[keys.source_key(source) for source in project.settings.entities[name].sources],
        required_resource_keys={"mdm", "mdm_bigquery"},
        group_name=name,
        kinds={"bigquery"},
        pool=keys.WRITER_POOL,
    )
    def crosswalk(context: dg.AssetExecutionContext, config: WarehouseConfig) -> dg.MaterializeResult[Any]:
        """Each record's lasting ID, resolved inside BigQuery, with `changes` and `id_events`."""
        from mdm_platform.connectors.google.access import open_jobs
        from mdm_platform.pipeline.warehouse.run import WarehouseRun

        master = context.resources.mdm
        with (
            master.writing(),
            _log_sent_to(context.log.info, master.observer.note),
            open_jobs(context.resources.mdm_bigquery, project.settings.google) as jobs,
        ):
            summary = WarehouseRun(project, master.store, name, jobs).resolve(accept=config.accept, full=config.full)
        return dg.MaterializeResult(metadata=summary)

    return crosswalk


@contextmanager
def _log_sent_to(*listeners: Callable[[str], None]) -> Iterator[None]:
    """The stages report their rounds to Python's log, which neither Dagster nor the command line shows."""

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            for listener in listeners:
                listener(record.getMessage())

    logger, handler = logging.getLogger("mdm_platform"), Forwarder()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
