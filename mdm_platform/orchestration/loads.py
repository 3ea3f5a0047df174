"""The one partitioned asset. A backfill loads many partitions, and resolution, which is global, then runs once."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

import dagster as dg

from mdm_platform.config.project import Project
from mdm_platform.orchestration import keys
from mdm_platform.orchestration.resources import ProjectResource
from mdm_platform.pipeline.intake import days_with_data, feed_names, load_days
from mdm_platform.store import Store
from mdm_platform.store.loads import Load
from mdm_platform.times import now

_DORMANT = timedelta(days=31)


def loads_asset(project: Project, store: Store) -> dg.AssetsDefinition:
    sources = {keys.plain_name(name): name for name in feed_names(project)}
    partitions = dg.MultiPartitionsDefinition(
        {"date": _days(project, store), "source": dg.StaticPartitionsDefinition(list(sources))}
    )

    @dg.asset(
        key=keys.LOADS,
        deps=[keys.source_key(name) for name in feed_names(project)],
        partitions_def=partitions,
        backfill_policy=dg.BackfillPolicy.single_run(),
        group_name="sources",
        kinds={"parquet"},
        pool=keys.WRITER_POOL,
    )
    def loads(context: dg.AssetExecutionContext, mdm: dg.ResourceParam[ProjectResource]) -> None:
        """Each source's rows for each day, stored as text and never changed. A day without data is empty."""
        days = defaultdict(list)
        for key in context.partition_keys:
            dimensions = partitions.get_partition_key_from_str(key).keys_by_dimension
            days[sources[dimensions["source"]]].append(date.fromisoformat(dimensions["date"]))
        with mdm.writing():
            made = [load for name in days for load in load_days(mdm.project, mdm.store, name, days[name])]
        for key, metadata in _by_partition(made).items():
            context.add_asset_metadata(metadata, partition_key=key)

    return loads


def _days(project: Project, store: Store) -> dg.DailyPartitionsDefinition:
    """From the first data until today. Old data ends where it ends, or "all" would be thousands of empty days."""
    today = now().date()
    days = {min(day, today) for day in days_with_data(project, store)} or {today}
    if today - max(days) > _DORMANT:
        return dg.DailyPartitionsDefinition(start_date=str(min(days)), end_date=str(max(days) + timedelta(days=1)))
    return dg.DailyPartitionsDefinition(start_date=str(min(days)), end_offset=1)


def report_loads(context: dg.AssetExecutionContext, loads: Iterable[Load]) -> None:
    """Show the partitions of loads that were made outside the asset as materialized."""
    known = context.instance.get_materialized_partitions(keys.LOADS)
    for key, metadata in _by_partition(loads).items():
        if key not in known:
            context.log_event(dg.AssetMaterialization(keys.LOADS, partition=key, metadata=metadata))


def _by_partition(loads: Iterable[Load]) -> dict[dg.MultiPartitionKey, dict[str, int]]:
    counts: dict[dg.MultiPartitionKey, dict[str, int]] = {}
    for load in loads:
        key = dg.MultiPartitionKey({"date": load.as_of.date().isoformat(), "source": keys.plain_name(load.name)})
        counts.setdefault(key, {"dagster/partition_row_count": 0})["dagster/partition_row_count"] += load.row_count
    return counts
