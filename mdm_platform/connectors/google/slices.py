"""Divides a BigQuery table or query into the slices that become loads."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from mdm_platform.connectors.google.relations import Relation
from mdm_platform.connectors.sources import watermarks
from mdm_platform.connectors.sources.base import UNDATED
from mdm_platform.digests import digest_of
from mdm_platform.engines.bigquery.schemas import literal, quoted
from mdm_platform.errors import InputError
from mdm_platform.store.loads import Stamp
from mdm_platform.times import naive_utc, now

_TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")
_NULL_PARTITION = "__NULL__"


@dataclass(frozen=True)
class Slice:
    as_of: datetime
    condition: str
    stamp: Stamp
    """Differs if the slice's rows may differ."""
    marks: list[Stamp] = field(default_factory=list)
    """Stored with the load, to tell where the next one begins."""

    @property
    def stamps(self) -> list[Stamp]:
        return [self.stamp, *self.marks]


@dataclass(frozen=True)
class _TimeColumn:
    sql: str
    type: str

    def at(self, moment: datetime) -> str:
        """A constant of the column's own type, since only that lets BigQuery skip partitions."""
        return f"{self.type} '{moment.date() if self.type == 'DATE' else moment.isoformat(' ')}'"

    def on(self, day: date) -> str:
        start = datetime.combine(day, time.min)
        return f"{self.sql} >= {self.at(start)} and {self.sql} < {self.at(start + timedelta(days=1))}"


def whole_stamp(relation: Relation) -> Stamp:
    return _stamp(relation, relation.state)


def new_slices(relation: Relation, known: Collection[Stamp], days: Collection[date] | None) -> list[Slice]:
    """Those that no load holds, oldest first. With `days`, only theirs."""
    source = relation.source
    if source.partitioned:
        slices = list(_partitions(relation))
        # Rows without a date come with the first day.
        first = source.since or min((s.as_of.date() for s in slices if s.as_of != UNDATED), default=now().date())
        slices = [piece for piece in slices if days is None or max(piece.as_of.date(), first) in days]
    elif source.watermark and days is not None:
        slices = [_day(relation, day) for day in sorted(days) if day >= (source.since or date.min)]
    elif whole_stamp(relation) in known or (days is not None and now().date() not in days):
        return []
    else:
        slices = [_increment(relation, known) if source.watermark else Slice(now(), "true", whole_stamp(relation))]
    return [piece for piece in slices if piece.stamp not in known]


def _partitions(relation: Relation) -> Iterable[Slice]:
    """Hours are loaded by the day. Streamed rows that have no partition yet come once they have one."""
    table, partitioning = relation.table, relation.table.time_partitioning
    if partitioning is None or partitioning.type_ not in ("DAY", "HOUR"):
        raise InputError(f"{relation.label} is not partitioned by day or hour. Use `watermark` for it, or neither.")
    column = _column(relation, partitioning.field) if partitioning.field else _TimeColumn("_PARTITIONTIME", "TIMESTAMP")
    listing = f"{quoted(f'{table.project}.{table.dataset_id}')}.INFORMATION_SCHEMA.PARTITIONS"
    states = defaultdict(list)
    for row in relation.jobs.query(f"""
        select partition_id, total_rows, last_modified_time from {listing}
        where table_name = {literal(table.table_id)} and total_rows > 0 order by partition_id"""):
        states[row["partition_id"][:8]].append(f"{row['total_rows']} {row['last_modified_time']}")
    if undated := states.get(_NULL_PARTITION):
        yield Slice(UNDATED, f"{column.sql} is null", _stamp(relation, _NULL_PARTITION, *undated))
    for day in filter(str.isdecimal, states):
        if (as_of := datetime.strptime(day, "%Y%m%d")).date() >= (relation.source.since or date.min):
            yield Slice(as_of, column.on(as_of.date()), _stamp(relation, day, *states[day]))


def _day(relation: Relation, day: date) -> Slice:
    as_of = min(datetime.combine(day, time.max), now())
    return Slice(as_of, _watermark(relation).on(day), _stamp(relation, day.isoformat(), relation.state))


def _increment(relation: Relation, known: Collection[Stamp]) -> Slice:
    """Rows with no watermark are read every time. One in the future does not count, or it would hide all others."""
    source, column, as_of = relation.source, _watermark(relation), now()
    path = _stamp(relation, "watermark", column.sql).path
    newer = f"{column.sql} >= {column.at(watermarks.next_start(source, path, known) or datetime.min)}"
    # Asked before the rows are read, so that nothing written in between is skipped next time.
    (row,) = relation.jobs.query(f"""
        select cast(max({column.sql}) as timestamp) as highest from {relation.sql}
        where {newer} and {column.sql} <= {column.at(as_of)}""")
    marks = [watermarks.mark(path, naive_utc(row["highest"]))] if row["highest"] else []
    return Slice(as_of, f"{newer} or {column.sql} is null", whole_stamp(relation), marks)


def _watermark(relation: Relation) -> _TimeColumn:
    assert relation.source.watermark
    return _column(relation, relation.source.watermark)


def _column(relation: Relation, name: str) -> _TimeColumn:
    types = {column.name.casefold(): column.field_type for column in relation.schema}
    if (kind := types.get(name.casefold())) not in _TIME_TYPES:
        raise InputError(f"{relation.label} has no DATE, DATETIME or TIMESTAMP column '{name}'. Change `watermark`.")
    return _TimeColumn(quoted(name), str(kind))


def _stamp(relation: Relation, *state: str) -> Stamp:
    digest = digest_of([relation.sql, *state], 24)
    return Stamp(path=f"bigquery:{digest}", size=0, modified_ns=0)
