"""Matches one record: finds candidates by key, scores them, applies the rules, and ranks their entities."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.realtime.arrivals import Arrival
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.candidates import choose
from mdm_platform.realtime.keys import exclusives_of, ties_of
from mdm_platform.realtime.lookups import Lookups
from mdm_platform.realtime.postings import Positions, Postings
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.queries import Queries, Query
from mdm_platform.realtime.recent import Recent, key_of
from mdm_platform.realtime.results import Match, Score
from mdm_platform.realtime.rows import Rows
from mdm_platform.realtime.scoring import Scorer
from mdm_platform.stages.linkage.mixture import probability
from mdm_platform.store import Store
from mdm_platform.tables import Record

#: The most records that each of the keys, the rules and the submissions may put forward.
_CANDIDATES = 60

#: Less likely entities are not worth returning, even if there is no better one.
LEAST_PROBABILITY = 0.001


@dataclass(frozen=True)
class _Candidate:
    entity_id: str | None
    record: Record
    tie: str | None
    """The rule that ties it to the query, if one does."""
    submitted: Query | None = None


class Matcher:
    def __init__(self, engine: PreparedEngine, store: Store, basis: Basis, folder: Path, lookups: Lookups) -> None:
        self._lookups = lookups
        self._queries = Queries(basis, folder)
        self.recent = Recent(store, basis, self._queries)
        self._profiles, self._exclusive = Rows(folder / "profiles"), Rows(folder / "exclusive")
        self._blocks, self._tied, self._generic = (Postings(folder / name) for name in ("blocks", "ties", "generic"))
        self._ties, self._exclusives = ties_of(basis.entity), exclusives_of(basis)
        self._scorer = Scorer(engine, basis) if basis.recipe.comparisons else None
        learnt = float(probability(np.array(basis.model.merge_weight)))
        self._threshold = basis.entity.matching.merge_threshold or learnt

    def match(
        self, engine: PreparedEngine, arrival: Arrival, limit: int, *, other_than: Record | None = None
    ) -> list[Match]:
        self.recent.catch_up(engine)
        (query,) = self._queries.prepare(engine, [arrival])
        stored, recent = self._stored_candidates(engine, query), self._recent_candidates(query)
        candidates = [*(self._stored(*found) for found in stored.items()), *recent]
        profiles = [self._profiles.take(stored), *(one.submitted.profile for one in recent if one.submitted)]
        scores = self._score(engine, profiles, query.profile) if candidates else None
        weights = scores["weight"].to_pylist() if scores else [0] * len(candidates)
        best: dict[object, Match] = {}
        for place in sorted(range(len(candidates)), key=lambda n: (not candidates[n].tie, -weights[n])):
            candidate = candidates[place]
            entity = candidate.entity_id or candidate.record
            if entity in best or candidate.record == other_than:
                continue
            score = self._scorer.explain(scores.slice(place, 1).to_pylist()[0]) if self._scorer and scores else None
            if not candidate.tie and (score is None or score.probability < LEAST_PROBABILITY):
                break
            best[entity] = self._verdict(query, candidate, score)
            if sum(match.probability > 0 for match in best.values()) == limit:
                break
        return sorted(best.values(), key=lambda match: match.probability == 0)[:limit]

    def compare(self, engine: PreparedEngine, left: int, right: int) -> Score | None:
        scores = self._score(engine, [self._profiles.take([left])], self._profiles.take([right]))
        return self._scorer.explain(scores.to_pylist()[0]) if self._scorer and scores else None

    def _stored_candidates(self, engine: PreparedEngine, query: Query) -> dict[int, str | None]:
        """Positions, each with the rule that ties it to the query."""

        def words() -> list[Positions]:
            return [self._lookups.words.holders(word) for word in self._queries.words(engine, query)]

        entities = self._lookups.entities
        blocks = self._blocks.find([key for _, key in query.blocks])
        found: dict[int, str | None] = dict.fromkeys(
            choose(blocks, words, entities, _CANDIDATES) if self._scorer else []
        )
        for number, key in self._telling(query):
            tie, (tied,) = self._ties[number], self._tied.find([key])
            if tie.within_days:
                apart = np.abs(self._updated[tied] - np.datetime64(query.arrival.updated_at))
                tied = tied[apart <= np.timedelta64(tie.within_days, "D")]
            firsts = tied[np.unique(entities[tied], return_index=True)[1][:_CANDIDATES]]
            found |= dict.fromkeys([*firsts.tolist(), *np.intersect1d(tied, list(found)).tolist()], tie.reason)
        return found

    def _recent_candidates(self, query: Query) -> list[_Candidate]:
        votes: dict[int, float] = defaultdict(float)
        for _, key in query.blocks:
            for number in (holders := self.recent.holders(key, _CANDIDATES)):
                votes[number] += len(holders) ** -0.5
        found: dict[int, str | None] = dict.fromkeys(sorted(votes, key=lambda number: -votes[number])[:_CANDIDATES])
        for number, key in self._telling(query):
            tie = self._ties[number]
            for holder in self.recent.holders(key, _CANDIDATES):
                apart = abs(self.recent.queries[holder].arrival.updated_at - query.arrival.updated_at)
                if not tie.within_days or apart <= timedelta(tie.within_days):
                    found[holder] = tie.reason
        return [self._submitted(self.recent.queries[number], tie) for number, tie in found.items()]

    def _telling(self, query: Query) -> list[tuple[int, int]]:
        return [(number, key) for number, key in sorted(query.sought) if not len(self._generic.find([key])[0])]

    @cached_property
    def _updated(self) -> NDArray[np.datetime64]:
        return self._lookups.stored.numbers("_updated_at")

    def _stored(self, position: int, tie: str | None) -> _Candidate:
        entity_id, source, source_id = self._lookups.identify(position)
        return _Candidate(entity_id, (source, source_id), tie)

    def _submitted(self, query: Query, tie: str | None) -> _Candidate:
        """A new version of a stored record belongs to that record's entity."""
        position = self._lookups.position(key_of(query))
        return _Candidate(None if position is None else self._lookups.identify(position)[0], key_of(query), tie, query)

    def _score(self, engine: PreparedEngine, candidates: list[pa.Table], query: pa.Table) -> pa.Table | None:
        """A row of `scored` for each candidate, in order. The query is on the right, as the newer record."""
        if self._scorer is None:
            return None
        left = pa.concat_tables(candidates).combine_chunks()
        return self._scorer.score(engine, left, query.take(np.zeros(len(left), np.int32)))

    def _verdict(self, query: Query, candidate: _Candidate, score: Score | None) -> Match:
        if clash := self._clash(query, candidate):
            chance, reason = 0.0, clash
        else:
            chance, reason = (score.probability, "model") if score and not candidate.tie else (1.0, candidate.tie or "")
        return Match(
            candidate.entity_id,
            *candidate.record,
            probability=chance,
            is_match=chance >= self._threshold,
            reason=reason,
            weight=score.weight if score else None,
            evidence=score.evidence if score else [],
        )

    def _clash(self, query: Query, candidate: _Candidate) -> str | None:
        """The first exclusive value in which the query differs from the candidate's whole entity."""
        if not query.exclusive:
            return None
        held = set(candidate.submitted.exclusive if candidate.submitted else [])
        held |= {(row["number"], row["key"]) for row in self._exclusive.find(candidate.entity_id or "").to_pylist()}
        known = {number for number, _ in held}
        return next(
            (self._exclusives[n].reason for n, key in query.exclusive if n in known and (n, key) not in held), None
        )
