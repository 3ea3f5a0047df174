"""Matches records: scores their candidates, applies the rules, and ranks their entities.

A statement costs about the same for one row as for a hundred, so each step is taken for all the records at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray

from mdm_platform.engines import DuckDBEngine
from mdm_platform.realtime.arrivals import Arrival, from_stored, from_submission
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.candidates import Candidate, Finder, Unpublished
from mdm_platform.realtime.keys import exclusives_of
from mdm_platform.realtime.lookups import Lookups
from mdm_platform.realtime.overlay import IndexFiles
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.queries import Queries, Query
from mdm_platform.realtime.results import Match, Score
from mdm_platform.realtime.scoring import Scorer
from mdm_platform.records import Record
from mdm_platform.stages.linkage.scoring import field_weights
from mdm_platform.store import Store, schema

_LEAST_PROBABILITY = 0.001
#: In bits. Any more is a real disagreement, and not just a typo or a missing suffix.
_MOST_AGAINST = 1

#: Records that are prepared, or matched, in one go.
_AT_ONCE = 1_000
#: The pending records that are compared with each other. They are the oldest, which stewards see first.
_MOST_PENDING = 20_000

#: Every match asks this, so it is the cheapest question there is.
_NEWEST_SUBMISSION = sa.select(sa.func.max(schema.submissions.c.id))


class _Pick(NamedTuple):
    """An entity that is worth returning, with its best record."""

    pair: int
    """The place of that record's score."""
    entity_id: str | None
    record: Record
    tie: str | None
    clash: str | None


