"""A sorted table in a memory-mapped Arrow file. Opening it reads nothing, and a lookup touches only a few pages."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.engines import DuckDBEngine

BATCH_ROWS = 100_000

_LAST_CHARACTER = chr(0x10FFFF)


def write_rows(engine: DuckDBEngine, sql: str, file: Path) -> None:
    reader = engine.connection.sql(sql).to_arrow_reader(BATCH_ROWS)
    with pa.ipc.new_file(str(file), reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)


class Rows:
    """`find` and `starting_with` need the first column to be sorted text."""

    def __init__(self, file: Path) -> None:
        self.table = pa.ipc.open_file(pa.memory_map(str(file))).read_all()
        self._batches = self.table.to_batches()
        self._ends = list(accumulate(map(len, self._batches)))
        self._keys = self.table.column(0)

    def __len__(self) -> int:
        return len(self.table)

    def find(self, key: str) -> pa.Table:
        return self._between(key, key + "\0")

    def starting_with(self, prefix: str) -> pa.Table:
        return self._between(prefix, prefix + _LAST_CHARACTER)

    def take(self, positions: Iterable[int]) -> pa.Table:
        """Arrow's own `take` would first copy all the batches into one."""
        rows = []
        for position in positions:
            number = bisect_left(self._ends, position + 1)
            batch = self._batches[number]
            rows.append(batch.slice(position - self._ends[number] + len(batch), 1))
        return pa.Table.from_batches([pa.concat_batches(rows)] if rows else [], self.table.schema)

    def numbers(self, column: str) -> NDArray[Any]:
        """A whole column, copied into memory."""
        return np.asarray(self.table[column])

    def _between(self, low: str, high: str) -> pa.Table:
        start = self._place(low, 0)
        return self.table.slice(start, self._place(high, start) - start)

    def _place(self, key: str, start: int) -> int:
        return bisect_left(self._keys, key, start, key=lambda cell: cell.as_py())
