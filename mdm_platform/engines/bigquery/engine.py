"""Runs the stages' SQL inside BigQuery, and resumes where an interrupted run stopped.

A table is named after a hash of its query, which names the tables that it reads. So a table that exists holds
exactly what computing it again would give, and the step is skipped.
"""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.cloud.bigquery import SchemaField

from mdm_platform.digests import digest_of
from mdm_platform.engines.base import BatchFunction, Engine, GroupFunction
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.dialect import to_googlesql
from mdm_platform.engines.bigquery.schemas import quoted, schema_of
from mdm_platform.engines.duckdb import DuckDBEngine

logger = logging.getLogger(__name__)

#: BigQuery sorts a window on one machine, so rows are numbered in ranges of about this many.
RANGE_ROWS = 1_000_000

_SQL_ONLY = "This engine runs SQL alone, so that records never leave the warehouse."


class BigQueryEngine(Engine):
    def __init__(self, dataset: Dataset, scratch: Path, *, work: str, inputs: str) -> None:
        """`work` labels the tables. `inputs` must change whenever a table that others own has changed."""
        self._dataset, self._scratch, self._work, self._inputs = dataset, scratch, work, inputs
        self._finished = dataset.work_tables(work)
        self._stored: dict[str, str] = {}
        self.computed = self.resumed = 0

    def create(self, table: str, sql: str) -> None:
        self.create_native(table, self._translated(sql))

    def create_native(self, table: str, sql: str) -> None:
        """`create` for a query in GoogleSQL."""
        stored = self._name(table, sql)
        if stored in self._finished:
            logger.info("Kept %s from an earlier attempt", table)
            self.resumed += 1
        else:
            self._dataset.compute(stored, sql, work=self._work)
            self._finished.add(stored)
            self.computed += 1
        self._stored[table] = stored

    def view(self, table: str, sql: str) -> None:
        self.create(table, sql)

    def drop(self, *tables: str) -> None:
        """The data stays until `discard`, for a run that has to resume."""
        for table in tables:
            self._stored.pop(table, None)

    def discard(self) -> None:
        """Remove every table of this work, those of earlier attempts too."""
        self._dataset.drop(self._dataset.work_tables(self._work))
        self._finished.clear()

    def register(self, table: str, data: pa.Table) -> None:
        file = self._scratch / f"{table}.parquet"
        pq.write_table(data, file)
        self._upload(table, file)

    def read(self, table: str, *folders: Path) -> None:
        with DuckDBEngine(self._scratch) as local:
            local.read(table, *folders)
            local.write_for_others(f"select * from {table}", self._scratch / table)
        self._upload(table, *(self._scratch / table).iterdir())

    def arrow(self, sql: str) -> pa.Table:
        return self._dataset.jobs.query(self._translated(sql)).to_arrow(create_bqstorage_client=False)

    def number(self, table: str, sql: str, *, order_by: Sequence[str], column: str, step: int = 1) -> None:
        """The columns to order by must be text, times or whole numbers that are not negative."""
        self.create("unnumbered", sql)
        types = {field.name: field.field_type for field in self.columns("unnumbered")}
        key = " || '\\x01' || ".join(_sortable(quoted(name), types[name]) for name in order_by)
        rows = self.path("unnumbered")
        self.create_native(
            "range_starts", f"select {key} as _start from {rows} where mod(farm_fingerprint({key}), {RANGE_ROWS}) = 0"
        )
        self.create_native(
            table,
            f"""
            with starts as (select array(select _start from {self.path("range_starts")} order by _start) as _starts),
            ranged as (select _row.*, range_bucket({key}, _starts) as _range from {rows} as _row cross join starts),
            sizes as (select _range, count(*) as _size from ranged group by _range),
            offsets as (select _range, sum(_size) over (order by _range) - _size as _before from sizes)
            select (_before + row_number() over (partition by ranged._range order by {key})) * {step}
                    as {quoted(column)},
                {", ".join(f"ranged.{quoted(name)}" for name in types)}
            from ranged join offsets on offsets._range = ranged._range
            """,
        )
        self.drop("unnumbered", "range_starts")

    def has(self, *tables: str) -> bool:
        return all(table in self._stored for table in tables)

    def stored_name(self, table: str) -> str:
        """A table's name in the work dataset, by which an engine in another process can `attach` it."""
        return self._stored[table]

    def attach(self, table: str, stored_name: str) -> None:
        self._stored[table] = stored_name

    def holds(self, stored_name: str) -> bool:
        return stored_name in self._finished

    def path(self, table: str) -> str:
        return self._dataset.path(self._stored[table])

    def columns(self, table: str) -> list[SchemaField]:
        return list(self._dataset.jobs.client.get_table(self._dataset.reference.table(self._stored[table])).schema)

    def write(self, sql: str, folder: Path) -> None:
        raise NotImplementedError(_SQL_ONLY)

    def map_batches(self, table: str, sql: str, function: BatchFunction, schema: pa.Schema) -> None:
        raise NotImplementedError(_SQL_ONLY)

    def map_groups(self, table: str, sql: str, by: str, function: GroupFunction, schema: pa.Schema) -> None:
        raise NotImplementedError(_SQL_ONLY)

    def splink_api(self, *, lazy: bool = False) -> Any:
        raise NotImplementedError(_SQL_ONLY)

    def close(self) -> None:
        """The client belongs to the caller."""

    def _translated(self, sql: str) -> str:
        return to_googlesql(sql, {table: f"{self._dataset.reference}.{name}" for table, name in self._stored.items()})

    def _name(self, table: str, content: str) -> str:
        described = [self._dataset.owner, str(self._dataset.reference), self._inputs, content]
        return f"{self._work}_{table}_{digest_of(described, 24)}"

    def _upload(self, table: str, file: Path) -> None:
        """Never skipped: a table can exist before its rows do."""
        with file.open("rb") as opened:
            stored = self._name(table, hashlib.file_digest(opened, "sha256").hexdigest())
        created = self._dataset.create(stored, schema_of(pq.read_schema(file)), work=self._work)
        if pq.read_metadata(file).num_rows:
            self._dataset.jobs.load(file, created)
        self._finished.add(stored)
        self._stored[table] = stored


def _sortable(column: str, kind: str) -> str:
    return f"lpad(cast({column} as string), 19, '0')" if kind == "INTEGER" else f"cast({column} as string)"
