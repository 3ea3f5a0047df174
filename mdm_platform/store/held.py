"""The last run, if the gate held it. Its result is not kept: accepting it runs the same loads again."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mdm_platform.store import schema
from mdm_platform.times import now

_ROWS = schema.held_run


@dataclass(frozen=True)
class HeldRun:
    held_at: datetime
    loads: list[int]
    """Those that no snapshot has published."""
    report: dict[str, Any]
    """A `stewardship.plan.Plan`, whose examples hold personal values."""


class Held:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database

    def get(self) -> HeldRun | None:
        with self._database.connect() as connection:
            row = connection.execute(sa.select(_ROWS)).mappings().first()
        return HeldRun(**row) if row else None

    def record(self, loads: Collection[int], report: dict[str, Any]) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete())
            connection.execute(_ROWS.insert().values(held_at=now(), loads=sorted(loads), report=report))

    def redact(self, report: dict[str, Any]) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.update().values(report=report))

    def clear(self) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete())

    def abandon(self, held: HeldRun) -> None:
        """End a hold by withdrawing its loads."""
        loads = schema.loads.update().where(schema.loads.c.id.in_(held.loads), ~schema.IS_SUBMITTED)
        with self._database.begin() as connection:
            connection.execute(loads.values(withdrawn=True))
            connection.execute(_ROWS.delete())
