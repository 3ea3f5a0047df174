"""Gives each record its `_rid`: a number that it keeps from run to run, and that is smaller the older the record is.

The numbers are far apart, so that a record that comes later, of whatever age, fits in between two others.
"""

from collections.abc import Sequence

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import names, text
from mdm_platform.stages.increments import Increment, within

#: A prime, so that the remainders of `_rid`s are spread evenly.
GAP = 1_000_003


def number_all(engine: Engine, records: str, by_age: Sequence[str]) -> None:
    """Create `records` from a query."""
    engine.number("records", records, order_by=by_age, column="_rid", step=GAP)


def number_changes(increment: Increment, by_age: Sequence[str]) -> None:
    """Fill the null `_rid`s of `changed_records`, and add them to `changed_rids`, which has those that are given up."""
    engine = increment.engine
    if not engine.scalar("select count(*) from changed_records where _rid is null"):
        return
    earlier, columns = increment.earlier("standardized"), names(engine.schema("changed_records").names[1:])
    _place(engine, earlier, by_age)
    if (crowded := engine.scalar("select min(below) from _placed where _rid = below")) is not None:
        # A gap is full. The records after it, which are mostly few, count as changed and are numbered again.
        engine.create("changed_records", f"""
            select case when _rid <= {crowded} then _rid end as _rid, {columns} from changed_records
            union all
            select null, {columns} from {earlier} where _rid > {crowded} and not {within("changed_rids")}
        """)  # fmt: skip
        engine.create(
            "changed_rids", f"select _rid from changed_rids union select _rid from {earlier} where _rid > {crowded}"
        )
        _place(engine, earlier, by_age)
    engine.create("changed_records", f"""
        select coalesce(_rid, placed) as _rid, {columns} from changed_records
        left join (select source, source_id, _rid as placed from _placed) as new using (source, source_id)
    """)  # fmt: skip
    engine.create("changed_rids", "select _rid from changed_rids union select _rid from _placed")
    engine.drop("_placed")


def _place(engine: Engine, earlier: str, by_age: Sequence[str]) -> None:
    """Create `_placed`, which spreads the records without a `_rid` evenly over their gaps."""
    # As a constant, it lets the engine skip the row groups that have only older records.
    oldest = engine.scalar("select cast(min(_created_at) as varchar) from changed_records where _rid is null")
    since = f"cast({text(oldest)} as timestamp)"
    columns = names(dict.fromkeys(["_rid", "source", *by_age]))
    everyone = f"""(
        select {columns} from {earlier} anti join changed_rids using (_rid)
        union all select {columns} from changed_records) as everyone"""
    floor = engine.scalar(f"select coalesce(max(_rid), 0) from {everyone} where _created_at < {since}")
    rising, falling = names(by_age), ", ".join(f"{column} desc" for column in by_age)
    so_far = "rows between unbounded preceding and current row"
    engine.create("_placed", f"""
        with bounded as (
            select {columns}, coalesce(max(_rid) over (order by {rising} {so_far}), {floor}) as below,
                min(_rid) over (order by {falling} {so_far}) as above
            from {everyone} where _created_at >= {since})
        select source, source_id, below,
            below + row_number() over (partition by below order by {rising})
                * coalesce((above - below) // (count(*) over (partition by below) + 1), {GAP}) as _rid
        from bounded where _rid is null""")  # fmt: skip
