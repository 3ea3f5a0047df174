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

    @property
    def plan_id(self) -> str:
        """Empty for a hold from format 1."""
        return str(self.report.get("id", ""))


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

    def abandon(self, loads: Collection[int]) -> None:
        """End the hold, and withdraw these loads."""
        with self._database.begin() as connection:
            connection.execute(schema.loads.update().where(schema.loads.c.id.in_(loads)).values(withdrawn=True))
            connection.execute(_ROWS.delete())
