"""The one partitioned asset. A backfill loads many partitions, and resolution, which is global, then runs once."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.connectors.sources import UNDATED
from mdm_platform.orchestration.keys import WRITER_POOL, Names, plain_name
from mdm_platform.orchestration.session import session_of
from mdm_platform.orchestration.sources import users_assets
from mdm_platform.pipeline import remote
from mdm_platform.pipeline.intake import feed_names, load_days
from mdm_platform.stages.staging import discover
from mdm_platform.store.database import peek_load_times
from mdm_platform.store.loads import Load
from mdm_platform.times import now

_DORMANT = timedelta(days=31)


def loads_asset(project: Project, names: Names) -> dg.AssetsDefinition:
    feeds = feed_names(project)
    sources = {plain_name(name): name for name in feeds}
    partitions = dg.MultiPartitionsDefinition(
        {"date": _days(project), "source": dg.StaticPartitionsDefinition(list(sources))}
    )

    @dg.asset(
        key=names.loads,
        deps=list(dict.fromkeys([*map(names.source, feeds), *users_assets(project, feeds)])),
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        required_resource_keys={names.resource},
        group_name=names.name("sources"),
        kinds={"parquet"},
        pool=WRITER_POOL,
    )
    def loads(context: dg.AssetExecutionContext) -> None:
        """Each source's rows for each day, stored as text and never changed. A day without data is empty."""
        session, days = session_of(context, names), defaultdict(list)
        for key in context.partition_keys:
            dimensions = partitions.get_partition_key_from_str(key).keys_by_dimension
            days[sources[dimensions["source"]]].append(date.fromisoformat(dimensions["date"]))
        with session.step(context, is_last=True):
            made = [load for name in days for load in load_days(project, session.store, name, days[name])]
        for key, metadata in _by_partition(made).items():
            if key in context.partition_keys:
                context.add_asset_metadata(metadata, partition_key=key)

    return loads


def _days(project: Project) -> dg.DailyPartitionsDefinition:
    """From the first data until today. Old data ends where it ends, or "all" would be thousands of empty days."""
    today = now().date()
    times = [landing.as_of for name in feed_names(project) for landing in discover(project, name)]
    days = {time.date() for time in [*times, *peek_load_times(project)] if time != UNDATED}
    if remote.remote_feeds(project):
        # Nothing remote is listed here, so it may have data up to this day.
        days |= {today, *remote.first_days(project)}
    days = {min(day, today) for day in days} or {today}
    if today - max(days) > _DORMANT:
        return dg.DailyPartitionsDefinition(start_date=str(min(days)), end_date=str(max(days) + timedelta(days=1)))
    return dg.DailyPartitionsDefinition(start_date=str(min(days)), end_offset=1)


def report_loads(context: dg.AssetExecutionContext, names: Names, loads: Iterable[Load]) -> None:
    """Show the partitions of loads that were made outside the asset as materialized."""
    known = context.instance.get_materialized_partitions(names.loads)
    for key, metadata in _by_partition(loads).items():
        if key not in known:
            context.log_event(dg.AssetMaterialization(names.loads, partition=key, metadata=metadata))


def _by_partition(loads: Iterable[Load]) -> dict[dg.MultiPartitionKey, dict[str, int]]:
    counts: dict[dg.MultiPartitionKey, dict[str, int]] = {}
    for load in (load for load in loads if load.as_of != UNDATED):
        key = dg.MultiPartitionKey({"date": load.as_of.date().isoformat(), "source": plain_name(load.name)})
        counts.setdefault(key, {"dagster/partition_row_count": 0})["dagster/partition_row_count"] += load.row_count
    return counts
