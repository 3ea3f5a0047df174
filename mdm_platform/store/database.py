"""Opens the control database, at this release's format version."""

import os
import zlib
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mdm_platform.config.database_urls import parse_url
from mdm_platform.config.project import Project
from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import files, schema

#: Covers the control database and the layout of the state folder.
FORMAT_VERSION = 2
URL_VARIABLE = "MDM_DATABASE_URL"
SQLITE_FILE = "control.db"
ID_FILE = "state.id"


def open_database(state: Path, *, pooled: bool = False) -> sa.Engine:
    url = os.environ.get(URL_VARIABLE)
    database = _postgres(url) if url else sqlite(state / SQLITE_FILE, pooled=pooled)
    try:
        ensure_format(database, state)
    except sa.exc.DatabaseError as error:
        place = f"at {URL_VARIABLE}" if url else str(state / SQLITE_FILE)
        is_damaged = not url and not isinstance(error, sa.exc.OperationalError)
        remedy = f". Move {state} away, and run `mdm restore` with your last backup." if is_damaged else ""
        raise MdmError(f"The control database {place} cannot be opened: {error.orig}{remedy}") from None
    return database


def ensure_format(database: sa.Engine, state: Path) -> None:
    """Create or migrate the tables, and refuse those of a later release."""
    version = _format_version(database)
    if version > FORMAT_VERSION:
        raise InputError(
            f"The state in {state} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade mdm-platform. Nothing was changed."
        )
    if version == 0:
        with files.lock(state / "setup.lock"):
            _migrate(database, state)
    elif version < FORMAT_VERSION:
        if row := state_row(database):
            require_pair(state, row[0])
        # A run of the earlier release may still be at work.
        with files.lock(state / "writer.lock"), files.lock(state / "setup.lock"):
            _migrate(database, state)


def state_row(database: sa.Engine) -> tuple[str, str] | None:
    """The state's ID and erasure key."""
    with database.connect() as connection:
        row = connection.execute(sa.select(schema.state)).first()
    return (row.id, row.erasure_key) if row else None


def require_pair(state: Path, state_id: str) -> None:
    """With the wrong database, a sweep would take every snapshot for debris."""
    if not (state / ID_FILE).exists() or (state / ID_FILE).read_text().strip() != state_id:
        raise InputError(
            f"The control database belongs to another state folder than {state}. "
            f"Each project needs a database of its own: check {URL_VARIABLE}, or restore a backup."
        )


def peek_load_times(project: Project) -> list[datetime]:
    """The stored loads' times, without writing anything. There are none if the database cannot be read."""
    url, file = os.environ.get(URL_VARIABLE), project.state.resolve() / SQLITE_FILE
    read_only = sa.URL.create("sqlite", database=file.as_uri(), query={"mode": "ro", "uri": "true"})
    database = _postgres(url) if url else sa.create_engine(read_only)
    try:
        with database.connect() as connection:
            return list(connection.scalars(sa.select(schema.loads.c.as_of).distinct()))
    except sa.exc.DBAPIError:
        return []
    finally:
        database.dispose()


def sqlite(file: Path, *, pooled: bool = False) -> sa.Engine:
    """SQLite with its rollback journal, which unlike a write-ahead log keeps no copy of erased rows.

    Connecting takes longer than a server's small queries, so `pooled` connections are used again. That lasts only a
    second, because one would go on reading a file that a restored backup has replaced.
    """
    pool: dict[str, Any] = {"max_overflow": -1, "pool_recycle": 1} if pooled else {"poolclass": sa.NullPool}
    database = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        connect_args={"timeout": 60, "isolation_level": None},
        hide_parameters=True,
        **pool,
    )

    @sa.event.listens_for(database, "connect")
    def _overwrite_deleted_rows(connection: Any, _: Any) -> None:
        connection.execute("pragma secure_delete = on")

    # Left to itself, the driver would commit each statement of a migration separately.
    @sa.event.listens_for(database, "begin")
    def _begin(connection: sa.Connection) -> None:
        connection.exec_driver_sql("begin")

    return database


def _postgres(url: str) -> sa.Engine:
    address = parse_url(url, URL_VARIABLE)
    if address.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(f"{URL_VARIABLE} must look like postgresql://user:password@host/database.")
    try:
        return sa.create_engine(address.set(drivername="postgresql+psycopg"), pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise InputError(
            f"{URL_VARIABLE} needs a driver. Install mdm-platform[postgres] from where you installed mdm."
        ) from None


def _format_version(database: sa.Engine) -> int:
    with database.connect() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return 0
        return int(connection.scalar(sa.text("select version_num from alembic_version")) or 0)


def _migrate(database: sa.Engine, state: Path) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "mdm_platform.store:migrations")
    with database.begin() as connection:
        if database.dialect.name == "postgresql":  # Another machine may be doing the same.
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(b"mdm migration"))))
        config.attributes.update(connection=connection, state=state)
        command.upgrade(config, str(FORMAT_VERSION))
