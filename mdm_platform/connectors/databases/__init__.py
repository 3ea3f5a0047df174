"""SQL databases and Snowflake behind one interface. A driver is imported only when a URL asks for it."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

import sqlalchemy as sa

from mdm_platform.config.database_urls import parse_url
from mdm_platform.config.extras import needing_extra
from mdm_platform.connectors.databases.base import Address, Database
from mdm_platform.errors import InputError

__all__ = ["Database", "open_database", "url_in"]


@contextmanager
def open_database(variable: str) -> Iterator[Database]:
    """The database whose SQLAlchemy URL is in an environment variable."""
    with closing(_connect(Address(variable, url_in(variable)))) as database:
        yield database


def _connect(address: Address) -> Database:
    backend = address.url.get_backend_name()
    if backend in ("postgresql", "postgres"):
        with needing_extra("postgres", "PostgreSQL"):
            from mdm_platform.connectors.databases.postgres import Postgres
        return Postgres(address)
    if backend == "snowflake":
        with needing_extra("snowflake", "Snowflake"):
            from mdm_platform.connectors.databases.snowflake import Snowflake
        return Snowflake(address)
    from mdm_platform.connectors.databases.others import MySql, OtherDatabase, Sqlite

    return {"mysql": MySql, "mariadb": MySql, "sqlite": Sqlite}.get(backend, OtherDatabase)(address)


def url_in(variable: str) -> sa.URL:
    if not (written := os.environ.get(variable, "").strip()):
        raise InputError(
            f"The environment variable {variable}, which mdm.yaml names, is not set. "
            "Set it to the database's URL, such as postgresql://user:password@host/database."
        )
    return parse_url(written, variable)
