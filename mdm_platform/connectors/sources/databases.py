"""A table or query in a SQL database or Snowflake as a source.

No database says reliably when a table changed, so it is asked for a checksum of the rows that would be read. Each load
stores that, and the rows are read again when it differs from the last one stored.
"""

import json
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property

import pyarrow as pa

from mdm_platform.config.base import not_one_of
from mdm_platform.config.databases import NAME_PART, SqlSource
from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.databases import Database, open_database
from mdm_platform.connectors.files import find_column
from mdm_platform.connectors.sources import watermarks
from mdm_platform.connectors.sources.base import History, Reader, Rows, stamps_in
from mdm_platform.digests import digest_of
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError
from mdm_platform.store.loads import Stamp
from mdm_platform.times import now

_EVERY_ROW = "1 = 1"


@dataclass(frozen=True)
class DatabaseReader(Reader):
    source: SqlSource
    needed_columns: list[str]

    def waiting(self, history: History) -> list[object]:
        with self._relation(history) as relation:
            stamp = relation.stamp(relation.start)
            # A table can return to an earlier state, and that is news again.
            return [(stamp, len(history))] if relation.is_new(stamp) else []

    @contextmanager
    def deliveries(
        self, history: History, days: Collection[date] | None, *, settled_only: bool
    ) -> Iterator[Iterable[Rows]]:
        with self._relation(history) as relation:
            if self.source.watermark and days is not None:
                found = [relation.day(day) for day in sorted(days) if (self.since or date.min) <= day <= now().date()]
            else:
                found = [relation.news()] if days is None or now().date() in days else []
            yield filter(None, found)

    @contextmanager
    def _relation(self, history: History) -> Iterator["_Relation"]:
        with open_database(self.source.url_env) as database, database.transaction(changing="nothing"):
            yield _Relation(database, self.source, self.needed_columns, history)


def reader_of(settings: Settings, feed: Feed) -> Reader | None:
    if not (source := feed.sql):
        return None
    place = f"{f'`{source.table}`' if source.table else 'a query'} in the database of {source.url_env}"
    needed = [] if feed.query else feed.needed_columns
    return DatabaseReader("sql", place, "database_changes", source.sensor_minutes, source.since, source, needed)


