"""The two kinds of file in an index. Both are memory-mapped: opening one reads nothing, and a lookup only a few pages.

`Rows` is a sorted table. `Postings` leads from 64-bit keys to the positions of the rows that have them.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.duckdb import stream

Positions = NDArray[np.int32]

_BATCH_ROWS = 100_000
#: With more rows than this for each batch, they are taken batch by batch and not one by one.
_FEW_ROWS = 6
_LAST_CHARACTER = chr(0x10FFFF)


def write_rows(engine: DuckDBEngine, sql: str, file: Path, batch_rows: int = _BATCH_ROWS) -> None:
    """Larger batches take more memory to write, and less time to `take` scattered rows from."""
    reader = stream(engine.connection, sql, batch_rows)
    with pa.ipc.new_file(str(file), reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)


class Rows:
    """`find` and `starting_with` need the first column to be sorted text."""

    def __init__(self, file: Path) -> None:
        self.table = pa.ipc.open_file(pa.memory_map(str(file))).read_all()
        self._batches = self.table.to_batches()
        self._ends = list(accumulate(map(len, self._batches)))
        self._starts = [0, *self._ends[:-1]]
        self._keys, self.schema = self.table.column(0), self.table.schema
        self._columns = dict(zip(self.schema.names, self.table.columns, strict=True))

    def __len__(self) -> int:
        return len(self.table)

    def find(self, key: str) -> pa.Table:
        return self._between(key, key + "\0")

    def starting_with(self, prefix: str) -> pa.Table:
        return self._between(prefix, prefix + _LAST_CHARACTER)

    def take(self, positions: Sequence[int] | Positions) -> pa.Table:
        """Arrow's own `take` would first copy all the batches into one."""
        if len(positions) <= _FEW_ROWS * len(self._batches):
            rows = []
            for position in map(int, positions):
                number = bisect_left(self._ends, position + 1)
                rows.append(self._batches[number].slice(position - self._starts[number], 1))
            return pa.Table.from_batches([pa.concat_batches(rows)] if rows else [], self.table.schema)
        distinct, places = np.unique(positions, return_inverse=True)
        groups = np.split(distinct, distinct.searchsorted(self._ends[:-1]))
        parts = zip(self._batches, self._starts, groups, strict=True)
        taken = pa.concat_batches([batch.take(group - start) for batch, start, group in parts if len(group)])
        return pa.Table.from_batches([taken.take(places)])

    def cell(self, column: str, position: int) -> Any:
        return self._columns[column][position].as_py()

    def ranks(self, keys: NDArray[Any], side: Literal["left", "right"]) -> NDArray[np.int64]:
        """Where each of many keys would be inserted, as NumPy's `searchsorted` says."""
        ranks = np.zeros(len(keys), np.int64)
        for batch in self._batches:
            ranks += np.asarray(batch.column(0)).searchsorted(keys, side)
        return ranks

    def numbers(self, column: str) -> NDArray[Any]:
        """A whole column, copied into memory."""
        return np.asarray(self.table[column])

    def _between(self, low: str, high: str) -> pa.Table:
        start = self._place(low, 0)
        return self.table.slice(start, self._place(high, start) - start)

    def _place(self, key: str, start: int) -> int:
        return bisect_left(self._keys, key, start, key=lambda cell: cell.as_py())


def write_postings(engine: DuckDBEngine, sql: str, folder: Path) -> None:
    """The query gives `key` and `_position`."""
    ordered = f"select cast(key as ubigint) as key, cast(_position as integer) as position from ({sql}) order by all"
    folder.mkdir()
    with (folder / "keys").open("wb") as keys, (folder / "positions").open("wb") as positions:
        for batch in stream(engine.connection, ordered, _BATCH_ROWS):
            batch["key"].to_numpy().tofile(keys)
            batch["position"].to_numpy().tofile(positions)


class Postings:
    def __init__(self, folder: Path) -> None:
        self._keys = np.frombuffer(pa.memory_map(str(folder / "keys")).read_buffer(), np.uint64)
        self._positions = np.frombuffer(pa.memory_map(str(folder / "positions")).read_buffer(), np.int32)

    def find(self, keys: Sequence[int]) -> list[Positions]:
        """For each key, its positions in rising order."""
        wanted = np.array(keys, np.uint64)
        starts, stops = self._keys.searchsorted(wanted, "left"), self._keys.searchsorted(wanted, "right")
        return [self._positions[start:stop] for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]
