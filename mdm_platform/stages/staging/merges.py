"""Follows the merges that a source has made among its own records."""

from mdm_platform.stages.staging.current import last_rows, not_deleted
from mdm_platform.stages.staging.holders import outdated_references, without_reused_rows
from mdm_platform.stages.staging.spellings import find_detours, plain
from mdm_platform.stages.staging.timeline import Timeline

#: Each round doubles the length of the chains that are followed. What is still unfinished is a cycle.
_ROUNDS = 10


def merged_keys(timeline: Timeline, current: str, column: str, source: str) -> str:
    """A table with each merged-away `_key` and its `survivor_id`, the last current row on its chain of merges.

    It draws on every load, since a system drops its merged-away rows after a while. A current row whose chain reaches
    no other, as with a filler such as 0, was not merged away. Nor does a merge lead to whoever gets the winner's key
    later, for which this reads `holders`.
    """
    engine, cell, table = timeline.engine, timeline.cells[column], timeline.table("merged")
    # A row that deletes a key for good may be blank, and does not undo its merge.
    departed = last_rows(timeline, current, f"{cell} is not null or {not_deleted(timeline)}")
    engine.create(
        table,
        f"""
        select _key, {cell} as target from {current} where {cell} is not null
        union all select _key, {cell} from {departed} where {cell} is not null
        """,
    )
    if outdated := outdated_references(timeline, column, "holders", source):
        without_reused_rows(engine, outdated, source)
        engine.create(
            table, f"select _key, target from {table} anti join {outdated} on row_key = _key and written = target"
        )
    keys = f"select _key, _key from {current} union all select _key, _key from {table}"
    target, respelt = "pointers.target", timeline.table("respelt")
    joined = f"{table} as pointers"
    if find_detours(engine, respelt, f"select target from {table}", keys):
        target = f"coalesce({respelt}.leads_to, pointers.target)"
        joined += f" left join {respelt} on {respelt}.written = pointers.target"
    engine.create(
        table,
        f"""
        with spelt as (select pointers._key, {target} as target from {joined})
        select spelt._key, spelt.target, live._key as survivor_id
        from spelt left join {current} as live on live._key = spelt.target
        where {plain("spelt.target")} <> {plain("spelt._key")}
        """,
    )
    for _ in range(_ROUNDS):
        if not engine.scalar(f"select count(*) from {table} as a join {table} as b on b._key = a.target"):
            break
        engine.create(
            table,
            f"""
            select a._key, coalesce(b.target, a.target) as target, coalesce(b.survivor_id, a.survivor_id) as survivor_id
            from {table} as a left join {table} as b on b._key = a.target
            """,
        )
    engine.create(
        table,
        f"""
        select a._key, a.survivor_id from {table} as a left join {table} as b on b._key = a.target
        where b._key is null and a.survivor_id is not null
        """,
    )
    return table
