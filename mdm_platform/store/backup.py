"""Copies a project's state to a folder, and back. A backup's control database is SQLite, whatever the project's is."""

import errno
import json
import shutil
from pathlib import Path

import sqlalchemy as sa

from mdm_platform.config.loading import load_project
from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import checksums, files, schema, scratch
from mdm_platform.store.checksums import KINDS, Damage, sealed_folders
from mdm_platform.store.database import ID_FILE, SQLITE_FILE, ensure_format, sqlite
from mdm_platform.store.labels import Named
from mdm_platform.store.locks import SharedLock
from mdm_platform.store.mirror import RESTORING, Mirror
from mdm_platform.store.store import Store, open_mirror, open_places
from mdm_platform.store.verification import damage_to, find_damage, require_sound

#: The second says which DuckDB files the project made, and may therefore replace.
_FILES = (ID_FILE, "duckdb_files.json")
#: Holds the files that fields name in `map`, without which mdm.yaml cannot be read.
_MAPS = "maps"
#: Says where the project was.
_ORIGIN_FILE = "backup.json"
#: These are not backed up.
_PASSING = (schema.sessions, schema.review_claims, schema.bucket_folders)
#: Rows in these are no sign that a control database is in use.
_REPLACED = (schema.state, schema.runs, *_PASSING)


