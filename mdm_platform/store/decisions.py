"""The stewards' log. Rows are only added, and an undo is a new row; erasure alone rewrites them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mdm_platform.store import schema
from mdm_platform.store.labels import ENTITIES, KEYS, labels_in_use
from mdm_platform.store.locks import Lock
from mdm_platform.times import now

_ROWS = schema.decisions


@dataclass(frozen=True, kw_only=True)
class NewDecision:
    entity: str
    kind: str
    payload: dict[str, Any]
    who: str
    why: str = ""
    undoes: int | None = None


@dataclass(frozen=True, kw_only=True)
class LogRow(NewDecision):
    id: int
    decided_at: datetime


class Decisions:
    def __init__(self, database: sa.Engine, lock: Lock) -> None:
        self._database = database
        #: Hold this while checking new decisions against the log and appending them. Runs never take it.
        self.lock = lock

    def append(self, decisions: Sequence[NewDecision]) -> list[LogRow]:
        """Add all or none. IDs have no gaps and commit in order, so a run can pin the log by its last ID."""
        with self.lock:
            first, decided_at = self.last_id() + 1, now()
            added = [LogRow(**asdict(new), id=first + i, decided_at=decided_at) for i, new in enumerate(decisions)]
            if added:
                with self._database.begin() as connection:
                    rows = [asdict(new) | {"payload": self._with_keys(new.entity, new.payload)} for new in added]
                    connection.execute(_ROWS.insert(), rows)
        return added

    def all(self, entity: str | None = None, *, after: int = 0, up_to: int | None = None) -> list[LogRow]:
        query = sa.select(_ROWS).where(_ROWS.c.id > after).order_by(_ROWS.c.id)
        if entity is not None:
            query = query.where(_ROWS.c.entity == entity)
        if up_to is not None:
            query = query.where(_ROWS.c.id <= up_to)
        with self._database.connect() as connection:
            rows = [LogRow(**row) for row in connection.execute(query).mappings()]
        labels = labels_in_use(self._database.dialect)
        if not (renaming := KEYS.renaming_to(labels)):
            return rows
        return [
            replace(row, payload=renaming.in_payload(labels.key(ENTITIES, row.entity), row.payload)) for row in rows
        ]

    def last_id(self, entity: str | None = None) -> int:
        query = sa.select(sa.func.max(_ROWS.c.id))
        with self._database.connect() as connection:
            return connection.scalar(query.where(_ROWS.c.entity == entity) if entity else query) or 0

    def redact(self, row: LogRow, payload: dict[str, Any], why: str) -> None:
        stored = self._with_keys(row.entity, payload)
        with self._database.begin() as connection:
            connection.execute(_ROWS.update().where(_ROWS.c.id == row.id).values(payload=stored, why=why))

    def _with_keys(self, entity: str, payload: dict[str, Any]) -> Any:
        return labels_in_use(self._database.dialect).renaming_to(KEYS).in_payload(entity, payload)
