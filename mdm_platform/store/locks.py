"""Locks between machines that share a PostgreSQL database and no disk."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from threading import local
from typing import Any, Protocol
from zlib import crc32

import sqlalchemy as sa
from filelock import Timeout

from mdm_platform.errors import MdmError
from mdm_platform.store import files

_POLL_SECONDS = 0.1
#: With these, PostgreSQL lets go of a dead machine's lock within about a minute.
_KEEPALIVES = "set tcp_keepalives_idle = 30; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 3"


class Lock(Protocol):
    """Its holder may take it again, and it ends with its process. `acquire` raises filelock's `Timeout`."""

    def acquire(self, timeout: float | None = None, *, blocking: bool | None = None) -> AbstractContextManager[Any]: ...

    def __enter__(self) -> Any: ...

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> None: ...


class _Held(local):
    """What this thread holds, by the path of the local lock, through whichever store."""

    def __init__(self) -> None:
        self.connections: dict[Path, sa.Connection] = {}
        self.turns: dict[Path, list[ExitStack]] = {}


_held = _Held()


class SharedLock:
    """A file lock for this machine's threads and processes, and behind it an advisory lock for the other machines."""

    def __init__(self, path: Path, database: sa.Engine) -> None:
        self._path, self._database = path, database
        self._number = crc32(f"mdm {path.name}".encode())

    def acquire(self, timeout: float | None = None, *, blocking: bool | None = None) -> ExitStack:
        timeout = 0 if blocking is False else timeout
        with ExitStack() as turn:
            turn.enter_context(files.lock(self._path).acquire(timeout))
            if self._path not in _held.connections:
                turn.enter_context(self._advisory(timeout))
            return turn.pop_all()

    def __enter__(self) -> None:
        turn = self.acquire()
        _held.turns.setdefault(self._path, []).append(turn)

    def __exit__(self, *_: object) -> None:
        _held.turns[self._path].pop().close()

    def require_held(self) -> None:
        """The lock ends with its connection, and its holder is not told."""
        try:
            _held.connections[self._path].execute(sa.select(1))
        except sa.exc.SQLAlchemyError:
            raise MdmError(
                "The connection to the control database was lost, so this work was not kept. Try again."
            ) from None

    @contextmanager
    def _advisory(self, timeout: float | None) -> Iterator[None]:
        with self._database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql(_KEEPALIVES)
            started = time.monotonic()
            while not connection.scalar(sa.select(sa.func.pg_try_advisory_lock(self._number))):
                if timeout is not None and time.monotonic() - started >= timeout:
                    raise Timeout(str(self._path))
                time.sleep(_POLL_SECONDS)
            _held.connections[self._path] = connection
            try:
                yield
            finally:
                del _held.connections[self._path]
                with suppress(sa.exc.SQLAlchemyError):
                    connection.execute(sa.select(sa.func.pg_advisory_unlock(self._number)))
