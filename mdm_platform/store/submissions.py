"""Records that applications sent through the API. The next run makes a load of them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from mdm_platform.store import schema
from mdm_platform.times import now

_ROWS = schema.submissions


@dataclass(frozen=True)
class Submission:
    id: int
    source: str
    source_id: str
    record: dict[str, str | None]
    """By the source's column names."""
    who: str
    submitted_at: datetime
    load_id: int | None
    """The load that took it in, if one has."""


class Submissions:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database

    def add(self, source: str, source_id: str, record: dict[str, str | None], who: str) -> Submission:
        insert = _ROWS.insert().values(source=source, source_id=source_id, record=record, who=who, submitted_at=now())
        with self._database.begin() as connection:
            return Submission(**connection.execute(insert.returning(_ROWS)).mappings().one())

    def all(self) -> list[Submission]:
        return self._select(sa.true())

    def waiting(self) -> list[Submission]:
        """Those that no load has taken in."""
        return self._select(_ROWS.c.load_id.is_(None))

    def outside(self, loads: Collection[int], after: int = 0) -> list[Submission]:
        """Those that a snapshot with these loads does not hold, with IDs above `after`."""
        pinned: sa.BindParameter[list[int]] = sa.bindparam("pinned", list(loads), literal_execute=True)
        return self._select((_ROWS.c.id > after) & (_ROWS.c.load_id.is_(None) | _ROWS.c.load_id.not_in(pinned)))

    def delete(self, ids: Collection[int]) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete().where(_ROWS.c.id.in_(ids)))

    def _select(self, condition: sa.ColumnElement[bool]) -> list[Submission]:
        with self._database.connect() as connection:
            rows = connection.execute(sa.select(_ROWS).where(condition).order_by(_ROWS.c.id)).mappings()
            return [Submission(**row) for row in rows]
