"""From 64-bit keys to the positions of the rows that have them: two memory-mapped arrays, sorted by key."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.engines import DuckDBEngine
from mdm_platform.realtime.rows import BATCH_ROWS

Positions = NDArray[np.int32]


def write_postings(engine: DuckDBEngine, sql: str, folder: Path) -> None:
    """The query gives `key` and `_position`."""
    ordered = f"select cast(key as ubigint) as key, cast(_position as integer) as position from ({sql}) order by all"
    folder.mkdir()
    with (folder / "keys").open("wb") as keys, (folder / "positions").open("wb") as positions:
        for batch in engine.connection.sql(ordered).to_arrow_reader(BATCH_ROWS):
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
