"""Starts a private PostgreSQL server on loopback, and gives each test an empty database on it."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import sqlalchemy as sa


def programs():
    """Debian keeps the server's programs off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
    if not found:
        pytest.fail("PostgreSQL's initdb was not found. Install the server, or run `make test-postgres`.")
    return Path(found[0]).parent


@pytest.fixture(scope="session")
def server():
    # PostgreSQL refuses to run as root.
    user, password = "nobody" if os.geteuid() == 0 else None, secrets.token_hex(16)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([programs() / program, "-D", "data", *arguments], cwd=folder, user=user, check=True)

        run(
            "initdb", "-U", "mdm", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8"
        )
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--log=log", "--timeout=300", "-o", options)
        try:
            yield f"postgresql://mdm:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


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
