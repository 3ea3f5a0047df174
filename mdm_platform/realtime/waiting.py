"""Compares the pending records with each other, which no run does."""

from collections import Counter, defaultdict
from pathlib import Path
from threading import Lock

import numpy as np
import pyarrow as pa

from mdm_platform.engines import DuckDBEngine
from mdm_platform.realtime.arrivals import Arrival
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.finder import MOST_CANDIDATES
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.queries import Queries, Query
from mdm_platform.realtime.results import Match
from mdm_platform.realtime.scoring import Scorer
from mdm_platform.records import Record

#: The oldest are compared, as stewards see those first.
_MOST_WAITING = 20_000


class Waiting:
    def __init__(self, basis: Basis, folder: Path) -> None:
        self._basis, self._prepare, self._lock = basis, Queries(basis, folder).prepare, Lock()
        self._queries: dict[Record, Query] | None = None
        self._holders: dict[int, list[Record]] = defaultdict(list)

    def alike(self, engine: PreparedEngine, record: Record, limit: int) -> list[Match]:
        queries = self._read(engine)
        if record not in queries or not self._basis.recipe.comparisons:
            return []
        votes = Counter(other for _, key in queries[record].blocks for other in self._holders[key][:MOST_CANDIDATES])
        others = [other for other, _ in votes.most_common(MOST_CANDIDATES) if other != record]
        if not others:
            return []
        scorer, (merge_weight, _) = (
            Scorer(engine, self._basis),
            self._basis.model.thresholds(self._basis.entity.matching),
        )
        profiles = pa.concat_tables([queries[other].profile for other in others]).combine_chunks()
        scores = scorer.score(engine, profiles, queries[record].profile.take(np.zeros(len(others), int)))
        best = [
            (others[n], scorer.explain(scores, n)) for n in np.argsort(-scores["weight"].to_numpy())[:limit].tolist()
        ]
        return [
            Match(None, *other, one.probability, one.weight >= merge_weight, "model", one.weight, one.evidence)
            for other, one in best
        ]

    def _read(self, engine: PreparedEngine) -> dict[Record, Query]:
        with self._lock, DuckDBEngine() as reader:
            if self._queries is None:
                self._basis.read(reader, "pending")
                rows = reader.rows(
                    f"select * from pending order by _created_at, source, source_id limit {_MOST_WAITING}"
                )
                arrivals = [Arrival(row["source"], row, row["source_id"]) for row in rows]
                self._queries = dict(
                    zip(map(Record.of, rows), self._prepare(engine, arrivals) if rows else [], strict=True)
                )
                for record, query in self._queries.items():
                    for _, key in query.blocks:
                        self._holders[key].append(record)
            return self._queries
