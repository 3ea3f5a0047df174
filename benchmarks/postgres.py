"""A private PostgreSQL server on loopback, for benchmarks and tests."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_server(*, durable: bool) -> Iterator[str]:
    """Yields its URL, without a database. One that is not `durable` never waits for the disk."""
    # PostgreSQL refuses to run as root.
    user, password = "nobody" if os.geteuid() == 0 else None, secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(_programs() / program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb", "-U", "mdm", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8"
        )
        options = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync={'on' if durable else 'off'}"
        run("pg_ctl", "start", "--log=log", "--timeout=300", "-o", options)
        try:
            yield f"postgresql://mdm:{password}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    found = min(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not found:
        raise FileNotFoundError("PostgreSQL's initdb was not found. Install the server, or run `make test-postgres`.")
    return Path(found).parent
