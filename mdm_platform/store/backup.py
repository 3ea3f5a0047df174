"""Copies a project's state to a folder, and back. A backup's control database is SQLite, whatever the project's is."""

import shutil
import tempfile
from pathlib import Path

import sqlalchemy as sa

from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.errors import InputError
from mdm_platform.store import files, schema
from mdm_platform.store.database import ID_FILE, SQLITE_FILE, ensure_format, open_database, sqlite
from mdm_platform.store.labels import Named
from mdm_platform.store.store import Store

_FOLDERS = ("loads", "snapshots", "models")


def back_up(project: Project, store: Store, destination: Path) -> None:
    """Runs wait meanwhile. The destination appears only once it is whole."""
    destination = destination.resolve()
    if destination.exists() and (destination.is_file() or any(destination.iterdir())):
        raise InputError(f"{destination} already exists. Name a new folder for the backup.")
    if destination.is_relative_to(store.root):
        raise InputError(f"A backup cannot be inside the state folder {store.root}. Name another folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with (
        store.writer_lock(),
        tempfile.TemporaryDirectory(".partial", f"{destination.name}.", destination.parent) as work,
    ):
        store.sweep()
        built = Path(work) / "backup"
        _copy_files(store.root, built)
        shutil.copyfile(project.root / CONFIG_FILE, built / CONFIG_FILE)
        copy = sqlite(built / SQLITE_FILE)
        ensure_format(copy, built)
        with copy.begin() as connection:
            _copy_rows(store.database, connection)
        files.move_into_place(built, destination)


def require_backup(folder: Path) -> None:
    if not all((folder / name).is_file() for name in (SQLITE_FILE, ID_FILE, CONFIG_FILE)):
        raise InputError(f"{folder} is not a backup. Name a folder that `mdm backup` wrote.")


def restore(project: Project, backup: Path) -> None:
    """Fill an empty state folder and control database. Nothing that is already stored is ever replaced."""
    require_backup(backup)
    root = project.state.resolve()
    root.mkdir(parents=True, exist_ok=True)
    database = open_database(root)
    with files.lock(root / "writer.lock"), tempfile.TemporaryDirectory(".partial", dir=root) as work:
        _require_empty(root, database)
        built = Path(work) / "state"
        _copy_files(backup, built)
        # A backup by an earlier release is migrated in this copy, and stays as it was.
        shutil.copyfile(backup / SQLITE_FILE, built / SQLITE_FILE)
        saved = sqlite(built / SQLITE_FILE)
        ensure_format(saved, built)
        with database.begin() as connection:
            connection.execute(schema.state.delete())
            _copy_rows(saved, connection)
            for name in (*_FOLDERS, ID_FILE, ".gitignore"):
                files.remove(root / name)
                files.move_into_place(built / name, root / name)


def _require_empty(root: Path, database: sa.Engine) -> None:
    if files.numbered(root / "loads") or files.numbered(root / "snapshots"):
        raise InputError(f"{root} already holds state. Move it away, or restore into another project folder.")
    with database.connect() as connection:
        for table in schema.metadata.sorted_tables:
            if table is not schema.state and connection.execute(table.select().limit(1)).first():
                raise InputError("The control database is in use. Restore into an empty one.")


def _copy_files(origin: Path, destination: Path) -> None:
    copies: dict[int, str] = {}

    def copy(file: str, to: str) -> None:
        """Files that snapshots share stay shared."""
        if (first := copies.setdefault(Path(file).stat().st_ino, to)) == to:
            shutil.copyfile(file, to)
        else:
            files.link(first, to)

    for name in _FOLDERS:
        (destination / name).mkdir(parents=True)
        if (origin / name).is_dir():
            shutil.copytree(origin / name, destination / name, copy_function=copy, dirs_exist_ok=True)
    shutil.copyfile(origin / ID_FILE, destination / ID_FILE)
    files.keep_out_of_git(destination)


def _copy_rows(origin: sa.Engine, destination: sa.Connection) -> None:
    with origin.connect() as connection:
        for table in schema.metadata.sorted_tables:
            stored = _with_keys(table)
            if rows := [dict(row) for row in connection.execute(stored.select()).mappings()]:
                destination.execute(stored.insert(), rows)
                _advance_sequence(destination, table)


def _with_keys(table: sa.Table) -> sa.TableClause:
    """The table without the translation of its lasting keys."""
    columns = (sa.column(each.name, sa.Text if isinstance(each.type, Named) else each.type) for each in table.columns)
    return sa.table(table.name, *columns)


def _advance_sequence(connection: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL does not count the IDs of rows that bring their own."""
    if connection.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
