"""Snowflake through its own connector: results arrive as Arrow, and rows are sent as staged Parquet files."""

import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import pyarrow as pa
import snowflake.connector
import sqlalchemy as sa
from snowflake.connector.constants import FIELD_ID_TO_NAME
from snowflake.connector.errors import Error

from mdm_platform.connectors.databases.base import (
    Address,
    Changing,
    Database,
    Failure,
    StoredTable,
    Upload,
    column_list,
)
from mdm_platform.errors import InputError

_SESSION = {
    "AUTOCOMMIT": True,
    "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False,
    "CLIENT_TELEMETRY_ENABLED": False,
    "QUERY_TAG": "mdm-platform",
    "TIMEZONE": "UTC",
}
_NESTED = ("VARIANT", "OBJECT", "ARRAY", "MAP")

_TYPES = (
    (pa.types.is_string, "TEXT"),
    (pa.types.is_integer, "NUMBER(38, 0)"),
    (pa.types.is_floating, "FLOAT"),
    (pa.types.is_decimal, "NUMBER(38, 9)"),
    (pa.types.is_boolean, "BOOLEAN"),
    (pa.types.is_date, "DATE"),
    (pa.types.is_timestamp, "TIMESTAMP_NTZ"),
    (pa.types.is_list, "ARRAY"),
    (pa.types.is_struct, "OBJECT"),
)


