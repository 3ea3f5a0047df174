"""Reads a column of times: when a record was created or updated, or its version."""

from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.config.sources import Feed
from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.errors import InputError
from mdm_platform.standardizers.conventions import Votes, date_order_in, date_vote_sql
from mdm_platform.standardizers.dates import clean_date
from mdm_platform.standardizers.expressions import matches
from mdm_platform.standardizers.timestamps import timestamp_sql

_ISO = r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?(?:Z|[+-][0-9]{2}:[0-9]{2})?)?"
_SCHEMA = pa.schema([("written", pa.string()), ("moment", pa.timestamp("us")), ("is_unreadable", pa.bool_())])


class Times(NamedTuple):
    sql: str
    """For the column as a timestamp. It needs `left join {into} on {into}.written = {value}`."""
    is_as_declared: bool
    """No value speaks for another order of day and month than the settings give, so each can be read alone."""


def read_times(
    engine: Engine, table: str, value: str, *, into: str, feed: Feed, region: str | None, what: str
) -> Times:
    """Creates `into`, with the irregular values of a column. ISO 8601 is read in SQL alone."""
    regular = f"case when {matches(value, _ISO)} then cast(try_cast({value} as timestamptz) as timestamp) end"
    engine.create(
        into, f"select distinct {value} as written from {table} where {value} is not null and {regular} is null"
    )
    votes = engine.rows(f"""
        with votes as (select {date_vote_sql("written")} as vote from {into})
        select vote, count(*) as votes from votes where vote is not null group by vote
    """)
    declared = feed.date_order or date_order_in(feed.region or region)
    counted = Votes({row["vote"]: row["votes"] for row in votes})
    order = counted.settle(declared)
    if order is None:
        raise InputError(
            f"{what} has dates whose day and month could be either way round, and neither its values nor a region "
            "settle the order. In mdm.yaml, give it `date_order: day_first` or `date_order: month_first`."
        )
    engine.map_batches(into, f"select written from {into}", partial(_read_batch, order=order), _SCHEMA)
    return Times(f"coalesce({into}.moment, {regular})", counted.agree_with(declared))


def _read_batch(batch: pa.RecordBatch, order: str) -> pa.RecordBatch:
    """Spark has no SQL for this, so each batch goes through a DuckDB of its own. A placeholder counts as blank."""
    with DuckDBEngine() as engine:
        engine.register("times", pa.table(batch))
        read = engine.arrow(f"select written, {timestamp_sql('written', order)} as moment from times")
    written, moments = (column.combine_chunks() for column in read.columns)
    unread = [value for value in written.filter(moments.is_null()).to_pylist() if clean_date(value, order)]
    return pa.record_batch([written, moments, pc.is_in(written, pa.array(unread, pa.string()))], schema=_SCHEMA)
