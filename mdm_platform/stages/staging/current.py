"""Applies a feed's loads in order, and leaves its current rows."""

from collections.abc import Sequence

from mdm_platform.connectors.files import column_id
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.intake import require_columns
from mdm_platform.stages.staging.keys import is_deleted
from mdm_platform.stages.staging.malformed_rows import keep_last_good_rows
from mdm_platform.stages.staging.timeline import Timeline


def current_rows(timeline: Timeline) -> str:
    """A view with the latest row of each key that is not deleted."""
    _check_loads_fit(timeline)
    engine, columns = timeline.engine, timeline.columns
    base = timeline.rows([timeline.start])
    later = range(timeline.start + 1, len(timeline.loads))
    others = [*([timeline.news(later)] if later else []), *keep_last_good_rows(timeline)]
    latest = f"select {columns} from {base}"
    if others:
        # Only keys that come again are ranked, and they are usually few.
        arrivals, winners = timeline.table("arrivals"), timeline.table("winners")
        engine.view(arrivals, " union all ".join(f"select {columns} from {table}" for table in others))
        engine.create(
            winners,
            f"""
            with contenders as (
                select {columns} from {arrivals}
                union all select {columns} from {base} semi join {arrivals} using (_key)
            ),
            ranked as (
                select {columns}, row_number() over (partition by _key order by {timeline.precedence}) as place
                from contenders
            )
            select {columns} from ranked where place = 1
            """,
        )
        latest += f" anti join {winners} using (_key) union all select {columns} from {winners}"
    view = timeline.table("current")
    engine.view(view, f"with latest as ({latest}) select {columns} from latest where {not_deleted(timeline)}")
    return view


def not_deleted(timeline: Timeline) -> str:
    """An SQL condition on a timeline's rows."""
    flag = timeline.feed.deleted
    return f"not coalesce({is_deleted(timeline.cells[flag])}, false)" if flag else "true"


def last_rows(timeline: Timeline, present: str, condition: str) -> str:
    """A table with the last row that meets a condition, for each key that the loads have had and `present` lacks."""
    table, columns = timeline.table("last"), timeline.columns
    timeline.engine.create(
        table,
        f"""
        with ranked as (
            select {columns}, row_number() over (partition by _key order by {timeline.precedence}) as place
            from {timeline.history()} anti join {present} using (_key) where {condition}
        )
        select {columns} from ranked where place = 1
        """,
    )
    return table


def with_ages(timeline: Timeline, current: str, watched: Sequence[str]) -> str:
    """A view of the current rows with four times, each that of a load.

    At `first_at` the key first came, and at `changed_at` its row last changed. `edited_at` is when a `watched` column
    last did, if ever. `arrived_at` is `first_at`, but null for the feed's first delivery, whose rows can be of any age.
    """
    engine, loads = timeline.engine, timeline.loads
    view, first = timeline.table("aged"), f"timestamp '{loads[0].as_of.isoformat(' ')}'"
    stock = next((load for load in loads if not load.is_submitted), None)
    arrived = f"nullif(first_at, timestamp '{stock.as_of.isoformat(' ')}')" if stock else "first_at"
    aged = f"select *, {first} as first_at, {first} as changed_at, cast(null as timestamp) as edited_at from {current}"
    if len(loads) > 1:
        aged = f"""
            select {timeline.columns}, coalesce(first_at, {first}) as first_at,
                coalesce(changed_at, {first}) as changed_at, edited_at
            from {current} left join {_ages(timeline, watched)} using (_key, _digest)
            """
    engine.view(view, f"select *, {arrived} as arrived_at from ({aged}) as aged")
    return view


def _ages(timeline: Timeline, watched: Sequence[str]) -> str:
    """A table with a row for each version of each key that has come more than once, or later than the first load."""
    steps, ages = range(len(timeline.loads)), timeline.table("ages")
    later = timeline.news(steps[1:])
    cells = ", ".join(f"coalesce({timeline.cells[column]}, chr(1))" for column in watched)
    values = f"hash(concat_ws(chr(31), {cells}))" if watched else "0"
    in_order = "partition by _key order by _step"
    timeline.engine.create(
        ages,
        f"""
        with history as (
            select _key, _digest, _step, {values} as watched from {later}
            union all select _key, _digest, _step, {values} from {timeline.rows([0])} semi join {later} using (_key)
        ),
        compared as (
            select _key, _digest, _step, as_of,
                lag(_digest) over ({in_order}) as digest_before,
                first_value(as_of) over ({in_order}) as first_at,
                case when watched <> lag(watched) over ({in_order}) then as_of end as edited_at
            from history join {timeline.steps(steps)} using (_step)
        ),
        dated as (
            select _key, _digest, digest_before, as_of, first_at, max(edited_at) over ({in_order}) as edited_at
            from compared
        )
        select _key, _digest, min(first_at) as first_at, max(as_of) as changed_at, max(edited_at) as edited_at
        from dated where digest_before is distinct from _digest
        group by _key, _digest
        """,
    )
    return ages


def _check_loads_fit(timeline: Timeline) -> None:
    """mdm.yaml may have changed since the loads were made."""
    feed, loads = timeline.feed, timeline.loads[timeline.start :]
    name = loads[0].name
    had = [column for column in timeline.cells if any(timeline.find(column, load) for load in loads)]
    newest = next((load.details.columns for load in reversed(loads) if load.details.columns), [])
    require_columns(f"The last load of '{name}'", newest, [column for column in timeline.cells if column not in had])
    ordering = [*feed.key, *([feed.version] if feed.mode == "replica" and feed.version else [])]
    for load in (load for load in loads if load.row_count):
        settings = load.details.settings
        used = [*settings.get("key", []), *([settings.get("version", "")] if feed.mode == "replica" else [])]
        if [column_id(timeline.find(column, load) or "") for column in ordering] != [*map(column_id, used)]:
            raise InputError(
                f"'{name}' has another key or version in mdm.yaml than when {load.details.origin} was loaded. "
                "Load a full extract with `mdm resolve`, or, if the column was only renamed, list it under `renamed`."
            )
