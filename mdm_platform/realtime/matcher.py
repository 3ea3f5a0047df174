"""Matches one record: scores its candidates, applies the rules, and ranks their entities."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.realtime.arrivals import Arrival
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.finder import Candidate, Finder
from mdm_platform.realtime.keys import exclusives_of
from mdm_platform.realtime.lookups import Lookups
from mdm_platform.realtime.prepared import PreparedEngine
from mdm_platform.realtime.queries import Queries, Query
from mdm_platform.realtime.recent import Recent, key_of
from mdm_platform.realtime.results import Match, Score
from mdm_platform.realtime.rows import Rows
from mdm_platform.realtime.scoring import Scorer
from mdm_platform.records import Record
from mdm_platform.stages.linkage.scoring import field_weights
from mdm_platform.store import Store

_LEAST_PROBABILITY = 0.001
#: In bits. Any more is a real disagreement, and not just a typo or a missing suffix.
_MOST_AGAINST = 1


class Matcher:
    def __init__(self, engine: PreparedEngine, store: Store, basis: Basis, folder: Path, lookups: Lookups) -> None:
        self._lookups = lookups
        self._queries = Queries(basis, folder)
        self.recent = Recent(store, basis, self._queries)
        self._finder = Finder(basis, folder, lookups, self.recent)
        self._profiles, self._exclusive = Rows(folder / "profiles"), Rows(folder / "exclusive")
        self._exclusives = exclusives_of(basis)
        self._scorer = Scorer(engine, basis) if basis.recipe.comparisons else None
        self._merge_weight, _ = basis.model.thresholds(basis.entity.matching)

    def match(self, engine: PreparedEngine, arrival: Arrival, limit: int, other_than: Record | None) -> list[Match]:
        """Entities tied by a rule come first, then the model's, and last those that a rule forbids."""
        self.recent.catch_up(engine)
        (query,) = self._queries.prepare(engine, [arrival])
        best: dict[object, Match] = {}
        for candidate, score in self._ranked(engine, query, self._finder.find(query)):
            entity_id, record = self._identify(candidate)
            if record != other_than and (entity_id or record) not in best:
                best[entity_id or record] = self._verdict(query, candidate, entity_id, record, score())
            if sum(match.probability > 0 for match in best.values()) >= limit:
                break
        return sorted(best.values(), key=lambda match: match.probability == 0)[:limit]

    def compare(self, engine: PreparedEngine, left: int, right: int) -> Score | None:
        if self._scorer is None:
            return None
        return self._scorer.explain(
            self._scorer.score(engine, self._profiles.take([left]), self._profiles.take([right])), 0
        )

    def _ranked(
        self, engine: PreparedEngine, query: Query, candidates: list[Candidate]
    ) -> list[tuple[Candidate, Callable[[], Score | None]]]:
        """The candidates worth returning, best first. Few of their scores are ever spelt out."""
        if self._scorer is None or not candidates:
            return [(candidate, lambda: None) for candidate in candidates]
        stored = self._profiles.take(one.position for one in candidates if one.submitted is None)
        profiles = pa.concat_tables([stored, *(one.submitted.profile for one in candidates if one.submitted)])
        scores = self._scorer.score(engine, profiles.combine_chunks(), query.profile.take(np.zeros(len(profiles), int)))
        tied = np.array([candidate.tie is not None for candidate in candidates])
        # Among equals, as after a steward has parted identical records, the sender's own source is likeliest.
        foreign = np.asarray(profiles["source"]) != query.arrival.source
        order = np.lexsort((foreign, -scores["weight"].to_numpy(), ~tied))
        kept = order[(tied | _plausible(scores))[order]].tolist()
        return [(candidates[place], partial(self._scorer.explain, scores, place)) for place in kept]

    def _identify(self, candidate: Candidate) -> tuple[str | None, Record]:
        """A new version of a published record belongs to that record's entity."""
        if candidate.submitted is None:
            entity_id, source, source_id = self._lookups.identify(candidate.position)
            return entity_id, Record(source, source_id)
        record = key_of(candidate.submitted)
        position = self._lookups.position(record)
        return None if position is None else self._lookups.identify(position)[0], record

    def _verdict(
        self, query: Query, candidate: Candidate, entity_id: str | None, record: Record, score: Score | None
    ) -> Match:
        if clash := self._clash(query, candidate, entity_id):
            chance, is_match, reason = 0.0, False, clash
        elif candidate.tie:
            chance, is_match, reason = 1.0, True, candidate.tie
        else:
            assert score
            chance, is_match, reason = score.probability, score.weight >= self._merge_weight, "model"
        return Match(
            entity_id,
            *record,
            probability=chance,
            is_match=is_match,
            reason=reason,
            weight=score.weight if score else None,
            evidence=score.evidence if score else [],
        )

    def _clash(self, query: Query, candidate: Candidate, entity_id: str | None) -> str | None:
        """The first exclusive value in which the query differs from the candidate's whole entity."""
        if not query.exclusive:
            return None
        held = set(candidate.submitted.exclusive if candidate.submitted else [])
        held |= {(row["number"], row["key"]) for row in self._exclusive.find(entity_id or "").to_pylist()}
        known = {number for number, _ in held}
        return next(
            (self._exclusives[n].reason for n, key in query.exclusive if n in known and (n, key) not in held), None
        )


def _plausible(scores: pa.RecordBatch) -> NDArray[np.bool_]:
    """A name alone is an unlikely match among millions, but is worth showing if nothing speaks against it."""
    weights = field_weights(scores)
    unopposed = (weights.min(axis=0) > -_MOST_AGAINST) & (weights.sum(axis=0) > _MOST_AGAINST)
    return np.asarray(unopposed | (scores["probability"].to_numpy() >= _LEAST_PROBABILITY))
