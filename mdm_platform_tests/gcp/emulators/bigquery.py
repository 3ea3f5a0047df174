"""Starts local-bigquery on loopback, with the repairs that it needs to run offline and to accept what BigQuery does."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path
from types import SimpleNamespace

import duckdb
import uvicorn
from local_bigquery.engine import database
from local_bigquery.jobs import merge
from local_bigquery.settings import settings
from local_bigquery.sql.rules import information_schema

folder, port = Path(sys.argv[1]), int(sys.argv[2])
connect, run_merge = duckdb.connect, merge.run


def connect_offline(config):
    """The emulator would download this extension."""
    offline = {"extension_directory": str(folder / "extensions"), "autoinstall_known_extensions": False, "threads": 1}
    connection = connect(config=offline)
    [(platform,)] = connection.sql("pragma platform").fetchall()
    version = f"v{duckdb.__version__}"
    installed = folder / "extensions" / version / platform
    installed.mkdir(parents=True)
    shutil.copy(files("duckdb_extension_spatial") / f"extensions/{version}/spatial.duckdb_extension", installed)
    connection.execute("set global TimeZone = 'UTC'")
    # Its first statement only tunes DuckLake.
    return SimpleNamespace(
        execute=lambda sql: "ducklake" in sql or connection.execute(sql),
        **{name: getattr(connection, name) for name in ("cursor", "create_function", "sql")},
    )


def attach_in_memory(connection, project):
    """In place of DuckLake, which gives the emulator time travel and makes every statement several times slower."""
    connection.execute(f"attach if not exists ':memory:' as {database.quote(project)}")


def merge_in_open_transaction(cursor, *arguments):
    """The emulator tries BEGIN to learn whether a transaction is open, and so aborts it."""

    def execute(sql, *parameters):
        if sql == "BEGIN":
            raise duckdb.TransactionException
        return cursor.execute(sql, *parameters)

    return run_merge(SimpleNamespace(execute=execute), *arguments)


def partitions(*dataset):
    """Adds a documented column that the emulator lacks. It stays null, so only row counts tell of a change."""
    columns, rows = information_schema.partitions(*dataset)
    return [*columns, "last_modified_time TIMESTAMP"], [[*row, None] for row in rows]


duckdb.connect = connect_offline
database._attach = attach_in_memory
merge.run = merge_in_open_transaction
information_schema.VIEWS["PARTITIONS"] = partitions
# DuckDB would search the whole path for it again with every parameter.
sys.modules["pandas"] = None
settings.data_dir = folder / "data"
uvicorn.run("local_bigquery:app", host="127.0.0.1", port=port, log_level="warning")
