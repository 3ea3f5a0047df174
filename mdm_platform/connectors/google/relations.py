"""A source's table or query in BigQuery: what it looks like, whether it has changed, and its rows."""

import re
import secrets
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import sqlglot
from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery
from sqlglot.errors import SqlglotError

from mdm_platform.config.cloud import BigQuerySource
from mdm_platform.digests import digest_of
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.engines.bigquery.schemas import quoted
from mdm_platform.errors import InputError
from mdm_platform.store.buckets.google_errors import reason_of
from mdm_platform.times import now

_DATED_TYPES = ("TABLE", "SNAPSHOT")
#: BigQuery names no more of a query's tables than this.
_MOST_TABLES = 50
_CLOCK = re.compile(r"\bcurrent_(?:date|time)", re.IGNORECASE)
#: Labels the tables that hold large results.
_READING = "reading"


@dataclass(frozen=True)
class Relation:
    jobs: Jobs
    source: BigQuerySource
    work_dataset: str | None = None
    """Holds a result that is too large for BigQuery to return directly."""

    @property
    def label(self) -> str:
        return self.source.table or "the BigQuery query"

    @property
    def sql(self) -> str:
        """For a FROM clause."""
        if self.source.query:
            return f"({self.source.query.strip().rstrip(';')}\n)"
        return quoted(str(self._reference))

    @cached_property
    def table(self) -> bigquery.Table:
        return self.jobs.client.get_table(self._reference)

    @cached_property
    def schema(self) -> list[bigquery.SchemaField]:
        return list((self._dry_run.schema or []) if self.source.query else self.table.schema)

    @cached_property
    def state(self) -> str:
        """Changes when the rows may have changed. It costs nothing to ask."""
        if self.source.table and self.table.table_type in _DATED_TYPES:
            return digest_of([self.sql, None, [_described(self.table)]], 24)
        definition = self.source.query or self.table.view_query
        found = [self._visible(reference) for reference in self._dry_run.referenced_tables]
        tables = [table for table in found if table and table.table_type in _DATED_TYPES]
        views = self._views_in(definition or "", self.jobs.client.project if self.source.query else self.table.project)
        described = [*sorted(map(_described, tables)), *views]
        # BigQuery does not know when an external table, such as a sheet, was edited. An authorized view hides its
        # tables, and a query that reads the clock changes by itself.
        if not 0 < len(tables) == len(found) < _MOST_TABLES or _CLOCK.search(" ".join([definition or "", *views])):
            described.append(f"{now():%Y-%m-%d %H} {self._dry_run.total_bytes_processed}")
        return digest_of([self.sql, definition, described], 24)

    def batches(self, condition: str) -> Generator[pa.RecordBatch]:
        query = f"select * from {self.sql} where {condition}"
        try:
            rows = self.jobs.query(query)
        except (BadRequest, Forbidden) as error:
            if reason_of(error) == "responseTooLarge" and self.work_dataset:
                yield from self._through_a_table(query, self.work_dataset)
                return
            if reason_of(error) != "invalidQuery":
                raise
            self.jobs.dry_run(query)
            raise InputError(
                f"Reading {self.label} failed on its data. BigQuery's message may quote a personal value, "
                "so look it up in the project's job history."
            ) from None
        yield from rows.to_arrow_iterable()

    def _through_a_table(self, query: str, work_dataset: str) -> Generator[pa.RecordBatch]:
        location = self.table.location if self.source.table else self._dry_run.location
        dataset = Dataset.open(self.jobs, work_dataset, _READING, location, private=True)
        table = f"_mdm_result_{secrets.token_hex(8)}"
        try:
            dataset.compute(table, query, work=_READING)
            yield from dataset.jobs.rows_of(dataset.reference.table(table)).to_arrow_iterable()
        finally:
            dataset.drop([table])

    def _views_in(self, definition: str, project: str) -> list[str]:
        """The definitions of the views that a query reads, and of theirs. A dry run names only the tables beneath."""
        views: dict[str, str] = {}
        seen, waiting = set(), _tables_in(definition, project)
        while waiting:
            if (name := waiting.pop()) not in seen:
                seen.add(name)
                if (table := self._visible(name)) and table.view_query:
                    views[name] = table.view_query
                    waiting += _tables_in(table.view_query, table.project)
        return [f"{name} {query}" for name, query in sorted(views.items())]

    def _visible(self, reference: bigquery.TableReference | str) -> bigquery.Table | None:
        try:
            return self.jobs.client.get_table(reference)
        except (Forbidden, NotFound, BadRequest, ValueError):
            return None

    @property
    def _reference(self) -> bigquery.TableReference:
        assert self.source.table
        return bigquery.TableReference.from_string(self.source.table, self.jobs.client.project)

    @cached_property
    def _dry_run(self) -> bigquery.QueryJob:
        # A table can require a filter on its partitions, even in a dry run. This text fits every type of time.
        watermark = self.source.watermark
        condition = f" where {quoted(watermark)} >= '0001-01-01'" if watermark else ""
        return self.jobs.dry_run(f"select * from {self.sql}{condition}")


def _tables_in(query: str, project: str) -> list[str]:
    """As project.dataset.table. None are found in SQL that sqlglot cannot read."""
    try:
        tables = list(sqlglot.parse_one(query, dialect="bigquery").find_all(sqlglot.exp.Table))
    except SqlglotError:
        return []
    return [f"{table.catalog or project}.{table.db}.{table.name}" for table in tables if table.db and table.name]


def _described(table: bigquery.Table) -> str:
    """Streamed rows can be read long before the table counts as modified."""
    buffer = table.streaming_buffer
    streamed = (buffer.estimated_rows, buffer.oldest_entry_time) if buffer else None
    return f"{table.reference} {table.modified} {table.num_rows} {streamed}"
