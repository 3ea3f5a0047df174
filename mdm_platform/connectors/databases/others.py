"""Any database that SQLAlchemy has a dialect for. Its drivers deal in Python rows, so this is the slow way."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, ClassVar

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects import mssql, mysql
from sqlalchemy.types import TypeEngine

from mdm_platform.config.extras import needing_extra
from mdm_platform.connectors.databases.base import (
    Address,
    Changing,
    Database,
    Failure,
    StoredTable,
    Upload,
    column_list,
)
from mdm_platform.connectors.files.typed import column_as_text
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.duckdb import stream
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError
from mdm_platform.times import iso_time

_BATCH_ROWS = 20_000
_ARROW_KNOWS = (str, int, float, bool, Decimal, date, datetime, time, bytes, list, dict)

_TEXT = sa.UnicodeText().with_variant(mysql.LONGTEXT(), "mysql", "mariadb").with_variant(mssql.NVARCHAR(), "mssql")
_TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb").with_variant(mssql.DATETIME2(), "mssql")  # type: ignore[no-untyped-call]
#: Arrow's types, each with the type that is created for it and those that the catalogue may report for that one.
_TYPES: Sequence[tuple[Callable[[pa.DataType], bool], TypeEngine[Any], tuple[type, ...]]] = (
    (pa.types.is_boolean, sa.Boolean(), (sa.Boolean, mysql.TINYINT, sa.SmallInteger)),
    (pa.types.is_integer, sa.BigInteger(), (sa.Integer,)),
    (pa.types.is_floating, sa.Double(), (sa.Float,)),
    (pa.types.is_decimal, sa.Numeric(38, 9), (sa.Numeric,)),
    (pa.types.is_timestamp, _TIME, (sa.DateTime,)),
    (pa.types.is_date, sa.Date(), (sa.Date,)),
    # Lists and structs are written as JSON.
    (lambda _: True, _TEXT, (sa.String,)),
)


class OtherDatabase(Database):
    errors = (sa.exc.SQLAlchemyError,)
    session: ClassVar[Sequence[str]] = ()
    """Run on connecting."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        with self.explained():
            self._connection = self._engine(address.url).connect()
        self._dialect = self._connection.dialect
        self.longest_name = min(self._dialect.max_identifier_length, 63)
        with self.transaction(changing="nothing"):
            for statement in self.session:
                self.execute(statement)

    def close(self) -> None:
        with suppress(sa.exc.SQLAlchemyError):
            self._connection.close()

    @contextmanager
    def transaction(self, *, changing: Changing) -> Iterator[None]:
        try:
            yield
            if changing != "nothing":
                with self.explained(touches_rows=True):
                    self._connection.commit()
        finally:
            with suppress(sa.exc.SQLAlchemyError):
                self._connection.rollback()

    def execute(self, sql: str, *, touches_rows: bool = False) -> None:
        with self.explained(touches_rows=touches_rows):
            self._send(sql)

    def rows(self, sql: str, *, touches_rows: bool = False) -> Sequence[Sequence[Any]]:
        with self.explained(touches_rows=touches_rows):
            return self._send(sql).all()

    def failure(self, error: Any) -> Failure:
        # SQLAlchemy's own text adds the statement and its parameters.
        cause = getattr(error, "orig", None) or error
        code, message = cause.args if len(cause.args) == 2 else (None, cause.args[0] if cause.args else "")
        message = message.decode(errors="replace") if isinstance(message, bytes) else str(message)
        return Failure(message, getattr(cause, "sqlstate", None) or (code if isinstance(code, str) else None), code)

    def quote(self, name: str) -> str:
        quoted = self._dialect.identifier_preparer.quote(name)
        # It doubles a % for the driver's placeholders, and our statements have none.
        return quoted.replace("%%", "%") if quoted.count("%") > name.count("%") else quoted

    def columns(self, relation: str) -> list[str]:
        with self.explained(), self._send(f"select * from {relation} where 1 = 0") as result:
            return list(result.keys())

    def batches(self, relation: str, condition: str) -> Generator[pa.RecordBatch]:
        query = f"select {self._selection(relation)} from {relation} where {condition}"
        with self.explained(touches_rows=True), self._send(query, yield_per=_BATCH_ROWS) as result:
            names = list(result.keys())
            yield pa.record_batch([pa.array([], pa.string())] * len(names), names)
            for rows in result.partitions(_BATCH_ROWS):
                yield pa.record_batch([_as_text(values) for values in zip(*rows, strict=True)], names)

    def checksum(self, relation: str, condition: str) -> tuple[int, str]:
        """Standard SQL has no digest, so the rows are fetched."""
        count = total = 0
        with DuckDBEngine() as engine:
            for batch in self.batches(relation, condition):
                engine.register("batch", pa.table(batch).rename_columns([f"c{n}" for n in range(batch.num_columns)]))
                total += int(engine.scalar("select sum(md5_number_lower(to_json(batch)))::varchar from batch") or 0)
                count += len(batch)
        return count, str(total)

    def time_literal(self, moment: datetime) -> str:
        whole = sa.literal(moment.replace(microsecond=0))
        written = str(whole.compile(dialect=self._dialect, compile_kwargs={"literal_binds": True}))
        # Without the T, SQL Server takes the order of day and month from the account's language.
        return written.replace(" ", "T") if self._dialect.name == "mssql" else written

    def open_schema(self, schema: str | None) -> str | None:
        with self.explained():
            if schema and not sa.inspect(self._connection).has_schema(schema):
                self._create_schema(schema)
        return schema

    def find_tables(self, schema: str | None, names: Sequence[str]) -> dict[str, StoredTable]:
        with self.explained():
            catalogue = sa.inspect(self._connection)
            return {
                table: StoredTable(
                    self._comment(catalogue, schema, table),
                    {
                        column["name"]: self._stored_type(column["type"])
                        for column in catalogue.get_columns(table, schema)
                    },
                )
                for table in names
                if catalogue.has_table(table, schema)
            }

    def type_name(self, kind: pa.DataType) -> str:
        return _type_of(kind).compile(self._dialect)

    def create_table(self, schema: str | None, table: str, columns: pa.Schema, comment: str) -> None:
        # Where tables have no comments, a constraint that always holds carries it.
        marks = [] if self._dialect.supports_comments else [sa.CheckConstraint(f"{text(comment)} <> ''")]
        with self.explained():
            self._table(schema, table, columns, *marks, comment=comment).create(self._connection)

    def prepare_insert(self, schema: str | None, table: str, upload: Upload) -> Callable[[], None]:
        values = (
            f"to_json(#{n})::varchar" if pa.types.is_nested(c.type) else f"#{n}"
            for n, c in enumerate(upload.columns, 1)
        )
        query = f"select {', '.join(values)} from ({upload.query})"
        statement = self._table(schema, table, upload.columns).insert()

        def insert() -> None:
            with upload.engine.connection.cursor() as local, self.explained(touches_rows=True):
                for batch in filter(len, stream(local, query, _BATCH_ROWS)):
                    self._connection.execute(statement, batch.rename_columns(upload.columns.names).to_pylist())

        return insert

    def delete_keys(self, path: str, column: str, keys: Sequence[str]) -> None:
        statement = sa.text(f"delete from {path} where {self.quote(column)} in ".replace(":", r"\:") + ":keys")
        with self.explained(touches_rows=True):
            self._connection.execute(statement.bindparams(sa.bindparam("keys", list(keys), expanding=True)))

    def rename_column(self, path: str, old: str, new: str) -> None:
        if self._dialect.name == "mssql":
            self.execute(f"exec sp_rename N{text(f'{path}.{self.quote(old)}')}, N{text(new)}, 'COLUMN'")
        else:
            super().rename_column(path, old, new)

    def rename_table(self, schema: str | None, old: str, new: str, comment: str) -> None:
        if self._dialect.name == "mssql":
            self.execute(f"exec sp_rename N{text(self.path(schema, old))}, N{text(new)}")
        else:
            super().rename_table(schema, old, new, comment)

    def _engine(self, url: sa.URL) -> sa.Engine:
        try:
            return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
        except (ImportError, sa.exc.NoSuchModuleError):
            raise InputError(
                f"No driver is installed for {url.drivername}, which {self.address.variable} asks for. "
                "Install its SQLAlchemy driver beside mdm, or name another, as in mssql+pymssql."
            ) from None

    def _send(self, sql: str, **options: Any) -> sa.CursorResult[Any]:
        """As it is written: a % or a colon in a user's query is no placeholder."""
        return self._connection.exec_driver_sql(sql, execution_options={"no_parameters": True, **options})

    def _selection(self, relation: str) -> str:
        return "*"

    def _create_schema(self, schema: str) -> None:
        self.execute(f"create schema {self.quote(schema)}")

    def _table(self, schema: str | None, table: str, columns: pa.Schema, *more: Any, **options: Any) -> sa.Table:
        typed = [sa.Column(column.name, _type_of(column.type)) for column in columns]
        return sa.Table(table, sa.MetaData(), *typed, *more, schema=schema, **options)

    def _comment(self, catalogue: sa.Inspector, schema: str | None, table: str) -> str:
        if table in catalogue.get_view_names(schema):
            return ""
        if self._dialect.supports_comments:
            return catalogue.get_table_comment(table, schema)["text"] or ""
        return " ".join(check["sqltext"] for check in catalogue.get_check_constraints(table, schema))

    def _stored_type(self, reported: TypeEngine[Any]) -> str:
        created = next((created for _, created, kinds in _TYPES if isinstance(reported, kinds)), None)
        return created.compile(self._dialect) if created else ""


