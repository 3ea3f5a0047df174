"""Starts a private PostgreSQL server on loopback, and gives each test an empty database on it."""

import secrets

import pytest
import sqlalchemy as sa

from benchmarks.postgres import private_server


@pytest.fixture(scope="session")
def server():
    with private_server(durable=False) as url:
        yield url


@pytest.fixture
def new_database(server, monkeypatch):
    """Call it to point MDM_DATABASE_URL at another empty database."""

    def create():
        name = f"mdm_{secrets.token_hex(4)}"
        url = sa.make_url(f"{server}/postgres").set(drivername="postgresql+psycopg")
        with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql(f"create database {name}")
        monkeypatch.setenv("MDM_DATABASE_URL", f"{server}/{name}")

    return create


@pytest.fixture(autouse=True)
def _database(new_database):
    new_database()
