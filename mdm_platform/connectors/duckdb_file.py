"""Keeps the published tables in a DuckDB file for other tools.

A new file is built beside the old one and renamed over it. The old one is never opened, so its readers never block.
The default file lives beside the snapshots and holds views of them, so that it costs a run next to nothing.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from mdm_platform.config.project import Project
from mdm_platform.connectors.editions import CONTENTS, Edition
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.store import Store, files

if TYPE_CHECKING:
    from dagster_duckdb import DuckDBResource

#: In the state folder: the edition in each file that this project made, by its path in mdm.yaml.
LEDGER = "duckdb_files.json"

# The tools that read the file often have an older DuckDB.
_STORAGE_VERSION = "v1.0.0"


def duckdb_resource(project: Project) -> "DuckDBResource":
    from dagster_duckdb import DuckDBResource

    limits = project.settings.limits
    config = {"memory_limit": limits.memory, "threads": limits.threads}
    fixed = {"autoinstall_known_extensions": False, "preserve_insertion_order": False, "temp_directory": ""}
    return DuckDBResource(database=":memory:", connection_config=fixed | {k: v for k, v in config.items() if v})


def views_point_elsewhere(store: Store) -> bool:
    """Whether the default file was built while the state folder was in another place."""
    content = files.read_notes(store.root / LEDGER).get("")
    return content is not None and content.partition(" ")[2] != str(store.root)


def publish_file(resource: "DuckDBResource", store: Store, edition: Edition, path: Path, setting: str) -> bool:
    """Returns whether the file had to be written. `setting` is "" for the default. The caller holds the writer lock."""
    # Views name their files in full, so they are out of date when the state folder has moved.
    content = edition.id if setting else f"{edition.id} {store.root}"
    ledger = store.root / LEDGER
    made = files.read_notes(ledger)
    if path.exists() and made.get(setting) == content:
        return False
    if setting not in made:
        if path.exists() and setting:
            raise InputError(f"{path} was not made by this project. Remove it, or change publish.duckdb in mdm.yaml.")
        files.write_text(ledger, json.dumps(made | {setting: None}))
    partial = path.with_name(f".{path.name}.partial")
    _remove(partial)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        _build(resource, edition, partial, "table" if setting else "view")
        # DuckDB would replay the old file's log, left by a tool that wrote to it, into the new one.
        files.remove(_log_of(path))
        files.move_into_place(partial, path)
    finally:
        _remove(partial)
    files.write_text(ledger, json.dumps(made | {setting: content}))
    return True


def _build(resource: "DuckDBResource", edition: Edition, path: Path, kind: str) -> None:
    # The inner `with` closes the connection after an error, which the resource does not.
    with resource.get_connection() as connection, connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute(f"attach {text(str(path))} as master (type duckdb, storage_version '{_STORAGE_VERSION}')")
        connection.execute(f"create table master.{CONTENTS} (table_name varchar, snapshot bigint, edition varchar)")
        for table_name, table in edition.tables().items():
            connection.execute(f"create {kind} master.{name(table_name)} as {table.query}")
            row = [table_name, edition.snapshot.number, edition.id]
            connection.execute(f"insert into master.{CONTENTS} values (?, ?, ?)", row)
        connection.execute("checkpoint master; detach master")


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def _remove(path: Path) -> None:
    files.remove(_log_of(path))
    files.remove(path)
