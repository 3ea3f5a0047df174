"""The samples that `mdm audit` drew, at most one for each snapshot and entity type. Their answers are decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from mdm_platform.records import Record
from mdm_platform.store import schema
from mdm_platform.times import now

_AUDITS, _PAIRS = schema.audits, schema.audit_pairs


@dataclass(frozen=True)
class Sample:
    id: int
    entity: str
    snapshot: int
    drawn_at: datetime
    design: dict[str, Any]


class SampledPair(NamedTuple):
    place: int
    """In the order of drawing, from 0. An erasure leaves gaps."""
    stratum: int
    left: Record
    right: Record


class Audits:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database

    def all(self, entity: str) -> list[Sample]:
        """That of the latest snapshot is first."""
        query = sa.select(_AUDITS).where(_AUDITS.c.entity == entity).order_by(_AUDITS.c.snapshot.desc())
        with self._database.connect() as connection:
            return [Sample(**row) for row in connection.execute(query).mappings()]

    def begin(self, entity: str, snapshot: int, design: dict[str, Any]) -> Sample:
        insert = _AUDITS.insert().values(entity=entity, snapshot=snapshot, drawn_at=now(), design=design)
        with self._database.begin() as connection:
            return Sample(**connection.execute(insert.returning(_AUDITS)).mappings().one())

    def pairs(self, sample: Sample) -> list[SampledPair]:
        query = sa.select(_PAIRS).where(_PAIRS.c.audit_id == sample.id).order_by(_PAIRS.c.place)
        with self._database.connect() as connection:
            return [
                SampledPair(
                    row.place, row.stratum, Record(row.left_source, row.left_id), Record(row.right_source, row.right_id)
                )
                for row in connection.execute(query)
            ]

    def add(self, sample: Sample, pairs: Sequence[SampledPair]) -> None:
        columns = ("audit_id", "place", "stratum", "left_source", "left_id", "right_source", "right_id")
        rows = [(sample.id, place, stratum, *left, *right) for place, stratum, left, right in pairs]
        if rows:
            with self._database.begin() as connection:
                connection.execute(_PAIRS.insert(), [dict(zip(columns, row, strict=True)) for row in rows])
