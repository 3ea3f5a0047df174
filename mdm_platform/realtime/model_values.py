"""The model's tables, by value. They grow with the data, so a match is given only the rows for its own values."""

from collections.abc import Iterator
from hashlib import md5
from pathlib import Path

import pyarrow as pa

from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.realtime.postings import Postings, write_postings
from mdm_platform.realtime.rows import Rows, write_rows
from mdm_platform.stages.linkage.model import MODEL_TABLES


def write_model_values(engine: DuckDBEngine, folder: Path) -> None:
    for table in MODEL_TABLES:
        write_rows(engine, f"select * from {table} order by feature, value", folder / table)
        numbered = f"select value, row_number() over (order by feature, value) - 1 as _position from {table}"
        keyed = f"select ('0x' || left(md5(value), 16))::ubigint as key, _position from ({numbered})"
        write_postings(engine, keyed, folder / f"{table}_by_value")


class ModelValues:
    def __init__(self, folder: Path) -> None:
        self._tables = {table: (Rows(folder / table), Postings(folder / f"{table}_by_value")) for table in MODEL_TABLES}

    def register(self, engine: Engine, features: pa.Table) -> None:
        """Give the engine the model's tables, as far as they speak of any text in these rows."""
        texts = set(_texts([list(row.values()) for row in features.to_pylist()]))
        keys = [int(md5(value.encode(), usedforsecurity=False).hexdigest()[:16], 16) for value in texts]
        for table, (rows, postings) in self._tables.items():
            engine.register(table, rows.take(position for found in postings.find(keys) for position in found.tolist()))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
