"""Runs the stages on Spark.

Every created table is a folder of Parquet files in scratch. That keeps plans short, outlives a lost executor,
and tells Spark each table's size, so the scratch folder must be on storage that the cluster shares.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from mdm_platform.engines.base import BatchFunction, Engine, GroupFunction
from mdm_platform.engines.layers import is_layered, layers_of, visible_rows
from mdm_platform.engines.spark import stored
from mdm_platform.engines.spark.dialect import to_spark
from mdm_platform.engines.spark.failures import explained
from mdm_platform.errors import MdmError

#: monotonically_increasing_id() counts a partition's rows in this many bits, and numbers the partition above them.
_ROW_BITS = 33


class SparkEngine(Engine):
    def __init__(self, session: SparkSession, scratch: Path) -> None:
        self.session = session
        self._scratch = scratch / f"spark-{uuid4().hex}"
        self._scratch.mkdir(parents=True)
        self._folders: dict[str, Path] = {}
        self._counts: dict[str, int] = {}
        self._names: set[str] = set()

    @explained()
    def create(self, table: str, sql: str) -> None:
        self._keep(table, self._frame(sql))

    @explained()
    def view(self, table: str, sql: str) -> None:
        # Defined in SQL, it looks its tables up each time, and so follows one that is replaced.
        self.drop(table)
        self.session.sql(f"create temporary view {table} as {to_spark(sql)}")
        self._names.add(table)

    def has(self, *tables: str) -> bool:
        return self._names.issuperset(tables)

    def drop(self, *tables: str) -> None:
        for table in self._names.intersection(tables):
            self.session.catalog.dropTempView(table)
            self._names.remove(table)
            self._counts.pop(table, None)
            if folder := self._folders.pop(table, None):
                rmtree(folder)

    @explained()
    def register(self, table: str, data: pa.Table) -> None:
        folder = self._scratch / uuid4().hex
        folder.mkdir()
        pq.write_table(data, folder / "part-0.parquet")
        self.read(table, folder)
        self._folders[table] = folder

    @explained()
    def read(self, table: str, *folders: Path) -> None:
        if any(map(is_layered, folders)):
            self.view(table, " union all ".join(visible_rows(layers_of(folder), self.scan) for folder in folders))
        else:
            self._read(table, [file for folder in folders for file in sorted(folder.glob("*.parquet"))])

    @explained()
    def scan(self, files: Sequence[Path]) -> str:
        self._read(table := f"files_{uuid4().hex}", files)
        return table

    @explained()
    def write(self, sql: str, folder: Path) -> None:
        _write(self._frame(sql), folder)

    @explained()
    def arrow(self, sql: str) -> pa.Table:
        table = self._frame(sql).toArrow()
        return table.cast(stored.portable(table.schema))

    @explained()
    def map_batches(self, table: str, sql: str, function: BatchFunction, schema: pa.Schema) -> None:
        self._keep(table, self._frame(sql).mapInArrow(partial(_each_batch, function, schema), _spark_schema(schema)))

    @explained()
    def map_groups(self, table: str, sql: str, by: str, function: GroupFunction, schema: pa.Schema) -> None:
        groups = self._frame(sql).groupBy(by)
        self._keep(table, groups.applyInArrow(lambda group: function(group).cast(schema), _spark_schema(schema)))

    @explained()
    def number(self, table: str, sql: str, *, order_by: Sequence[str], column: str, step: int = 1) -> None:
        """Sorts into ranges and counts within each. Only the ranges' sizes come to the driver."""
        ordered = self._frame(f"select * from ({sql}) order by {', '.join(order_by)}")
        self._keep(table, ordered.select(f.monotonically_increasing_id().alias(column), "*"))
        frame = self.session.table(table)
        part, place = f.shiftright(column, _ROW_BITS), f.col(column) % 2**_ROW_BITS
        sizes = {row[0]: row[1] for row in frame.groupBy(part).count().collect()}
        starts = accumulate((sizes.get(number, 0) for number in range(max(sizes, default=0))), initial=1)
        start = f.expr(f"array({', '.join(f'{start}L' for start in starts)})")[part.cast("int")]
        frame.withColumn(column, (start + place) * step).createOrReplaceTempView(table)

    def splink_api(self, *, lazy: bool = False) -> Any:
        from splink import SparkAPI

        # Splink's other ways to keep a table need a checkpoint folder, which a whole Spark application shares.
        return SparkAPI(  # type: ignore[no-untyped-call]
            spark_session=self.session, break_lineage_method="persist", register_udfs_automatically=False
        )

    def close(self) -> None:
        rmtree(self._scratch)

    def native(self, expression: str) -> str:
        return to_spark(expression)

    def count(self, table: str) -> int:
        return self._counts[table] if table in self._counts else super().count(table)

    @explained()
    def schema(self, table: str) -> pa.Schema:
        return stored.portable(to_arrow_schema(self._frame(f"select * from {table}").schema, timezone="UTC"))

    def _frame(self, sql: str) -> DataFrame:
        return self.session.sql(to_spark(sql))

    def _read(self, table: str, files: Sequence[Path]) -> None:
        frame = self.session.read.schema(_spark_schema(stored.united_schema(files)))
        self._name(table, frame.parquet(*map(stored.address, files)), stored.row_count(files))

    def _keep(self, table: str, frame: DataFrame) -> None:
        folder = self._scratch / uuid4().hex
        _write(frame, folder)
        self.read(table, folder)
        self._folders[table] = folder

    def _name(self, table: str, frame: DataFrame, rows: int) -> None:
        self.drop(table)
        # Spark leaves a table that it knows to be empty out of its plans.
        (frame if rows else frame.limit(0)).createOrReplaceTempView(table)
        self._names.add(table)
        self._counts[table] = rows


def _write(frame: DataFrame, folder: Path) -> None:
    frame.write.parquet(f"file://{folder.absolute()}")
    # Hadoop's checksums would go stale when erasure rewrites a file.
    for marker in [*folder.glob(".*.crc"), *folder.glob("_SUCCESS")]:
        marker.unlink()
    if not any(folder.glob("*.parquet")):
        raise MdmError(
            "What the executors wrote did not arrive. Every node must have the state folder at the same path."
        )


def _spark_schema(schema: pa.Schema) -> StructType:
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def _each_batch(
    function: BatchFunction, schema: pa.Schema, batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    return (function(batch).cast(schema) for batch in batches)
