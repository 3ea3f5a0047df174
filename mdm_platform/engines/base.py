"""What a stage may ask of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, ClassVar, Self, TypeVar

import pyarrow as pa

T = TypeVar("T")

BatchFunction = Callable[[pa.RecordBatch], pa.RecordBatch]
GroupFunction = Callable[[pa.Table], pa.Table]

_JOINED_ROWS = 12_000_000


class Engine(ABC):
    """A private set of named tables. All SQL is written in DuckDB's dialect.

    A stored table is a folder of Parquet files, laid out as `layers` describes. Only `arrow`, `rows` and `scalar` bring
    data to Python, so their results must not grow with the data.
    """

    #: Whether `splink_api` may be asked to be `lazy`.
    can_be_lazy: ClassVar[bool] = False

    @abstractmethod
    def create(self, table: str, sql: str) -> None:
        """Compute a query now. It may read the table that it replaces."""

    @abstractmethod
    def view(self, table: str, sql: str) -> None:
        """Name a query without computing it."""

    @abstractmethod
    def drop(self, *tables: str) -> None: ...

    @abstractmethod
    def register(self, table: str, data: pa.Table) -> None:
        """Make a small Arrow table available to SQL."""

    @abstractmethod
    def read(self, table: str, *folders: Path) -> None:
        """Name the union of stored tables, with their columns matched by name."""

    @abstractmethod
    def write(self, sql: str, folder: Path) -> None:
        """Store a query's rows in a new folder."""

    @abstractmethod
    def arrow(self, sql: str) -> pa.Table: ...

    @abstractmethod
    def map_batches(self, table: str, sql: str, function: BatchFunction, schema: pa.Schema) -> None:
        """Create a table by passing a query's rows through a picklable function, which may change their number."""

    @abstractmethod
    def map_groups(self, table: str, sql: str, by: str, function: GroupFunction, schema: pa.Schema) -> None:
        """Like `map_batches`, with one call for all the rows that share an integer. Meant for few, large groups."""

    @abstractmethod
    def number(self, table: str, sql: str, *, order_by: Sequence[str], column: str, step: int = 1) -> None:
        """Create a table from a query, with a BIGINT column: each row's rank in a total order, times `step`."""

    @abstractmethod
    def splink_api(self, *, lazy: bool = False) -> Any:
        """A Splink backend that sees this engine's tables. A `lazy` one makes views where it would make tables."""

    @abstractmethod
    def close(self) -> None: ...

    def has(self, *tables: str) -> bool:
        """Whether all these are named already. An engine that cannot tell says no, and they are made again."""
        return False

    def joins_at_once(self, rows: int) -> int:
        """How many tables of about so many rows one query has room to join to."""
        return _JOINED_ROWS // max(rows, 100_000)

    def scan(self, files: Sequence[Path]) -> str:
        """SQL for the FROM clause of some of a stored table's files."""
        raise NotImplementedError

    def side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """The results of tasks that may run at the same time. None may touch a table that another makes."""
        return [task() for task in tasks]

    def native(self, expression: str) -> str:
        """An expression in this engine's own dialect, for SQL that Splink runs."""
        return expression

    def rows(self, sql: str) -> list[dict[str, Any]]:
        return list(self.arrow(sql).to_pylist())

    def scalar(self, sql: str) -> Any:
        return self.arrow(sql).column(0)[0].as_py()

    def count(self, table: str) -> int:
        return int(self.scalar(f"select count(*) from {table}"))

    def schema(self, table: str) -> pa.Schema:
        return self.arrow(f"select * from {table} limit 0").schema

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()
