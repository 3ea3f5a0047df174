"""Finds a query's candidates, among published and submitted records, by blocking keys and by exact rules."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.candidates import choose
from mdm_platform.realtime.keys import Tie, ties_of
from mdm_platform.realtime.lookups import Lookups
from mdm_platform.realtime.postings import Postings
from mdm_platform.realtime.queries import Query
from mdm_platform.realtime.recent import Recent

#: The most records that the blocking keys put forward, and the most entities that one rule does.
MOST_CANDIDATES = 50


@dataclass(frozen=True)
class Candidate:
    position: int
    """Among the published records, or among the submitted ones."""
    tie: str | None
    """The rule that ties it to the query, if one does."""
    submitted: Query | None = None


class Finder:
    def __init__(self, basis: Basis, folder: Path, lookups: Lookups, recent: Recent) -> None:
        self._lookups, self._recent = lookups, recent
        self._blocks, self._tied, self._generic = (Postings(folder / name) for name in ("blocks", "ties", "generic"))
        self._ties = ties_of(basis.entity)
        self._is_scored = bool(basis.recipe.comparisons)

    def find(self, query: Query) -> list[Candidate]:
        """The published ones come first."""
        telling = [(self._ties[n], key) for n, key in sorted(query.sought) if not len(self._generic.find([key])[0])]
        return self._published(query, telling) + self._submitted(query, telling)

    def _published(self, query: Query, sought: list[tuple[Tie, int]]) -> list[Candidate]:
        entities, found = self._lookups.entities, dict[int, str | None]()
        if self._is_scored:
            blocks = self._blocks.find([key for _, key in query.blocks])
            words = partial(self._lookups.words.sharing, query.cleaned)
            found |= dict.fromkeys(choose(blocks, words, entities, MOST_CANDIDATES))
        for tie, key in sought:
            (tied,) = self._tied.find([key])
            if tie.within_days:
                apart = np.abs(self._updated[tied] - np.datetime64(query.arrival.updated_at))
                tied = tied[apart <= np.timedelta64(tie.within_days, "D")]
            one_of_each = tied[np.unique(entities[tied], return_index=True)[1][:MOST_CANDIDATES]]
            also_alike = tied[np.isin(tied, list(found))]
            found |= dict.fromkeys([*one_of_each.tolist(), *also_alike.tolist()], tie.reason)
        return [Candidate(position, tie) for position, tie in found.items()]

    def _submitted(self, query: Query, sought: list[tuple[Tie, int]]) -> list[Candidate]:
        queries, votes = self._recent.queries, defaultdict[int, float](float)
        for _, key in query.blocks:
            for number in (holders := self._recent.holders(key, MOST_CANDIDATES)):
                votes[number] += len(holders) ** -0.5
        found: dict[int, str | None] = dict.fromkeys(sorted(votes, key=lambda n: -votes[n])[:MOST_CANDIDATES])
        for tie, key in sought:
            for number in self._recent.holders(key, MOST_CANDIDATES):
                apart = abs(queries[number].arrival.updated_at - query.arrival.updated_at)
                if not tie.within_days or apart <= timedelta(tie.within_days):
                    found[number] = tie.reason
        return [Candidate(number, tie, queries[number]) for number, tie in found.items()]

    @cached_property
    def _updated(self) -> NDArray[np.datetime64]:
        return self._lookups.stored.numbers("_updated_at")
