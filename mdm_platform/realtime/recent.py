"""Submitted records that the snapshot does not hold yet. The control database is the truth, and this its index."""

from collections import defaultdict
from threading import Lock

import sqlalchemy as sa

from mdm_platform.realtime.arrivals import from_submission
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.queries import Queries, Query
from mdm_platform.records import Record
from mdm_platform.store import Store, schema

_AT_ONCE = 1_000

#: Every match asks this, so it is the cheapest question there is.
_NEWEST = sa.select(sa.func.max(schema.submissions.c.id))


class Recent:
    """Records are known by their number in `queries`, which only grows."""

    def __init__(self, store: Store, basis: Basis, queries: Queries) -> None:
        self._store, self._basis, self._prepare = store, basis, queries.prepare
        self._lock = Lock()
        self._last_id = 0
        self.queries: list[Query] = []
        self._latest: dict[Record, int] = {}
        self._holders: dict[int, list[int]] = defaultdict(list)

    def catch_up(self, engine: PreparedEngine) -> None:
        """Take in what was submitted since, through this or any other server."""
        with self._store.database.connect() as connection:
            newest = connection.scalar(_NEWEST) or 0
        with self._lock:
            if newest > self._last_id:
                self._take_in(engine)
                self._last_id = max(self._last_id, newest)

    def find(self, record: Record) -> Query | None:
        return self.queries[self._latest[record]] if record in self._latest else None

    def holders(self, key: int, most: int) -> list[int]:
        """The newest records with a blocking key or a tie's key, less those that were submitted again since."""
        numbers = self._holders.get(key, [])[-most:]
        return [number for number in numbers if self._latest[key_of(self.queries[number])] == number]

    def _take_in(self, engine: PreparedEngine) -> None:
        new = self._store.submissions.outside(self._basis.snapshot.manifest.pins.loads, after=self._last_id)
        ours = [row for row in new if row.source in self._basis.entity.sources]
        for start in range(0, len(ours), _AT_ONCE):
            rows = ours[start : start + _AT_ONCE]
            for query in self._prepare(engine, [from_submission(self._basis.entity, row) for row in rows]):
                self._add(query)
            self._last_id = rows[-1].id

    def _add(self, query: Query) -> None:
        self.queries.append(query)
        self._latest[key_of(query)] = len(self.queries) - 1
        for _, key in {*query.blocks, *query.held}:
            self._holders[key].append(len(self.queries) - 1)


def key_of(query: Query) -> Record:
    return Record(query.arrival.source, query.arrival.source_id or "")
