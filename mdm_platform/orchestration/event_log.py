"""Dagster's event log in SQLite, with its connections kept open.

Dagster connects anew, and compiles its SQL again, for each event. That is a sixth of the time of a small run.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, Self

import sqlalchemy as sa
from dagster._core.storage.event_log.sqlite.sqlite_event_log import INDEX_SHARD_NAME, SqliteEventLogStorage

_BUSY_SECONDS = 60


class ConnectedEventLog(SqliteEventLogStorage):
    """For a process that makes one run and ends. It reads and writes the same files as Dagster's own class."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Self:
        return cls(inst_data=inst_data, **config_value)

    def run_connection(self, run_id: str | None = None) -> AbstractContextManager[sa.Connection]:
        assert run_id is not None
        return self._kept_connection(run_id)

    def index_connection(self) -> AbstractContextManager[sa.Connection]:
        return self._kept_connection(INDEX_SHARD_NAME)

    def dispose(self) -> None:
        while self._databases:
            self._databases.popitem()[1].dispose()
        super().dispose()

    @cached_property
    def _databases(self) -> dict[str, sa.Engine]:
        return {}

    @contextmanager
    def _kept_connection(self, shard: str) -> Iterator[sa.Connection]:
        if shard not in self._databases:
            # Dagster creates a shard's tables when it first connects.
            with super().run_connection(shard):
                pass
            address = self.conn_string_for_shard(shard)
            self._databases[shard] = sa.create_engine(address, connect_args={"timeout": _BUSY_SECONDS})
        with self._databases[shard].begin() as connection:
            yield connection
