"""PostgreSQL through ADBC, which moves Arrow in and out with binary COPY."""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from mdm_platform.connectors.databases.base import (
    Address,
    Changing,
    Database,
    Failure,
    StoredTable,
    Upload,
    column_list,
)
from mdm_platform.engines.duckdb import stream
from mdm_platform.engines.sql import name, text, texts
from mdm_platform.errors import InputError

_BATCH_ROWS = 100_000

#: The driver reads these faithfully. It gives others as raw bytes or in other units, so the server writes them as text.
_NATIVE = {"boolean", "smallint", "integer", "bigint", "real", "double precision", "text", "character varying", "bytea"}
_TIMES = {"date", "timestamp without time zone", "timestamp with time zone"}

_TYPES = (
    (pa.types.is_string, "text", "varchar"),
    (pa.types.is_integer, "bigint", "bigint"),
    (pa.types.is_floating, "double precision", "double"),
    (pa.types.is_boolean, "boolean", "boolean"),
    (pa.types.is_date, "date", "date"),
    (pa.types.is_timestamp, "timestamp with time zone", "timestamp"),
)

#: For one transaction only, since a pooler hands the connection on to others.
_SETTINGS = {
    "timezone": "UTC",
    "datestyle": "ISO",
    "intervalstyle": "iso_8601",
    "standard_conforming_strings": "on",
    # A statement that waits for a table's lock makes all later readers wait too.
    "lock_timeout": "60s",
}


class Postgres(Database):
    # While rows stream, Arrow raises the driver's errors as its own.
    errors = (dbapi.Error, OSError, pa.ArrowException)
    keys_per_delete = 100_000

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        url = address.url.set(drivername="postgresql", query={}).render_as_string(hide_password=False)
        options = {"application_name": "mdm", "connect_timeout": "30", "client_encoding": "UTF8", **address.url.query}
        with self.explained():
            self._connection = dbapi.connect(f"{url}?{urlencode(options, doseq=True, quote_via=quote)}")

    def close(self) -> None:
        with suppress(dbapi.Error):
            self._connection.close()

    @contextmanager
    def transaction(self, *, changing: Changing) -> Iterator[None]:
        # With row security off, a policy that would hide rows from a DELETE raises an error instead.
        settings = _SETTINGS | ({"transaction_read_only": "on"} if changing == "nothing" else {"row_security": "off"})
        try:
            self.rows(f"select {', '.join(f'set_config({texts(setting)}, true)' for setting in settings.items())}")
            yield
            if changing != "nothing":
                with self.explained(touches_rows=True):
                    self._connection.commit()
        finally:
            with suppress(dbapi.Error):
                self._connection.rollback()

    def execute(self, sql: str, *, touches_rows: bool = False) -> None:
        with self.explained(touches_rows=touches_rows), self._connection.cursor() as cursor:
            cursor.adbc_statement.set_sql_query(sql)
            cursor.adbc_statement.execute_update()

    def rows(self, sql: str, *, touches_rows: bool = False) -> Sequence[Sequence[Any]]:
        with self.explained(touches_rows=touches_rows), self._connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def failure(self, error: Any) -> Failure:
        # The lines after the first repeat the query, or give a row's values.
        first = str(error).partition("\n")[0]
        return Failure(re.sub(r"^.*?(ERROR:|FATAL:|\[libpq\])", "", first), getattr(error, "sqlstate", None))

    def columns(self, relation: str) -> list[str]:
        with self.explained(), self._connection.cursor() as cursor:
            cursor.execute(f"select * from {relation} limit 0")
            return list(cursor.fetch_arrow_table().schema.names)

    def batches(self, relation: str, condition: str) -> Generator[pa.RecordBatch]:
        columns = [name(column) for column in self.columns(relation)]
        # CASE turns a domain into the type beneath it, and the join gives one row to ask about.
        asked = ", ".join(f"pg_typeof(case when true then {column} end)::text" for column in columns)
        (types,) = self.rows(f"select {asked} from (select * from {relation} limit 0) a right join (select) b on true")
        selected = ", ".join(
            f"{_readable(column, kind)} as {column}" for column, kind in zip(columns, types, strict=True)
        )
        with self.explained(touches_rows=True), self._connection.cursor() as cursor:
            cursor.execute(f"select {selected} from {relation} where {condition}")
            reader = cursor.fetch_record_batch()
            yield pa.RecordBatch.from_pylist([], reader.schema)
            yield from reader

    def checksum(self, relation: str, condition: str) -> tuple[int, str]:
        ((count, total),) = self.rows(
            f"""select count(*), sum(hashtextextended(row(chosen.*)::text, 0))::text
            from (select * from {relation} where {condition}) as chosen""",
            touches_rows=True,
        )
        return count, str(total)

    def open_schema(self, schema: str | None) -> str:
        if not (schema := schema or self.rows("select current_schema()::text")[0][0]):
            raise InputError("The account has no schema of its own. Name one in publish.sql.schema.")
        # IF NOT EXISTS would need the right to create schemas even when it does exist.
        if not self.rows(f"select 1 from pg_namespace where nspname = {text(schema)}"):
            self.execute(f"create schema {name(schema)}")
        return schema

    def find_tables(self, schema: str | None, names: Sequence[str]) -> dict[str, StoredTable]:
        types: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        for table, comment, column, kind in self.rows(f"""
            select relname::text, obj_description(c.oid, 'pg_class'), attname::text, format_type(atttypid, atttypmod)
            from pg_class as c join pg_namespace as n on n.oid = relnamespace
            left join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
            where nspname = {text(schema or "")} and relname in ({texts(names)})"""):
            types[table, comment or ""][column] = kind
        return {table: StoredTable(comment, columns) for (table, comment), columns in types.items()}

    def type_name(self, kind: pa.DataType) -> str:
        return _types_of(kind)[0]

    def create_table(self, schema: str | None, table: str, columns: pa.Schema, comment: str) -> None:
        # IDs that compare as bytes are indexed and joined several times faster.
        listed = column_list(self, columns).replace('"entity_id" text', '"entity_id" text collate "C"')
        self.execute(f"create table {self.path(schema, table)} ({listed})")
        self.execute(f"comment on table {self.path(schema, table)} is {text(comment)}")

    def prepare_insert(self, schema: str | None, table: str, upload: Upload) -> Callable[[], None]:
        """Binary COPY takes bytes for whatever the column's type is, so each is sent in exactly that type."""
        values = (f"{_sendable(f'#{n}', c.type)} as {name(c.name)}" for n, c in enumerate(upload.columns, 1))
        query = f"select {', '.join(values)} from ({upload.query})"

        def insert() -> None:
            with upload.engine.connection.cursor() as local:
                batches = stream(local, query, _BATCH_ROWS)
                with self.explained(touches_rows=True), self._connection.cursor() as cursor:
                    cursor.adbc_ingest(table, batches, "append", db_schema_name=schema)

        return insert

    def delete_keys(self, path: str, column: str, keys: Sequence[str]) -> None:
        with self.explained(touches_rows=True), self._connection.cursor() as cursor:
            cursor.executemany(f"delete from {path} where {name(column)} = any($1)", pa.table({"keys": [keys]}))

    def tune(self, schema: str | None, table: str, key: str) -> None:
        path = self.path(schema, table)
        # It is built after the first rows, which is several times quicker. Another key can be too long for an index.
        if key == "entity_id" and not self.rows(f"select 1 from pg_index where indrelid = {text(path)}::regclass"):
            self.execute(f"create index on {path} ({key})", touches_rows=True)
        # This also replaces the sample of values in pg_stats, which an erasure must reach.
        self.execute(f"analyze {path}")