class Matcher:
    def __init__(self, engine: PreparedEngine, store: Store, basis: Basis, files: IndexFiles, lookups: Lookups) -> None:
        self._store, self._basis, self._lookups = store, basis, lookups
        self._queries, self._finder = Queries(basis, files.base), Finder(basis, files, lookups)
        self._profiles, self._exclusive = files.rows("profiles"), files.rows("exclusive")
        self._exclusives = exclusives_of(basis)
        self._scorer = Scorer(engine, basis) if basis.recipe.comparisons else None
        self._merge_weight, _ = basis.model.thresholds(basis.entity.matching)
        self._submitted, self._last_submission, self._submitted_lock = Unpublished(), 0, Lock()
        self._pending: Unpublished | None = None
        self._pending_lock = Lock()

    def match(
        self, engine: PreparedEngine, arrivals: Sequence[Arrival], limit: int, other_than: Record | None = None
    ) -> list[list[Match]]:
        """For each record: entities tied by a rule, then the model's, and last those that a rule forbids."""
        submitted, answers = self.submitted(engine), []
        for queries in self._prepared(engine, arrivals):
            found = [self._finder.published(one) + self._finder.unpublished(one, submitted) for one in queries]
            answers += self._judge(engine, queries, found, limit, other_than)
        return answers

    def match_pending(self, engine: PreparedEngine, record: Record, limit: int) -> list[Match]:
        """The other pending records that one resembles. No run compares them."""
        with self._pending_lock:
            if self._pending is None:
                self._pending = self._read_pending(engine)
        if (query := self._pending.get(record)) is None:
            return []
        return self._judge(engine, [query], [self._finder.unpublished(query, self._pending)], limit, record)[0]

    def compare(self, engine: PreparedEngine, left: int, right: int) -> Score | None:
        if self._scorer is None:
            return None
        scores = self._scorer.score(engine, self._profiles.take([left]), self._profiles.take([right]))
        return self._scorer.explain(scores)[0]

    def submitted(self, engine: PreparedEngine) -> Unpublished:
        """The records that the snapshot does not hold yet, whether they came through this server or another."""
        with self._store.database.connect() as connection:
            newest = connection.scalar(_NEWEST_SUBMISSION) or 0
        with self._submitted_lock:
            if newest > self._last_submission:
                entity, pinned = self._basis.entity, self._basis.snapshot.manifest.pins.loads
                new = self._store.submissions.outside(pinned, after=self._last_submission)
                arrivals = [from_submission(entity, row) for row in new if row.source in entity.sources]
                for queries in self._prepared(engine, arrivals):
                    self._submitted.add(queries)
                self._last_submission = max([newest, *(row.id for row in new)])
        return self._submitted

    def _read_pending(self, engine: PreparedEngine) -> Unpublished:
        with DuckDBEngine() as reader:
            self._basis.read(reader, "pending")
            rows = reader.rows(f"select * from pending order by _created_at, source, source_id limit {_MOST_PENDING}")
        pending = Unpublished()
        for queries in self._prepared(engine, [from_stored(self._basis.entity, row) for row in rows]):
            pending.add(queries)
        return pending

    def _prepared(self, engine: PreparedEngine, arrivals: Sequence[Arrival]) -> Iterator[list[Query]]:
        for start in range(0, len(arrivals), _AT_ONCE):
            yield self._queries.prepare(engine, list(map(self._followed, arrivals[start : start + _AT_ONCE])))

    def _followed(self, arrival: Arrival) -> Arrival:
        """With each reference to a record of this type under the key that a run would follow it to."""
        found = (self._lookups.leads_to(Record(*named)) for named in arrival.references.items())
        return (
            replace(arrival, references=arrival.references | dict(filter(None, found)))
            if arrival.references
            else arrival
        )

    def _judge(
        self,
        engine: PreparedEngine,
        queries: list[Query],
        found: list[list[Candidate]],
        limit: int,
        other_than: Record | None,
    ) -> list[list[Match]]:
        """The queries were prepared together, and `found` has each one's candidates."""
        candidates = [candidate for own in found for candidate in own]
        owners = np.repeat(np.arange(len(queries)), [len(own) for own in found])
        scores, ranked = None, np.arange(len(candidates))
        if self._scorer and candidates:
            profiles = self._profiles_of(candidates)
            sought = queries[0].profiles.take(np.array([query.place for query in queries])[owners])
            scores = self._scorer.score(engine, profiles, sought)
            tied = np.array([candidate.tie is not None for candidate in candidates])
            # Among equals, as after a steward has parted identical records, the sender's own source is likeliest.
            foreign = np.asarray(pc.not_equal(profiles["source"], sought["source"]))
            ranked = np.lexsort((foreign, -scores["weight"].to_numpy(), ~tied, owners))
            ranked = ranked[(tied | _plausible(scores))[ranked]]
        shortlists = np.split(ranked, owners[ranked].searchsorted(np.arange(1, len(queries))))
        picks = [
            self._pick(query, ((pair, candidates[pair]) for pair in shortlist.tolist()), limit, other_than)
            for query, shortlist in zip(queries, shortlists, strict=True)
        ]
        pairs = np.array([pick.pair for own in picks for pick in own], np.int64)
        explained = iter(self._scorer.explain(scores.take(pairs)) if self._scorer and scores else ())
        return [[self._verdict(pick, next(explained, None)) for pick in own] for own in picks]

    def _profiles_of(self, candidates: list[Candidate]) -> pa.Table:
        stored = self._profiles.take([one.record for one in candidates if isinstance(one.record, int)])
        others = [one.record.profile for one in candidates if isinstance(one.record, Query)]
        if not others:
            return stored
        is_other = np.array([isinstance(one.record, Query) for one in candidates])
        return pa.concat_tables([stored, *others]).combine_chunks().take(is_other.argsort(kind="stable").argsort())

    def _pick(
        self, query: Query, ranked: Iterator[tuple[int, Candidate]], limit: int, other_than: Record | None
    ) -> list[_Pick]:
        seen, allowed, forbidden = set[object](), list[_Pick](), list[_Pick]()
        for pair, candidate in ranked:
            entity_id, record = self._identify(candidate)
            if record != other_than and (entity_id or record) not in seen:
                seen.add(entity_id or record)
                clash = self._clash(query, candidate, entity_id)
                (forbidden if clash else allowed).append(_Pick(pair, entity_id, record, candidate.tie, clash))
            if len(allowed) == limit:
                break
        return [*allowed, *forbidden][:limit]

    def _identify(self, candidate: Candidate) -> tuple[str | None, Record]:
        """A new version of a published record belongs to that record's entity."""
        if isinstance(candidate.record, int):
            entity_id, source, source_id = self._lookups.identify(candidate.record)
            return entity_id, Record(source, source_id)
        return self._lookups.entity_of(candidate.record.record), candidate.record.record

    def _clash(self, query: Query, candidate: Candidate, entity_id: str | None) -> str | None:
        """The first exclusive value in which the query differs from the candidate's whole entity."""
        if not query.exclusive:
            return None
        held = set(candidate.record.exclusive if isinstance(candidate.record, Query) else [])
        held |= {(row["number"], row["key"]) for row in self._exclusive.find(entity_id or "").to_pylist()}
        known = {number for number, _ in held}
        return next(
            (self._exclusives[n].reason for n, key in query.exclusive if n in known and (n, key) not in held), None
        )

    def _verdict(self, pick: _Pick, score: Score | None) -> Match:
        if pick.clash:
            chance, is_match, reason = 0.0, False, pick.clash
        elif pick.tie:
            chance, is_match, reason = 1.0, True, pick.tie
        else:
            assert score
            chance, is_match, reason = score.probability, score.weight >= self._merge_weight, "model"
        weight, evidence = (score.weight, score.evidence) if score else (None, [])
        return Match(pick.entity_id, *pick.record, chance, is_match, reason, weight, evidence)


def _plausible(scores: pa.RecordBatch) -> NDArray[np.bool_]:
    """A name alone is an unlikely match among millions, but is worth showing if nothing speaks against it."""
    weights = field_weights(scores)
    unopposed = (weights.min(axis=0) > -_MOST_AGAINST) & (weights.sum(axis=0) > _MOST_AGAINST)
    return np.asarray(unopposed | (scores["probability"].to_numpy() >= _LEAST_PROBABILITY))
