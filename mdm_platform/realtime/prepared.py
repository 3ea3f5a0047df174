"""An engine that runs the same few statements, again and again, on a handful of rows.

DuckDB takes ten times longer to plan the model's SQL than to run it on one record. Here each statement is planned
once. A table is a slot whose Arrow data can be swapped unnoticed, because any change to the catalogue would
have the statements planned again.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from queue import LifoQueue
from typing import Any

import pyarrow as pa

from mdm_platform.config.engine import Limits
from mdm_platform.engines import DuckDBEngine

_MOST_ENGINES = 4
#: For so few rows, DuckDB's own conversion to Arrow costs more than the statement.
_FEW_ROWS = 100


class _Slot:
    def __init__(self, data: pa.Table) -> None:
        self.data = data

    def __arrow_c_schema__(self) -> Any:
        return self.data.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.data.__arrow_c_stream__(requested_schema)


class PreparedEngine(DuckDBEngine):
    """Values must arrive in tables and never in the SQL, as every distinct statement is kept."""

    def __init__(self) -> None:
        super().__init__(limits=Limits(threads=1))
        # Optimized plans rely on the statistics of the rows that they were made for.
        self.connection.execute("pragma disable_optimizer")
        self._latest_rows = 0
        self._slots: dict[str, _Slot] = {}
        self._statements: dict[str, tuple[str, pa.StructType]] = {}

    def create(self, table: str, sql: str) -> None:
        self.register(table, self.arrow(sql))

    def register(self, table: str, data: pa.Table) -> None:
        self._latest_rows = len(data)
        slot = self._slots.get(table)
        if slot and slot.data.schema == data.schema:
            slot.data = data
            return
        self._slots[table] = _Slot(data)
        self.connection.register(table, self._slots[table])
        self._statements.clear()

    def table(self, table: str) -> pa.Table:
        return self._slots[table].data

    def arrow(self, sql: str) -> pa.Table:
        if sql not in self._statements:
            statement = f"statement_{len(self._statements)}"
            self.connection.execute(f"prepare {statement} as {sql}")
            self._statements[sql] = statement, pa.struct(super().arrow(f"select * from ({sql}) limit 0").schema)
        statement, row = self._statements[sql]
        if self._latest_rows > _FEW_ROWS:
            return super().arrow(f"execute {statement}")
        return pa.Table.from_struct_array(pa.array(self.connection.execute(f"execute {statement}").fetchall(), row))


class Engines:
    """Lends each thread an engine of its own. The one used last is lent first, so its statements are ready."""

    def __init__(self) -> None:
        self._idle: LifoQueue[PreparedEngine | None] = LifoQueue()
        for _ in range(min(os.cpu_count() or 1, _MOST_ENGINES)):
            self._idle.put(None)

    @contextmanager
    def borrow(self) -> Iterator[PreparedEngine]:
        engine = self._idle.get()
        try:
            engine = engine or PreparedEngine()
            yield engine
        finally:
            self._idle.put(engine)
