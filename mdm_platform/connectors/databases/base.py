"""What reading and publishing need of a database. The SQL here is what most databases share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, ClassVar, Literal

import pyarrow as pa
import sqlalchemy as sa

from mdm_platform.digests import digest_of
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError, MdmError
from mdm_platform.times import naive_utc

#: Classes of SQLSTATE whose messages are about access, names, locks and resources, and quote no row.
_HARMLESS_STATES = ("08", "0A", "25", "28", "2B", "3D", "3F", "40", "42", "53", "54", "55", "57")
_SECRET = re.compile(r"pass|pwd|secret|token|key|odbc_connect", re.IGNORECASE)

#: What a transaction changes.
Changing = Literal["nothing", "tables", "rows"]


@dataclass(frozen=True)
class Address:
    variable: str
    url: sa.URL = field(repr=False)

    def hide_in(self, message: str) -> str:
        secrets = [self.url.password, *(value for key, value in self.url.query.items() if _SECRET.search(key))]
        message = re.sub(r"\w+://\S+", "[a URL]", message)
        for secret in filter(None, secrets):
            message = re.sub(rf"(?<!\w){re.escape(str(secret))}(?!\w)", "***", message)
        return message


@dataclass(frozen=True)
class Failure:
    message: str
    sqlstate: str | None
    code: object = None


@dataclass(frozen=True)
class StoredTable:
    """A table or view that a schema holds."""

    comment: str
    types: dict[str, str]
    """For each column, its type as `Database.type_name` would give it."""


@dataclass(frozen=True)
class Upload:
    """Rows on their way to a table."""

    engine: DuckDBEngine
    query: str
    columns: pa.Schema
    """Those of the query, in its order, under their names in the table."""
    scratch: Path


class Database(ABC):
    """One connection. Every call belongs inside a `transaction`."""

    errors: ClassVar[tuple[type[Exception], ...]]
    """What the driver raises."""
    longest_name: int = 63
    """In bytes."""
    keys_per_delete: ClassVar[int] = 1_000

    def __init__(self, address: Address) -> None:
        self.address = address

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def transaction(self, *, changing: Changing) -> AbstractContextManager[None]: ...

    @abstractmethod
    def execute(self, sql: str, *, touches_rows: bool = False) -> None: ...

    @abstractmethod
    def rows(self, sql: str, *, touches_rows: bool = False) -> Sequence[Sequence[Any]]: ...

    @abstractmethod
    def failure(self, error: Any) -> Failure: ...

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def path(self, *names: str | None) -> str:
        return ".".join(self.quote(name) for name in names if name)

    def stored_name(self, name: str) -> str:
        """A name that was written without quotes, as the catalogue has it."""
        return name

    @contextmanager
    def explained(self, *, touches_rows: bool = False) -> Iterator[None]:
        """Turns the driver's errors into ours, which hold no secret and no value from a row."""
        try:
            yield
        except self.errors as error:
            failure, database = self.failure(error), f"The database in {self.address.variable}"
            if touches_rows and not (failure.sqlstate or "").startswith(_HARMLESS_STATES):
                code = failure.code or failure.sqlstate or type(error).__name__
                raise MdmError(
                    f"{database} failed with the error {code}. Its message may quote a personal value, "
                    "so look it up in the database's own log."
                ) from None
            said = " ".join(self.address.hide_in(failure.message).split()).rstrip(".")
            raise InputError(
                f"{database} said: {said}. Check that variable, the names in mdm.yaml and the account's privileges."
            ) from None

    # Reading. `relation` is SQL for a FROM clause, and `condition` for a WHERE clause.

    @abstractmethod
    def columns(self, relation: str) -> list[str]: ...

    @abstractmethod
    def batches(self, relation: str, condition: str) -> Generator[pa.RecordBatch]:
        """At least one, so that a result with no rows still has its columns."""

    @abstractmethod
    def checksum(self, relation: str, condition: str) -> tuple[int, str]:
        """The number of rows, and a text that changes when they do, whatever their order."""

    def time_column(self, name: str) -> str:
        return self.quote(name)

    def time_literal(self, moment: datetime) -> str:
        return f"'{moment.isoformat(' ', 'seconds')}'"

    def as_time(self, value: object) -> datetime | None:
        """What a `time_column` gave, or None if that is no time."""
        if isinstance(value, datetime):
            return naive_utc(value)
        return datetime.combine(value, time.min) if isinstance(value, date) else None

    # Publishing. Names are given as the catalogue has them.

    @abstractmethod
    def open_schema(self, schema: str | None) -> str | None:
        """Create the schema if it is missing. Returns its name, or that of the connection's own."""

    @abstractmethod
    def find_tables(self, schema: str | None, names: Sequence[str]) -> dict[str, StoredTable]: ...

    @abstractmethod
    def type_name(self, kind: pa.DataType) -> str: ...

    @abstractmethod
    def create_table(self, schema: str | None, table: str, columns: pa.Schema, comment: str) -> None: ...

    @abstractmethod
    def prepare_insert(self, schema: str | None, table: str, upload: Upload) -> Callable[[], None]:
        """Do what can be done ahead, and return the function that inserts the rows, in a later transaction."""

    @abstractmethod
    def delete_keys(self, path: str, column: str, keys: Sequence[str]) -> None: ...

    def published_name(self, name: str) -> str:
        """The name here of one of our tables or columns. A long one ends in a digest, to stay distinct."""
        if len(name.encode()) > self.longest_name:
            name = f"{name.encode()[: self.longest_name - 9].decode(errors='ignore')}_{digest_of(name, 8)}"
        return name

    def can_hold(self, stored_type: str, kind: pa.DataType) -> bool:
        return stored_type == self.type_name(kind)

    def add_column(self, path: str, column: pa.Field) -> None:
        self.execute(f"alter table {path} add {self.quote(column.name)} {self.type_name(column.type)}")

    def rename_column(self, path: str, old: str, new: str) -> None:
        self.execute(f"alter table {path} rename column {self.quote(old)} to {self.quote(new)}")

    def rename_table(self, schema: str | None, old: str, new: str, comment: str) -> None:
        self.execute(f"alter table {self.path(schema, old)} rename to {self.quote(new)}")

    def tune(self, schema: str | None, table: str, key: str) -> None:  # noqa: B027
        """Make a table quick to query, after all its rows were replaced."""


def column_list(database: Database, columns: pa.Schema) -> str:
    """For CREATE TABLE."""
    return ", ".join(f"{database.quote(column.name)} {database.type_name(column.type)}" for column in columns)
