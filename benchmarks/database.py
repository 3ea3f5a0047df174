"""Times `mdm run` from PostgreSQL and back, beside the same generated contacts as files.

    python -m benchmarks.database [--records 1000000] [--rounds 3]

The server is a private one on this machine, with PostgreSQL's default settings, so it shares the cores.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path
from statistics import median

import duckdb
from adbc_driver_postgresql import dbapi
from ruamel.yaml import YAML

from benchmarks.generate import SOURCES, generate
from benchmarks.postgres import private_server
from benchmarks.processes import run_module

_VARIABLE = "MDM_BENCHMARK_URL"
_CHANGE = 0.01


def configure(scratch: Path) -> None:
    """Two projects that differ only in where they read and publish."""
    files = [scratch / "data" / f"{source}.csv" for source in SOURCES]
    run_module("mdm_platform", "init", *files, "--region=US", "--project", scratch / "files")
    settings = YAML().load(scratch / "files" / "mdm.yaml")
    (entity,) = settings["entities"].values()
    for name, source in entity["sources"].items():
        del source["path"]
        source["sql"] = {"url_env": _VARIABLE, "table": name}
    settings["publish"] = {"sql": {"url_env": _VARIABLE, "schema": "master"}}
    (scratch / "database").mkdir()
    YAML().dump(settings, scratch / "database" / "mdm.yaml")


def deliver(extract: Path, scratch: Path, server: dbapi.Connection) -> None:
    """Put an extract where each project looks for it, and let the server finish writing."""
    with server.cursor() as cursor:
        for source in SOURCES:
            file = shutil.copyfile(extract / f"{source}.csv", scratch / "data" / f"{source}.csv")
            cursor.adbc_ingest(source, duckdb.read_csv(str(file), all_varchar=True).to_arrow_reader(), "replace")
        for statement in ("vacuum analyze", "checkpoint"):
            cursor.execute(statement)


def measure(records: int, rounds: int, scratch: Path, server: dbapi.Connection) -> None:
    extracts = {"First run": scratch / "first", f"After a {_CHANGE:.0%} change": scratch / "changed"}
    generate(scratch / "first", records)
    generate(scratch / "changed", records, change=_CHANGE)
    shutil.copytree(scratch / "first", scratch / "data")
    configure(scratch)
    seconds: dict[tuple[str, str], list[float]] = {}
    for _ in range(rounds):
        with server.cursor() as cursor:
            cursor.execute("drop schema if exists master cascade")
        for project in ("files", "database"):
            shutil.rmtree(scratch / project / ".mdm", ignore_errors=True)
        for work, extract in extracts.items():
            deliver(extract, scratch, server)
            for project in ("files", "database"):
                usage = run_module("mdm_platform", "run", "--project", scratch / project)
                seconds.setdefault((work, project), []).append(usage.seconds)
    with server.cursor() as cursor:
        cursor.execute("select table_name from master.mdm_contents where table_name like '%crosswalk'")
        ((crosswalk,),) = cursor.fetchall()
        cursor.execute(f"select count(*) from master.{crosswalk}")
        print(f"PostgreSQL's crosswalk holds {cursor.fetchall()[0][0]:,} records.\n")
    print("| Work | Files, seconds | PostgreSQL, seconds | Times |\n|---|---|---|---|")
    for work in extracts:
        files, database = median(seconds[work, "files"]), median(seconds[work, "database"])
        print(f"| {work} | {files:.1f} | {database:.1f} | {database / files:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, private_server(durable=True) as address:
        os.environ[_VARIABLE] = f"{address}/postgres"
        with dbapi.connect(os.environ[_VARIABLE], autocommit=True) as server:
            measure(options.records, options.rounds, Path(scratch), server)


if __name__ == "__main__":
    main()