def back_up(project: Project, store: Store, destination: Path) -> None:
    """Runs wait meanwhile. The destination appears only once it is whole, and has been checked."""
    destination = destination.resolve()
    if destination.exists() and (destination.is_file() or any(destination.iterdir())):
        raise InputError(f"{destination} already exists. Name a new folder for the backup.")
    if destination.is_relative_to(store.root):
        raise InputError(f"A backup cannot be inside the state folder {store.root}. Name another folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with store.writer_lock(), store.scratch() as work:
        store.sweep()
        require_sound(find_damage(store).values())
        if _can_move(work, destination.parent):
            _write_backup(project, store, work / "backup", destination)
        else:
            with store.folder_elsewhere(destination.with_name(f".{destination.name}.partial")) as beside:
                _write_backup(project, store, beside, destination)


def _can_move(work: Path, place: Path) -> bool:
    """Two mounts of one disk have the same device. A rename tells them apart, even of a file that is not there."""
    try:
        (work / "absent").rename(place / "absent")
    except OSError as error:
        return error.errno == errno.ENOENT and work.stat().st_dev == place.stat().st_dev
    return False


def _write_backup(project: Project, store: Store, built: Path, destination: Path) -> None:
    built.mkdir()
    copy = sqlite(built / SQLITE_FILE)
    ensure_format(copy, built)
    with copy.begin() as connection:
        _copy_rows(store.database, connection)
    files.remove(built / "setup.lock")
    _copy_files(store.root, built)
    files.write_text(built / _ORIGIN_FILE, json.dumps({"project": str(project.root)}))
    for name in project.map_files:
        if (file := (project.root / name).resolve()).is_relative_to(project.root):
            _copy_new(file, built / _MAPS / file.relative_to(project.root))
    checksums.seal(built)
    shutil.copyfile(project.root / CONFIG_FILE, built / CONFIG_FILE)
    for damage in (damage for folder in sealed_folders(built) for damage in damage_to(folder)):
        raise MdmError(f"No backup was made, because the copy differs from the state: {damage} Check the disk.")
    files.move_into_place(built, destination)


def require_backup(folder: Path) -> None:
    if not all((folder / name).is_file() for name in (SQLITE_FILE, ID_FILE, CONFIG_FILE)):
        raise InputError(f"{folder} is not a backup. Name a folder that `mdm backup` wrote.")


def damage_to_backup(folder: Path) -> list[Damage]:
    """A backup of format 1 has no checksums, so its files are only opened."""
    require_backup(folder)
    if (folder / _ORIGIN_FILE).exists() or (folder / checksums.LIST_FILE).exists():
        checksums.forget()
        return list(damage_to(folder))
    unreadable = (name for name in checksums.contents(folder) if not checksums.is_readable(folder / name))
    return [Damage(folder / name, "cannot be read") for name in unreadable]


def origin_of(backup: Path) -> Path | None:
    """The project folder that a backup was made in."""
    try:
        return Path(json.loads((backup / _ORIGIN_FILE).read_bytes())["project"])
    except (FileNotFoundError, ValueError):
        return None


def restore(folder: Path, backup: Path) -> None:
    """Fill a project's empty state folder and control database. Nothing that is already there is ever replaced."""
    for damage in damage_to_backup(backup):
        raise MdmError(f"The backup is damaged: {damage} Nothing was restored. Use another backup.")
    _copy_new(backup / CONFIG_FILE, folder / CONFIG_FILE)
    for name in checksums.contents(backup / _MAPS):
        _copy_new(backup / _MAPS / name, folder / name)
    project = load_project(folder)
    root, database = open_places(project)
    mirror = open_mirror(root, database, project.settings)
    lock = SharedLock(root / "writer.lock", database) if mirror else files.lock(root / "writer.lock")
    with lock, scratch.working_folder(root / "scratch") as built:
        _require_empty(root, database, mirror)
        _copy_files(backup, built)
        # A backup by an earlier release is migrated in this copy, and stays as it was.
        shutil.copyfile(backup / SQLITE_FILE, built / SQLITE_FILE)
        saved = sqlite(built / SQLITE_FILE)
        ensure_format(saved, built)
        files.write_text(root / RESTORING, "")
        if mirror:
            mirror.claim(RESTORING)
        with database.begin() as connection:
            for table in _REPLACED:
                connection.execute(table.delete())
            _copy_rows(saved, connection)
            for kind in KINDS:
                files.remove(root / kind)
            for folder in sealed_folders(built):
                checksums.place(folder, root / folder.relative_to(built), connection)
            for name in (name for name in (*_FILES, ".gitignore") if (built / name).exists()):
                files.move_into_place(built / name, root / name)
            if mirror:
                mirror.claim((root / ID_FILE).read_text())
        files.remove(root / RESTORING)


def _require_empty(root: Path, database: sa.Engine, mirror: Mirror | None) -> None:
    """The files of a restore that was interrupted do not count."""
    with database.connect() as connection:
        lasting = (table for table in schema.metadata.sorted_tables if table not in _REPLACED)
        has_rows = any(connection.execute(table.select().limit(1)).first() for table in lasting)
    has_files = not mirror.is_empty() if mirror else bool(sealed_folders(root))
    is_interrupted = (root / RESTORING).exists() or (mirror is not None and RESTORING in mirror.owners())
    if has_files and (has_rows or not is_interrupted):
        remedy = (
            "Name an empty folder in `state`." if mirror else "Move it away, or restore into another project folder."
        )
        raise InputError(f"{mirror.uri if mirror else root} already holds state. {remedy}")
    if has_rows:
        raise InputError("The control database is in use. Restore into an empty one.")


def _copy_new(origin: Path, destination: Path) -> None:
    if not destination.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, destination)


def _copy_files(origin: Path, destination: Path) -> None:
    copies: dict[int, str] = {}

    def copy(file: str, to: str) -> None:
        """Files that snapshots share stay shared."""
        if (first := copies.setdefault(Path(file).stat().st_ino, to)) == to:
            shutil.copyfile(file, to)
        else:
            files.link(first, to)

    for name in KINDS:
        (destination / name).mkdir(parents=True)
        if (origin / name).is_dir():
            shutil.copytree(origin / name, destination / name, copy_function=copy, dirs_exist_ok=True)
    for name in (name for name in _FILES if (origin / name).exists()):
        shutil.copyfile(origin / name, destination / name)
    files.keep_out_of_git(destination)


def _copy_rows(origin: sa.Engine, destination: sa.Connection) -> None:
    with origin.connect() as connection:
        for table in (table for table in schema.metadata.sorted_tables if table not in _PASSING):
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
