"""The default engine: a private in-memory DuckDB that spills to a scratch folder."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from mdm_platform.config.engine import Limits
from mdm_platform.engines.base import BatchFunction, Engine, GroupFunction, T
from mdm_platform.engines.layers import layers_of, scan_in_duckdb, visible_rows
from mdm_platform.engines.sql import text
from mdm_platform.prefetch import mapped_ahead

#: DuckDB copies the rows of an insert twice, unless they fill a row group.
_ROW_GROUP = 122_880
#: An interrupted run waits for the batches that are being worked on, so they are smaller.
_BATCH_ROWS = _ROW_GROUP // 4
#: The most threads that work on batches. Their memory comes on top of the engine's limit.
_MOST_BATCH_THREADS = 4
# Large dictionaries take a quarter of the time of a write, and save little space.
# Small row groups need less memory, and let every core share the reading of a small table.
_PARQUET = "format parquet, dictionary_size_limit 2048, row_group_size 32768"

#: Memory to allow for each join of a query. A million contacts run out of memory with half as much.
_JOIN_BYTES_A_ROW, _JOIN_BYTES_A_THREAD = 200, 32_000_000
#: What Python, Arrow and Great Expectations need beside the engine.
_OTHER_BYTES = 1_500_000_000


def memory_limit(connection: duckdb.DuckDBPyConnection) -> int:
    """In bytes."""
    [(limit,)] = connection.execute("select parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    return int(limit)


def safe_memory(usual: int) -> int:
    """From DuckDB's own default, 80% of the machine or container, which on a small one leaves too little."""
    whole = usual * 5 // 4
    return min(usual, max(whole - _OTHER_BYTES, whole // 4))


def stream(connection: duckdb.DuckDBPyConnection, sql: str, batch_rows: int) -> pa.RecordBatchReader:
    """A query's rows in batches. It fails with one of DuckDB's errors, even after the first batch."""
    reader = connection.sql(sql).to_arrow_reader(batch_rows)

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            yield from reader
        except OSError as error:
            # That is Arrow's type for any late failure. It would be shown and logged, and its text may quote the data.
            raise (duckdb.IOException if str(error).startswith("IO Error") else duckdb.Error)(str(error)) from None

    return pa.RecordBatchReader.from_batches(reader.schema, batches())


def _building(table: str) -> str:
    """What a table is called until it is whole, and takes the place of any other of its name."""
    return f"_building_{table}"


def _in_row_groups(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    waiting: list[pa.Table] = []
    for part in parts:
        waiting.append(part)
        if sum(map(len, waiting)) >= _ROW_GROUP:
            yield pa.concat_tables(waiting, promote_options="permissive")
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting, promote_options="permissive")


class DuckDBEngine(Engine):
    can_be_lazy = True

    def __init__(self, scratch: Path | None = None, limits: Limits | None = None) -> None:
        """Without a scratch folder nothing spills, which suits readers."""
        limits = limits or Limits()
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
            # In DuckDB 2.0.1 it fails some joins of few rows with "Can't find next power of 2".
            "disabled_optimizers": "join_filter_pushdown",
            "temp_directory": str(scratch / "spill") if scratch else "",
        }
        if limits.memory:
            config["memory_limit"] = limits.memory
        if limits.threads:
            config["threads"] = limits.threads
        if scratch:
            scratch.mkdir(parents=True, exist_ok=True)
        self._connection, self._of_task = duckdb.connect(config=config), threading.local()
        self.connection.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
        # Our files are on a disk, from which the system reads ahead anyway. Doing it twice slows every scan.
        self.connection.execute("set global disable_parquet_prefetching = true")
        self._kinds: dict[str, str] = {}
        if not limits.memory:
            self.connection.execute(f"set memory_limit = '{safe_memory(memory_limit(self.connection))}B'")

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        """A task of `side_by_side` has one of its own, until another task fails or the user interrupts."""
        if hasattr(self._of_task, "ended") and self._of_task.ended.is_set():
            raise CancelledError
        return getattr(self._of_task, "connection", self._connection)

    def joins_at_once(self, rows: int) -> int:
        return memory_limit(self.connection) // (rows * _JOIN_BYTES_A_ROW + self._threads * _JOIN_BYTES_A_THREAD)

    def remember_footers(self) -> None:
        """For many queries on files that are not replaced. A large file's footer takes longer than a small query."""
        self.connection.execute("set global parquet_metadata_cache = true")

    def create(self, table: str, sql: str) -> None:
        if table in self._kinds:
            self.connection.execute(f"create or replace table {_building(table)} as {sql}")
            self._adopt(table)
        else:
            self.connection.execute(f"create table {table} as {sql}")
            self._kinds[table] = "table"

    def view(self, table: str, sql: str) -> None:
        self.drop(table)
        self.connection.execute(f"create view {table} as {sql}")
        self._kinds[table] = "view"

    def drop(self, *tables: str) -> None:
        for table in tables:
            if table in self._kinds:
                self.connection.execute(f"drop {self._kinds.pop(table)} {table}")

    def has(self, *tables: str) -> bool:
        return all(table in self._kinds for table in tables)

    def register(self, table: str, data: pa.Table) -> None:
        self.connection.register("_arriving", data)
        self.create(table, "select * from _arriving")
        self.connection.unregister("_arriving")

    def read(self, table: str, *folders: Path) -> None:
        tables = [layers_of(folder) for folder in folders]
        selects = [f"({visible_rows(layers)})" for layers in tables if len(layers) > 1]
        if plain := [file for base, *layers in tables if not layers for file in base.rows]:
            selects.append(f"select * from {scan_in_duckdb(plain)}")
        self.view(table, " union all by name ".join(selects))

    def scan(self, files: Sequence[Path]) -> str:
        return scan_in_duckdb(files)

    def write(self, sql: str, folder: Path) -> None:
        # The newer encodings are written and read faster, above all for IDs and hashes.
        self._copy(sql, folder, "v2")

    def write_compactly(self, sql: str, folder: Path) -> None:
        """`write`, a little slower and in less space. For loads, which are kept for good and read seldom."""
        self._copy(sql, folder, "v2", "zstd")

    def write_for_others(self, sql: str, folder: Path) -> None:
        """`write`, in the encodings that every reader of Parquet knows."""
        self._copy(sql, folder, "v1")

    def arrow(self, sql: str) -> pa.Table:
        return self.connection.sql(sql).to_arrow_table()

    def map_batches(self, table: str, sql: str, function: BatchFunction, schema: pa.Schema) -> None:
        with self.connection.cursor() as reader:
            batches = stream(reader, sql, _BATCH_ROWS)
            results = mapped_ahead(function, batches, min(self._threads, _MOST_BATCH_THREADS))
            self._gather(table, map(pa.table, results), schema)

    def map_groups(self, table: str, sql: str, by: str, function: GroupFunction, schema: pa.Schema) -> None:
        self.create("_grouped", sql)
        numbers = self.arrow(f"select distinct {by} from _grouped")[by].to_pylist()

        def mapped(number: int) -> pa.Table:
            with self.connection.cursor() as reader:
                return function(reader.sql(f"select * from _grouped where {by} = {number}").to_arrow_table())

        # NumPy and Arrow let go of the interpreter while they work.
        self._gather(table, mapped_ahead(mapped, numbers, self._threads), schema)
        self.drop("_grouped")

    def side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        ended = threading.Event()

        def done(task: Callable[[], T], cursor: duckdb.DuckDBPyConnection) -> T:
            self._of_task.ended, self._of_task.connection = ended, cursor
            return task()

        # One query can use every core, so a second task is enough to fill the time that the first spends in Python.
        with ExitStack() as opened, ThreadPoolExecutor(min(self._threads, 2)) as pool:
            cursors = [opened.enter_context(self._connection.cursor()) for _ in tasks]
            try:
                results = [pool.submit(done, task, cursor) for task, cursor in zip(tasks, cursors, strict=True)]
                for result in as_completed(results):
                    result.result()
            finally:
                ended.set()
                for cursor in cursors:
                    cursor.interrupt()
        return [result.result() for result in results]

    def number(self, table: str, sql: str, *, order_by: Sequence[str], column: str, step: int = 1) -> None:
        rank = f"row_number() over (order by {', '.join(order_by)})"
        self.create(table, f"select {rank} * {step} as {column}, * from ({sql})")

    def splink_api(self, *, lazy: bool = False) -> Any:
        from splink import DuckDBAPI

        from mdm_platform.engines.splink_views import SplinkViews

        return (SplinkViews if lazy else DuckDBAPI)(connection=self.connection)

    def close(self) -> None:
        self.connection.close()

    @cached_property
    def _threads(self) -> int:
        return int(self.scalar("select current_setting('threads')"))

    def _copy(self, sql: str, folder: Path, version: str, compression: str = "snappy") -> None:
        folder.mkdir(parents=True)
        file = text(str(folder / "part-0.parquet"))
        self.connection.execute(
            f"copy ({sql}) to {file} ({_PARQUET}, parquet_version {version}, compression {compression})"
        )

    def _gather(self, table: str, parts: Iterable[pa.Table], schema: pa.Schema) -> None:
        self.connection.execute(f"drop table if exists {_building(table)}")
        self.connection.from_arrow(schema.empty_table()).create(_building(table))
        for part in _in_row_groups(parts):
            self.connection.from_arrow(part).insert_into(_building(table))
        self._adopt(table)

    def _adopt(self, table: str) -> None:
        self.drop(table)
        self.connection.execute(f"alter table {_building(table)} rename to {table}")
        self._kinds[table] = "table"