class MySql(OtherDatabase):
    """MySQL and MariaDB."""

    # The server hangs up on a client that is slow to take the next rows.
    session = ("set time_zone = '+00:00', net_write_timeout = 3600, lock_wait_timeout = 60",)

    def checksum(self, relation: str, condition: str) -> tuple[int, str]:
        cells = ", ".join(f"coalesce(hex(cast({self.quote(c)} as binary)), '-')" for c in self.columns(relation))
        digest = f"cast(conv(left(sha2(concat_ws(',', {cells}), 256), 15), 16, 10) as unsigned)"
        query = f"select count(*), sum({digest}) from {relation} where {condition}"
        ((count, total),) = self.rows(query, touches_rows=True)
        return count, str(total)

    def as_time(self, value: object) -> datetime | None:
        return datetime.min if str(value).startswith("0000-00-00") else super().as_time(value)

    def open_schema(self, schema: str | None) -> str | None:
        if not schema and not self.address.url.database:
            raise InputError(f"Name a database at the end of {self.address.variable}, or in publish.sql.schema.")
        return super().open_schema(schema)

    def create_table(self, schema: str | None, table: str, columns: pa.Schema, comment: str) -> None:
        """InnoDB has transactions, and the binary collation tells keys apart that differ only in case."""
        keys = [column for column in columns if column.name in (columns[0].name, "entity_id", "source_id")]
        indexes = "".join(f", index ({self.quote(key.name)}(64))" for key in keys if pa.types.is_string(key.type))
        self.execute(f"""
            create table {self.path(schema, table)} ({column_list(self, columns)}{indexes})
            engine InnoDB, character set utf8mb4, collate utf8mb4_bin, comment {text(comment)}""")

    def rename_table(self, schema: str | None, old: str, new: str, comment: str) -> None:
        self.execute(f"rename table {self.path(schema, old)} to {self.path(schema, new)}")

    def _engine(self, url: sa.URL) -> sa.Engine:
        if "+" in url.drivername and not url.drivername.endswith("+pymysql"):
            return super()._engine(url)
        with needing_extra("mysql", "MySQL"):
            return sa.create_engine(url.set(drivername="mysql+pymysql"), poolclass=sa.NullPool, hide_parameters=True)

    def _selection(self, relation: str) -> str:
        """A BIT would arrive as a byte, and a date of zeros stands for none."""
        with self.explained(), self._send(f"select * from {relation} where 1 = 0") as result:
            described = [(self.quote(column), code) for column, code, *_ in result.cursor.description]
        return ", ".join(f"{_MYSQL_READERS.get(code, '{0}').format(column)} as {column}" for column, code in described)


