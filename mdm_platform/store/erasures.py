"""The log of erasures, and the keyed hashes by which erased records are known when a source sends them again."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from mdm_platform.engines.sql import text, texts
from mdm_platform.store import schema
from mdm_platform.times import now

_ROWS = schema.erasures


@dataclass(frozen=True)
class Erasure:
    id: int
    entity: str
    record_count: int
    who: str
    erased_at: datetime
    work: dict[str, Any] | None
    """What must be removed, while the erasure is unfinished."""
    entity_id: str | None
    feeds: list[str] | None


@dataclass(frozen=True)
class Mark:
    source: str
    fields: tuple[str, ...]
    """Whose values were hashed. With none, it was the record's key."""
    digest: str


class Erasures:
    def __init__(self, database: sa.Engine, key: str) -> None:
        self._database = database
        self._key = key

    def all(self) -> list[Erasure]:
        with self._database.connect() as connection:
            return [Erasure(**row) for row in connection.execute(sa.select(_ROWS).order_by(_ROWS.c.id)).mappings()]

    def unfinished(self) -> list[Erasure]:
        return [erasure for erasure in self.all() if erasure.work is not None]

    def last_id(self) -> int:
        with self._database.connect() as connection:
            return connection.scalar(sa.select(sa.func.max(_ROWS.c.id))) or 0

    def last_finished(self) -> int:
        """Changes once stored files have been rewritten. Whoever keeps a copy of a snapshot must then renew it."""
        with self._database.connect() as connection:
            return connection.scalar(sa.select(sa.func.max(_ROWS.c.id)).where(_ROWS.c.work.is_(None))) or 0

    def begin(self, entity: str, record_count: int, who: str, work: dict[str, Any], marks: Collection[Mark]) -> None:
        row = {"entity": entity, "record_count": record_count, "who": who, "erased_at": now(), "work": work}
        with self._database.begin() as connection:
            connection.execute(_ROWS.insert().values(row))
            connection.execute(schema.erasure_marks.insert(), [asdict(mark) for mark in marks])

    def finish(self, erasure_id: int) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.update().where(_ROWS.c.id == erasure_id).values(work=None))

    def is_erased(self, source: str, key: str, fields: Mapping[str, str]) -> str:
        """An SQL condition, never null, for a source's rows. It takes SQL for their key and for each field's text."""
        digests: dict[tuple[str, ...], list[str]] = defaultdict(list)
        with self._database.connect() as connection:
            for mark in connection.execute(sa.select(schema.erasure_marks).filter_by(source=source)):
                digests[tuple(mark.fields)].append(mark.digest)
        conditions = [
            f"{self.digest_of_values([fields[name] for name in names]) if names else self.digest_of_key(key)}"
            f" in ({texts(marked)})"
            for names, marked in digests.items()
            if fields.keys() >= set(names)
        ]
        return f"coalesce({' or '.join(conditions)}, false)" if conditions else "false"

    def digest_of_key(self, key: str) -> str:
        return f"sha256({text(self._key)} || sha256({text(self._key)} || {key}))"

    def digest_of_values(self, values: Sequence[str]) -> str:
        return self.digest_of_key(" || '|' || ".join(comparable(value) for value in values))


def comparable(value: str) -> str:
    """SQL for a value without its case, spacing and punctuation, and null if nothing else is left."""
    return rf"nullif(regexp_replace(lower({value}), '[^\p{{L}}\p{{N}}]', '', 'g'), '')"
