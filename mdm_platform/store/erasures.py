"""The log of erasures, and the keyed hashes by which erased rows are known when a source sends them again."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from mdm_platform.engines.sql import text
from mdm_platform.store import schema
from mdm_platform.times import now

_ROWS, _MARKS = schema.erasures, schema.erasure_marks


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
    """The keys of the feeds that had loads at the time."""


@dataclass(frozen=True)
class Mark:
    source: str
    fields: tuple[str, ...]
    """For a key, the columns that it was made of. For a mark without a kind, the keys of the fields."""
    digest: str
    kind: Literal["key", "row", "values"] | None = None
    """What was hashed. Format 1 has none: it hashed the values of `fields` in their order, or else the key."""
    erasure_id: int | None = field(default=None, compare=False)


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

    def marks(self) -> list[Mark]:
        with self._database.connect() as connection:
            rows = connection.execute(sa.select(_MARKS).order_by(_MARKS.c.id))
            return [Mark(row.source, tuple(row.fields), row.digest, row.kind, row.erasure_id) for row in rows]

    def begin(
        self,
        entity: str,
        record_count: int,
        who: str,
        work: dict[str, Any],
        marks: Collection[Mark],
        *,
        entity_id: str | None = None,
        erased_at: datetime | None = None,
    ) -> None:
        row = {"entity": entity, "record_count": record_count, "who": who, "work": work, "entity_id": entity_id}
        loaded = sa.select(sa.type_coerce(schema.loads.c.name, sa.Text)).distinct()
        with self._database.begin() as connection:
            insert = _ROWS.insert().values(
                **row, erased_at=erased_at or now(), feeds=sorted(connection.scalars(loaded))
            )
            erasure_id = connection.scalar(insert.returning(_ROWS.c.id))
            if marks:
                connection.execute(_MARKS.insert(), [asdict(mark) | {"erasure_id": erasure_id} for mark in marks])

    def finish(self, erasure_id: int) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.update().where(_ROWS.c.id == erasure_id).values(work=None))

    def digest_of_key(self, key: str) -> str:
        """Takes and gives SQL, as the next two do."""
        return f"sha256({text(self._key)} || sha256({text(self._key)} || {key}))"

    def digest_of_row(self) -> str:
        return self.digest_of_key("'row ' || _digest::varchar")

    def digest_of_values(self, values: Sequence[str], *, in_order: bool = False) -> str:
        """Null if any value is. Unless `in_order`, the fields' order and names make no difference."""
        listed = f"[{', '.join(map(comparable, values))}]"
        listed = listed if in_order else f"list_sort({listed})"
        return self.digest_of_key(f"list_reduce({listed}, lambda joined, value: joined || '|' || value)")


def comparable(value: str) -> str:
    """SQL for a value without its case, spacing and punctuation, and null if nothing else is left."""
    return rf"nullif(regexp_replace(lower({value}), '[^\p{{L}}\p{{N}}]', '', 'g'), '')"
