"""Where the next read of a table with a watermark begins. Each load stores the highest watermark that it saw."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from mdm_platform.config.cloud import BigQuerySource
from mdm_platform.config.databases import SqlSource
from mdm_platform.store.loads import Stamp

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def mark(path: str, highest: datetime) -> Stamp:
    return Stamp(path=path, size=0, modified_ns=(highest - _EPOCH) // _MICROSECOND * 1000)


def next_start(source: BigQuerySource | SqlSource, path: str, known: Iterable[Stamp]) -> datetime | None:
    """From the marks with this path. None if every row is to be read."""
    overlap = timedelta(minutes=source.overlap_minutes)
    reached = [_EPOCH + stamp.modified_ns // 1000 * _MICROSECOND for stamp in known if stamp.path == path]
    # Some systems write the year 1 for "never", and nothing comes before that.
    starts = [moment - overlap for moment in reached if moment - datetime.min >= overlap]
    return max([*starts, *([start_of(source.since)] if source.since else [])], default=None)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min)