def _readable(column: str, kind: str) -> str:
    """SQL for a source's column."""
    if kind in _NATIVE:
        return column
    if kind in _TIMES:
        return f"case when isfinite({column}) then {column} end"
    if kind == "numeric":
        # As in a Parquet file: a few decimals are meant, as in a price, and more are only padding.
        unpadded = f"case when scale({column}) > 4 then trim_scale({column}) else {column} end"
        return rf"nullif(regexp_replace(({unpadded})::text, '\.0+$', ''), 'NaN')"
    if kind == "money":
        return f"{column}::numeric::text"
    if kind.endswith("[]"):
        return f"nullif(to_json({column})::text, '[]')"
    return f"nullif(concat({column}), '')"


def _types_of(kind: pa.DataType) -> tuple[str, str]:
    """The column's type, and the DuckDB type that has the same binary form."""
    if pa.types.is_list(kind) and not pa.types.is_nested(kind.value_type):
        stored, sent = _types_of(kind.value_type)
        return f"{stored}[]", f"{sent}[]"
    if pa.types.is_nested(kind):
        return "jsonb", "varchar"
    if pa.types.is_decimal(kind):
        return "numeric", f"decimal({kind.precision}, {kind.scale})"
    return next((stored, sent) for is_kind, stored, sent in _TYPES if is_kind(kind))


def _sendable(value: str, kind: pa.DataType) -> str:
    """DuckDB SQL for a published column. PostgreSQL cannot store the character 0, so that is left out."""
    stored, sent = _types_of(kind)
    if stored == "jsonb":
        # Its binary form is a version number, and then the text.
        return rf"chr(1) || regexp_replace(to_json({value})::varchar, '\\u0000|(\\.)', '\1', 'g')"
    if stored == "text[]":
        return f"list_transform({value}, lambda item: replace(item, chr(0), ''))"
    return f"replace({value}, chr(0), '')" if stored == "text" else f"{value}::{sent}"