@dataclass(frozen=True)
class _Relation:
    """Each checksum is taken before its rows are read, so a change in between is read again and never missed."""

    database: Database
    source: SqlSource
    needed_columns: list[str]
    history: History

    def news(self) -> Rows | None:
        as_of, stamp = now(), self.stamp(self.start)
        if not self.is_new(stamp):
            return None
        stamps = [stamp]
        if self.source.watermark and (highest := self._highest(as_of)):
            mark = watermarks.mark(self._path("watermark"), highest)
            # The next look begins further on, so that is the checksum which it needs.
            following = watermarks.next_start(self.source, mark.path, [mark, *stamps_in(self.history)])
            stamps = [stamp if following == self.start else self.stamp(following), mark]
        return self._rows(as_of, stamps, self._from(self.start))

    def day(self, day: date) -> Rows | None:
        start, end = (self.database.time_literal(watermarks.start_of(day + timedelta(days))) for days in (0, 1))
        condition = f"{self._watermark} >= {start} and {self._watermark} < {end}"
        stamp = self._checksum(day.isoformat(), condition)
        as_of = min(datetime.combine(day, time.max), now())
        return self._rows(as_of, [stamp], condition) if stamp.size and self.is_new(stamp) else None

    @cached_property
    def start(self) -> datetime | None:
        if not self.source.watermark:
            return None
        path, known = self._path("watermark"), stamps_in(self.history)
        if not any(stamp.path == path for stamp in known):
            self._require_times()
        return watermarks.next_start(self.source, path, known)

    def stamp(self, start: datetime | None) -> Stamp:
        return self._checksum("news", self._from(start))

    def is_new(self, stamp: Stamp) -> bool:
        """Only the last load counts: the rows may have been like this before, or have come from another table."""
        topic = stamp.path.rpartition("/")[2]
        same = [old for stamps in self.history for old in stamps if old.path.endswith(f"/{topic}")]
        return same[-1:] != [stamp]

    @cached_property
    def _sql(self) -> str:
        if self.source.query:
            return f"({self.source.query.strip().rstrip(';')}\n) mdm_rows"
        parts = re.findall(NAME_PART, self.source.table or "")
        names = (p[1:-1].replace('""', '"') if p.startswith('"') else self.database.stored_name(p) for p in parts)
        return self.database.path(*names)

    @cached_property
    def _columns(self) -> list[str]:
        columns = self.database.columns(self._sql)
        if repeated := next((column for column in columns if columns.count(column) > 1), None):
            raise InputError(f"{self._label} has two columns named '{repeated}'. Give one another name with AS.")
        return columns

    @cached_property
    def _members(self) -> dict[str, str]:
        """For each name such as `contact.email` that mdm.yaml uses, the JSON column that holds it."""
        dotted = sorted({name for name in self.needed_columns if "." in name and not find_column(name, self._columns)})
        return {name: column for name in dotted if (column := find_column(name.partition(".")[0], self._columns))}

    @property
    def _label(self) -> str:
        return self.source.table or "the SQL query"

    @cached_property
    def _watermark(self) -> str:
        wanted = self.source.watermark or ""
        if not (column := find_column(wanted, self._columns)):
            raise InputError(f"Change `watermark`: {not_one_of(wanted, self._columns, f'a column of {self._label}')}")
        return self.database.time_column(column)

    def _require_times(self) -> None:
        ((highest,),) = self.database.rows(f"select max({self._watermark}) from {self._sql}", touches_rows=True)
        if highest is not None and not self.database.as_time(highest):
            raise InputError(
                f"The column '{self.source.watermark}' of {self._label} holds no dates or times. "
                "Change `watermark`, or convert the column in a `query`."
            )

    def _from(self, start: datetime | None) -> str:
        """Rows with no watermark are read every time."""
        if start is None:
            return _EVERY_ROW
        return f"({self._watermark} >= {self.database.time_literal(start)} or {self._watermark} is null)"

    def _highest(self, as_of: datetime) -> datetime | None:
        """A watermark in the future does not count, or it would hide all others."""
        past = f"{self._from(self.start)} and {self._watermark} <= {self.database.time_literal(as_of)}"
        query = f"select max({self._watermark}) from {self._sql} where {past}"
        return self.database.as_time(self.database.rows(query, touches_rows=True)[0][0])

    def _checksum(self, topic: str, condition: str) -> Stamp:
        path = self._path(topic)
        count, total = self.database.checksum(self._sql, condition)
        return Stamp(path=path, size=count, modified_ns=int(digest_of([condition, total], 15), 16))

    def _path(self, topic: str) -> str:
        """When another database or table is read, or it has other columns, all its rows are read again."""
        url, source = self.database.address.url, self.source
        read = [url.host, url.database, self._sql, source.watermark, source.since, self._columns, list(self._members)]
        return f"sql:{digest_of(read, 24)}/{topic}"

    def _rows(self, as_of: datetime, stamps: list[Stamp], condition: str) -> Rows:
        batches = self.database.batches(self._sql, condition)
        batches = _with_members(batches, self._members) if self._members else batches
        return Rows(as_of, stamps, self._label, batches, is_whole=not self.source.watermark)


def _with_members(batches: Generator[pa.RecordBatch], members: dict[str, str]) -> Generator[pa.RecordBatch]:
    with closing(batches), DuckDBEngine() as engine:
        for batch in batches:
            for member, column in members.items():
                path = "$" + "".join(f".{json.dumps(key, ensure_ascii=False)}" for key in member.split(".")[1:])
                engine.register("cells", pa.table({"n": pa.arange(0, len(batch)), "cell": batch[column]}))
                found = engine.arrow(
                    f"select try(json_extract_string(cell::varchar, {text(path)})) from cells order by n"
                )
                batch = batch.append_column(member, found.column(0).combine_chunks())
            yield batch
