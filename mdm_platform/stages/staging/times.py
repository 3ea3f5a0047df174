"""Reads a column of times: when a record was created or updated, or its version."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

import pyarrow as pa

from mdm_platform.config.sources import Feed
from mdm_platform.engines import Engine
from mdm_platform.errors import InputError
from mdm_platform.standardizers.conventions import Votes, date_order_in, date_vote_sql
from mdm_platform.standardizers.dates import clean_date
from mdm_platform.standardizers.expressions import matches

_ISO = r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?(?:Z|[+-][0-9]{2}:[0-9]{2})?)?"
_CLOCK = re.compile(
    r"(?<![\d:])(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\b\.?)?\s*(?:utc|gmt)?(?:([+-]\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_COMPACT_CLOCK = re.compile(r"(?:19|20)\d{6}[ T]?(\d\d)(\d\d)(\d\d)Z?")
_UNIX = re.compile(r"(\d{9,10})(?:\.(\d+)|(\d{3}|\d{6}|\d{9}))?")
_SERIAL_FRACTION = re.compile(r"\d{5}[.,](\d+)")
_SCHEMA = pa.schema([("written", pa.string()), ("moment", pa.timestamp("us")), ("is_unreadable", pa.bool_())])


def read_times(engine: Engine, table: str, value: str, *, into: str, feed: Feed, region: str | None, what: str) -> str:
    """Creates `into`, with the irregular values of a column, and returns SQL for the column as a timestamp.

    That SQL needs `left join {into} on {into}.written = {value}`. ISO 8601 is read in SQL alone.
    """
    regular = f"case when {matches(value, _ISO)} then cast(try_cast({value} as timestamptz) as timestamp) end"
    engine.create(
        into, f"select distinct {value} as written from {table} where {value} is not null and {regular} is null"
    )
    votes = engine.rows(f"""
        with votes as (select {date_vote_sql("written")} as vote from {into})
        select vote, count(*) as votes from votes where vote is not null group by vote
    """)
    declared = feed.date_order or date_order_in(feed.region or region)
    order = Votes({row["vote"]: row["votes"] for row in votes}).settle(declared)
    if order is None:
        raise InputError(
            f"{what} has dates whose day and month could be either way round, and neither its values nor a region "
            "settle the order. In mdm.yaml, give it `date_order: day_first` or `date_order: month_first`."
        )
    read: Callable[[pa.RecordBatch], pa.RecordBatch] = partial(_read_batch, order=order)
    engine.map_batches(into, f"select written from {into}", read, _SCHEMA)
    return f"coalesce({into}.moment, {regular})"


def _read_batch(batch: pa.RecordBatch, order: str) -> pa.RecordBatch:
    written = batch["written"].to_pylist()
    moments = [_moment(value, order) for value in written]
    unreadable = [not moment and bool(clean_date(value, order)) for value, moment in zip(written, moments, strict=True)]
    return pa.record_batch([written, moments, unreadable], schema=_SCHEMA)


def _moment(value: str, order: str) -> datetime | None:
    if unix := _UNIX.fullmatch(value):
        return datetime(1970, 1, 1) + timedelta(seconds=float(f"{unix[1]}.{unix[2] or unix[3] or 0}"))
    clock = _CLOCK.search(value)
    cleaned = clean_date(value.replace(clock[0], " ", 1).rstrip(" TZ,") if clock else value, order)
    if not cleaned or not cleaned["valid"]:
        return None
    day = datetime.fromisoformat(f"{cleaned['clean']}-01-01"[:10])
    return day + (_time_of_day(clock) if clock else _unmarked_time(value))


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute, second, half, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    zone = timedelta(hours=int(zone_hours or 0), minutes=int(zone_hours[:1] + (zone_minutes or "0")))
    return timedelta(hours=hours, minutes=int(minute), seconds=float(second.replace(",", ".") or 0)) - zone


def _unmarked_time(value: str) -> timedelta:
    if compact := _COMPACT_CLOCK.fullmatch(value):
        return timedelta(hours=int(compact[1]), minutes=int(compact[2]), seconds=int(compact[3]))
    serial = _SERIAL_FRACTION.fullmatch(value)
    return timedelta(seconds=round(86_400 * float(f"0.{serial[1]}")) if serial else 0)
