"""Applies a feed's loads in order, and leaves its current rows."""

from mdm_platform.connectors.files import column_id
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.carrying import carry_over
from mdm_platform.stages.staging.intake import require_columns
from mdm_platform.stages.staging.keys import is_deleted
from mdm_platform.stages.staging.timeline import Timeline


def current_rows(timeline: Timeline) -> str:
    """A view with the latest row of each key that is not deleted."""
    _check_loads_fit(timeline)
    engine, feed, columns = timeline.engine, timeline.feed, timeline.columns
    base = timeline.rows([timeline.start])
    later = range(timeline.start + 1, len(timeline.loads))
    others = [*([timeline.news(later)] if later else []), *carry_over(timeline)]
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
    deleted = f"coalesce({is_deleted(timeline.cells[feed.deleted])}, false)" if feed.deleted else "false"
    view = timeline.table("current")
    engine.view(view, f"with latest as ({latest}) select {columns} from latest where not {deleted}")
    return view


def with_ages(timeline: Timeline, current: str) -> str:
    """A view of the current rows with `first_at`, when the key first came, and `changed_at`, when its values did."""
    engine, loads = timeline.engine, timeline.loads
    view, first = timeline.table("aged"), f"timestamp '{loads[0].as_of.isoformat(' ')}'"
    if len(loads) == 1:
        engine.view(view, f"select *, {first} as first_at, {first} as changed_at from {current}")
        return view
    later, ages = timeline.news(range(1, len(loads))), timeline.table("ages")
    engine.create(
        ages,
        f"""
        with history as (
            select _key, _digest, _step from {later}
            union all select _key, _digest, _step from {timeline.rows([0])} semi join {later} using (_key)
        ),
        compared as (
            select _key, _digest, as_of,
                lag(_digest) over (partition by _key order by _step) as digest_before,
                first_value(as_of) over (partition by _key order by _step) as first_at
            from history join {timeline.steps(range(len(loads)))} using (_step)
        )
        select _key, _digest, min(first_at) as first_at, max(as_of) as changed_at
        from compared where digest_before is distinct from _digest
        group by _key, _digest
        """,
    )
    engine.view(
        view,
        f"""
        select {timeline.columns}, coalesce(first_at, {first}) as first_at, coalesce(changed_at, {first}) as changed_at
        from {current} left join {ages} using (_key, _digest)
        """,
    )
    return view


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