#: By the protocol's codes for BIT, and for TIMESTAMP, DATE and DATETIME.
_MYSQL_READERS: dict[object, str] = {16: "{0} + 0", **dict.fromkeys((7, 10, 12), "if(year({0}) > 0, {0}, null)")}


class Sqlite(OtherDatabase):
    """SQLite keeps times as text, in several forms."""

    # Otherwise an erased row stays in the file's free pages.
    session = ("pragma secure_delete = on",)

    def time_column(self, name: str) -> str:
        return f"datetime({self.quote(name)})"

    def time_literal(self, moment: datetime) -> str:
        return Database.time_literal(self, moment)

    def as_time(self, value: object) -> datetime | None:
        return iso_time(str(value))

    def _create_schema(self, schema: str) -> None:
        raise InputError("SQLite has no schemas. Remove publish.sql.schema from mdm.yaml.")


def _type_of(kind: pa.DataType) -> TypeEngine[Any]:
    return next(created for is_kind, created, _ in _TYPES if is_kind(kind))


def _as_text(values: Sequence[Any]) -> pa.Array:
    """A value has the same text whatever else its batch holds, though SQLite lets a column mix types."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and kinds.issubset(_ARROW_KNOWS):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return column_as_text(pa.array(values))
    if len(values) == 1:
        return pa.array([str(values[0])], pa.string())
    return pa.concat_arrays([_as_text([value]) for value in values])