class Snowflake(Database):
    errors = (Error,)
    longest_name = 255
    keys_per_delete = 16_000

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        # Otherwise the connector probes the clouds' metadata services, and tells Snowflake what it found.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        try:
            with self.explained():
                self._connection = snowflake.connector.connect(**connection_settings(address.url))
        except (OSError, TypeError, ValueError):
            if "private_key_file" not in address.url.query:
                raise
            raise InputError(
                f"The private key that {address.variable} names cannot be read. private_key_file must be the path "
                "of an RSA key in PEM, and private_key_file_pwd its passphrase, if it has one."
            ) from None

    def close(self) -> None:
        with suppress(Error):
            self._connection.close()

    @contextmanager
    def transaction(self, *, changing: Changing) -> Iterator[None]:
        # Snowflake commits before and after each DDL statement.
        if changing != "rows":
            yield
            return
        self.execute("begin")
        try:
            yield
            self.execute("commit")
        except BaseException:
            with suppress(Error):
                self._connection.rollback()
            raise

    def execute(self, sql: str, *, touches_rows: bool = False) -> None:
        self.rows(sql, touches_rows=touches_rows)

    def rows(self, sql: str, *, touches_rows: bool = False) -> Sequence[Sequence[Any]]:
        with self.explained(touches_rows=touches_rows), self._connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def failure(self, error: Any) -> Failure:
        query = f" in the query {error.sfqid}" if error.sfqid else ""
        return Failure(error.raw_msg or error.msg, error.sqlstate, f"{error.errno}{query}")

    def stored_name(self, name: str) -> str:
        return name.upper() if name.islower() else name

    def published_name(self, name: str) -> str:
        """In capitals, so that queries need no quotes."""
        return super().published_name(name).upper()

    def columns(self, relation: str) -> list[str]:
        return list(self._types(relation))

    def batches(self, relation: str, condition: str) -> Generator[pa.RecordBatch]:
        types = self._types(relation)
        # The cast gives JSON on one line, and a lone text without its quotes.
        selected = ", ".join(
            f"{self.quote(column)}{'::variant::varchar' if kind in _NESTED else ''} as {self.quote(column)}"
            for column, kind in types.items()
        )
        yield pa.record_batch([pa.array([], pa.string())] * len(types), list(types))
        with self.explained(touches_rows=True), self._connection.cursor() as cursor:
            cursor.execute(f"select {selected} from {relation} where {condition}")
            # In nanoseconds, the year 9999 would overflow.
            for table in cursor.fetch_arrow_batches(force_microsecond_precision=True):
                yield from table.to_batches()

    def checksum(self, relation: str, condition: str) -> tuple[int, str]:
        """While nothing changes, Snowflake answers from its result cache, and wakes no warehouse."""
        # HASH takes no places.
        cells = ", ".join(
            f"st_aswkt({self.quote(column)})" if kind in ("GEOGRAPHY", "GEOMETRY") else self.quote(column)
            for column, kind in self._types(relation).items()
        )
        query = f"select count(*), sum(hash({cells}))::varchar from {relation} where {condition}"
        ((count, total),) = self.rows(query, touches_rows=True)
        return count, str(total)

    def time_literal(self, moment: datetime) -> str:
        return f"{super().time_literal(moment)}::timestamp_ntz"

    def open_schema(self, schema: str | None) -> str:
        ((database, current),) = self.rows("select current_database(), current_schema()")
        if not database or not (schema := schema or current):
            raise InputError(
                f"{self.address.variable} must name a database that its role may use, and it or publish.sql.schema "
                "a schema: snowflake://user@account/database/schema."
            )
        if not self.rows(f"select 1 from information_schema.schemata where schema_name = {_literal(schema)}"):
            self.execute(f"create schema {self.quote(schema)}")
        self.execute(f"use schema {self.quote(schema)}")
        return schema

    def find_tables(self, schema: str | None, names: Sequence[str]) -> dict[str, StoredTable]:
        wanted = f"table_schema = {_literal(schema or '')} and table_name in ({', '.join(map(_literal, names))})"
        types: dict[str, dict[str, str]] = defaultdict(dict)
        for table, column, kind, scale in self.rows(
            f"select table_name, column_name, data_type, numeric_scale from information_schema.columns where {wanted}"
        ):
            types[table][column] = f"NUMBER(38, {scale})" if kind == "NUMBER" else kind
        comments = self.rows(f"select table_name, comment from information_schema.tables where {wanted}")
        return {table: StoredTable(comment or "", types[table]) for table, comment in comments}

    def type_name(self, kind: pa.DataType) -> str:
        return next(written for is_kind, written in _TYPES if is_kind(kind))

    def can_hold(self, stored_type: str, kind: pa.DataType) -> bool:
        return super().can_hold(stored_type, kind) or (stored_type == "VARIANT" and pa.types.is_nested(kind))

    def create_table(self, schema: str | None, table: str, columns: pa.Schema, comment: str) -> None:
        path = self.path(schema, table)
        self.execute(f"create table {path} ({column_list(self, columns)}) comment = {_literal(comment)}")

    def prepare_insert(self, schema: str | None, table: str, upload: Upload) -> Callable[[], None]:
        """Every value travels as text, so that nothing depends on how a Parquet type is read."""
        batch, columns = f"rows_{secrets.token_hex(8)}", list(enumerate(upload.columns, 1))
        texts = (f"{f'to_json(#{n})' if pa.types.is_nested(c.type) else f'#{n}'}::varchar as c{n}" for n, c in columns)
        upload.engine.write_for_others(f"select {', '.join(texts)} from ({upload.query})", upload.scratch / batch)
        (file,) = (upload.scratch / batch).iterdir()
        place = f"@{self._stage}/{batch}/"
        self.execute(f"put {_literal(f'file://{file.as_posix()}')} {place} auto_compress = false")
        file.unlink()
        values = (
            f"{f'parse_json($1:c{n}::varchar)' if pa.types.is_nested(c.type) else f'$1:c{n}::varchar'}"
            f"::{self.type_name(c.type)}"
            for n, c in columns
        )
        copy = f"""
            copy into {self.path(schema, table)} ({", ".join(map(self.quote, upload.columns.names))})
            from (select {", ".join(values)} from {place}) file_format = (type = parquet) purge = true"""
        return lambda: self.execute(copy, touches_rows=True)

    def delete_keys(self, path: str, column: str, keys: Sequence[str]) -> None:
        """Bound on the server, since the text of each query is kept for a year."""
        with self.explained(touches_rows=True), self._connection.cursor() as cursor:
            cursor.execute(f"delete from {path} where {self.quote(column)} in ({', '.join('?' * len(keys))})", keys)

    def rename_table(self, schema: str | None, old: str, new: str, comment: str) -> None:
        self.execute(f"alter table {self.path(schema, old)} rename to {self.path(schema, new)}")
        self.execute(f"comment on table {self.path(schema, new)} is {_literal(comment)}")

    @cached_property
    def _stage(self) -> str:
        """No other session can see it, and it ends with this one."""
        stage = f"MDM_UPLOADS_{secrets.token_hex(8).upper()}"
        self.execute(f"create temporary stage {stage}")
        return stage

    def _types(self, relation: str) -> dict[str, str]:
        with self.explained(), self._connection.cursor() as cursor:
            cursor.execute(f"select * from {relation} limit 0")
            return {column.name: FIELD_ID_TO_NAME[column.type_code] for column in cursor.description}


def connection_settings(url: sa.URL) -> dict[str, Any]:
    """From snowflake://user:password@account/database/schema?warehouse=…, whose options are the connector's own."""
    host, (database, _, schema) = url.host or "", (url.database or "").partition("/")
    settings: dict[str, Any] = {"user": url.username, "password": url.password, "database": database, "schema": schema}
    if url.port or ".snowflakecomputing." in host:
        settings |= {"host": host, "port": url.port, "account": host.partition(".")[0]}
    else:
        settings["account"] = host
    settings |= {option: _typed(option, str(value)) for option, value in url.query.items()}
    return {option: value for option, value in settings.items() if value not in (None, "")} | {
        "arrow_number_to_decimal": True,
        "log_imported_packages_in_telemetry": False,
        "paramstyle": "qmark",
        "session_parameters": dict(_SESSION),
    }


def _typed(option: str, value: str) -> object:
    if option.endswith(("port", "_timeout")) and value.isdecimal():
        return int(value)
    return {"true": True, "false": False}.get(value.lower(), value)


def _literal(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
