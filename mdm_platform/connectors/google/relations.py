"""A source's table or query in BigQuery: what it looks like, whether it has changed, and its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from google.api_core.exceptions import BadRequest
from google.cloud import bigquery

from mdm_platform.config.cloud import BigQuerySource
from mdm_platform.connectors.google.access import reason_of
from mdm_platform.digests import digest_of
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.engines.bigquery.schemas import quoted
from mdm_platform.errors import InputError
from mdm_platform.times import now

_DATED_TYPES = ("TABLE", "SNAPSHOT")
#: BigQuery names no more of a query's tables than this.
_MOST_TABLES = 50


@dataclass(frozen=True)
class Relation:
    jobs: Jobs
    source: BigQuerySource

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
            tables = [self.table]
        else:
            tables = [self.jobs.client.get_table(reference) for reference in self._dry_run.referenced_tables]
        described = sorted(_described(table) for table in tables)
        # BigQuery does not know when an external table, such as a sheet, was edited.
        if not 0 < len(tables) < _MOST_TABLES or any(table.table_type not in _DATED_TYPES for table in tables):
            described.append(f"{now():%Y-%m-%d %H}")
        definition = self.source.query or self.table.view_query
        return digest_of([self.sql, definition, described], 24)

    def batches(self, condition: str) -> Iterator[pa.RecordBatch]:
        try:
            rows = self.jobs.query(f"select * from {self.sql} where {condition}")
        except BadRequest as error:
            if reason_of(error) != "invalidQuery":
                raise
            self.jobs.dry_run(f"select * from {self.sql} where {condition}")
            raise InputError(
                f"Reading {self.label} failed on its data. BigQuery's message may quote a personal value, "
                "so look it up in the project's job history."
            ) from None
        yield from rows.to_arrow_iterable()

    @property
    def _reference(self) -> bigquery.TableReference:
        assert self.source.table
        return bigquery.TableReference.from_string(self.source.table, self.jobs.client.project)

    @cached_property
    def _dry_run(self) -> bigquery.QueryJob:
        return self.jobs.dry_run(f"select * from {self.sql}")


def _described(table: bigquery.Table) -> str:
    """Streamed rows can be read long before the table counts as modified."""
    buffer = table.streaming_buffer
    streamed = (buffer.estimated_rows, buffer.oldest_entry_time) if buffer else None
    return f"{table.reference} {table.modified} {table.num_rows} {streamed}"
