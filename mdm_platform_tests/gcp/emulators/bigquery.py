"""Starts local-bigquery with DuckDB extensions from installed packages, since it would otherwise download them."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

import duckdb
import uvicorn
from local_bigquery.settings import settings

port, folder = int(sys.argv[1]), Path(sys.argv[2])
connect = duckdb.connect

with connect() as probe:
    [(platform,)] = probe.sql("pragma platform").fetchall()
version = f"v{duckdb.__version__}"
extensions = folder / "extensions" / version / platform
extensions.mkdir(parents=True)
for extension in ("ducklake", "spatial"):
    shutil.copy(
        files(f"duckdb_extension_{extension}") / f"extensions/{version}/{extension}.duckdb_extension", extensions
    )


def connect_offline(config=None):
    offline = {"extension_directory": str(folder / "extensions"), "autoinstall_known_extensions": False, "threads": 1}
    connection = connect(config=offline)
    connection.execute("set global TimeZone = 'UTC'")
    return connection


duckdb.connect = connect_offline
settings.data_dir = folder / "data"
uvicorn.run("local_bigquery:app", host="127.0.0.1", port=port, log_level="warning")
