"""Keeps each decision with the person that it was about, when a source gives a key to someone else.

A key's first holder is 0. A decision about an earlier holder is read as naming a record of another name, which is
never live, so it fares like any decision about a deleted record.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from mdm_platform.records import Record, former_key
from mdm_platform.stewardship.decisions.kinds import Decision
from mdm_platform.stewardship.decisions.rulings import Entry, Pair, pair_of
from mdm_platform.store import Snapshot
from mdm_platform.tables import PAIR_KEYS, from_tuples

#: The lines of the lists that name a reused key, each with the holders that it was first applied to.
LISTED_HOLDERS = pa.schema([*PAIR_KEYS, ("left_holder", pa.int64()), ("right_holder", pa.int64())])


@dataclass(frozen=True)
class Holders:
    current: Mapping[Record, int]
    """Of the keys that have changed hands."""
    listed: Mapping[Pair, tuple[int, int]]

    @classmethod
    def published(cls, snapshot: Snapshot | None, entity_name: str) -> Self:
        folder = snapshot and snapshot.find(entity_name, "holders")
        if not snapshot or not folder:
            return cls({}, {})
        rows = pq.read_table(folder).to_pylist()
        current = {Record.of(row): row["holder"] for row in rows if row["last_load"] is None}
        return cls(current, read_listed(snapshot.find(entity_name, "listed_holders")))

    def stamp(self, decision: Decision) -> Decision:
        """A new decision as the log stores it."""
        held = [(record, holder) for record in sorted(decision.records) if (holder := self.current.get(record))]
        return decision.model_copy(update={"holders": held})

    def resolve(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            yield self._resolved(entry) if self.current or entry.decision.holders else entry

    def with_lines(self, entries: Iterable[Entry], until_now: Mapping[Record, int]) -> Self:
        """Note who the lists' lines are about. `until_now` has the outgoing holders of the keys that change hands."""
        holders = {**self.current, **until_now}
        lines = [pair_of(*entry.decision.subjects) for entry in entries if entry.sequence < 0]
        listed = {
            (left, right): self.listed.get((left, right), (holders.get(left, 0), holders.get(right, 0)))
            for left, right in lines
            if left in holders or right in holders
        }
        return replace(self, listed=listed)

    def listed_table(self) -> pa.Table:
        return from_tuples(LISTED_HOLDERS, [(*left, *right, *held) for (left, right), held in self.listed.items()])

    def _resolved(self, entry: Entry) -> Entry:
        meant: Mapping[Record, int] = dict(entry.decision.holders)
        if entry.sequence < 0:
            pair = pair_of(*entry.decision.subjects)
            meant = dict(zip(pair, self.listed[pair], strict=True)) if pair in self.listed else self.current

        def named(record: Record) -> Record:
            holder = meant.get(record, 0)
            return (
                record if holder == self.current.get(record, 0) else record._replace(id=former_key(record.id, holder))
            )

        return replace(entry, decision=entry.decision.with_records(named))


def read_listed(folder: Path | None) -> dict[Pair, tuple[int, int]]:
    listed = {}
    for row in pq.read_table(folder).to_pylist() if folder else ():
        held = {Record(row[f"{side}_source"], row[f"{side}_id"]): row[f"{side}_holder"] for side in ("left", "right")}
        left, right = pair_of(*held)
        listed[left, right] = held[left], held[right]
    return listed
