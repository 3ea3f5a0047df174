"""Opens the control database, at this release's format version."""

import os
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import files

#: Covers the control database and the layout of the state folder.
FORMAT_VERSION = 2
URL_VARIABLE = "MDM_DATABASE_URL"
SQLITE_FILE = "control.db"


def open_database(state: Path) -> sa.Engine:
    url = os.environ.get(URL_VARIABLE)
    database = _postgres(url) if url else sqlite(state / SQLITE_FILE)
    try:
        ensure_format(database, state)
    except sa.exc.DatabaseError as error:
        place = f"at {URL_VARIABLE}" if url else str(state / SQLITE_FILE)
        raise MdmError(f"The control database {place} cannot be opened: {error.orig}") from None
    return database


def ensure_format(database: sa.Engine, state: Path) -> None:
    """Create or migrate the tables, and refuse those of a later release."""
    version = _format_version(database)
    if version > FORMAT_VERSION:
        raise InputError(
            f"The state in {state} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade mdm-platform. Nothing was changed."
        )
    if version < FORMAT_VERSION:
        with files.lock(state / "setup.lock"):
            _migrate(database)


def sqlite(file: Path) -> sa.Engine:
    """SQLite with its rollback journal, which unlike a write-ahead log keeps no copy of erased rows."""
    database = sa.create_engine(
        sa.URL.create("sqlite", database=str(file)),
        poolclass=sa.NullPool,
        connect_args={"timeout": 60, "isolation_level": None},
        hide_parameters=True,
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
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("postgres", "postgresql"):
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


def _migrate(database: sa.Engine) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", "mdm_platform.store:migrations")
    with database.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, str(FORMAT_VERSION))
