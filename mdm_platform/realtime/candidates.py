"""Finds the few records worth scoring against a query, at a cost that no block's size can raise."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.keys import Tie, ties_of
from mdm_platform.realtime.lookups import Lookups
from mdm_platform.realtime.overlay import IndexFiles
from mdm_platform.realtime.queries import Query
from mdm_platform.realtime.storage import Positions, Postings
from mdm_platform.records import Record

#: The most records that the blocking keys put forward, and the most entities that one rule does.
_MOST_CANDIDATES = 50
#: Records gathered from the blocks, smallest block first.
_POOL = 2_000
#: So that an entity with hundreds of records leaves room for the others.
_PER_ENTITY = 8
#: Words only settle the order of records that the keys cannot tell apart.
_WORD_SHARE = 0.05


class Candidate(NamedTuple):
    record: int | Query
    """The position of a published record, or an unpublished one itself."""
    tie: str | None
    """The rule that ties it to the query, if one does."""


class Unpublished:
    """Submitted or pending records, indexed in memory. One thread may add to it while others read."""

    def __init__(self) -> None:
        self._latest: dict[Record, Query] = {}
        self._holders: dict[int, list[Query]] = defaultdict(list)

    def __bool__(self) -> bool:
        return bool(self._latest)

    def add(self, queries: Iterable[Query]) -> None:
        for query in queries:
            self._latest[query.record] = query
            for key in {key for _, key in [*query.blocks, *query.held]}:
                self._holders[key].append(query)

    def get(self, record: Record) -> Query | None:
        return self._latest.get(record)

    def holders(self, key: int) -> list[Query]:
        """The last to be added with a blocking key or a tie's key, less those that were added again since."""
        return [one for one in self._holders.get(key, [])[-_MOST_CANDIDATES:] if self._latest[one.record] is one]


class Finder:
    """By blocking keys and by exact rules."""

    def __init__(self, basis: Basis, files: IndexFiles, lookups: Lookups) -> None:
        self._lookups = lookups
        self._blocks, self._tied = files.postings("blocks"), files.postings("ties")
        self._generic = Postings(files.latest / "generic")
        self._ties = ties_of(basis.entity)
        self._is_scored = bool(basis.recipe.comparisons)

    def published(self, query: Query) -> list[Candidate]:
        entities, found = self._lookups.entities, dict[int, str | None]()
        if self._is_scored:
            blocks = self._blocks.find([key for _, key in query.blocks])
            words = partial(self._lookups.words.sharing, query.cleaned)
            found |= dict.fromkeys(choose(blocks, words, entities, _MOST_CANDIDATES))
        for tie, key in self._telling(query):
            (tied,) = self._tied.find([key])
            if tie.within_days:
                apart = np.abs(self._updated[tied] - np.datetime64(query.arrival.updated_at))
                tied = tied[apart <= np.timedelta64(tie.within_days, "D")]
            one_of_each = tied[np.unique(entities[tied], return_index=True)[1][:_MOST_CANDIDATES]]
            also_alike = tied[np.isin(tied, list(found))]
            found |= dict.fromkeys([*one_of_each.tolist(), *also_alike.tolist()], tie.reason)
        return list(map(Candidate._make, found.items()))

    def unpublished(self, query: Query, among: Unpublished) -> list[Candidate]:
        if not among:
            return []
        votes = defaultdict[Query, float](float)
        for _, key in query.blocks:
            for other in (holders := among.holders(key)):
                votes[other] += len(holders) ** -0.5
        found: dict[Query, str | None] = dict.fromkeys(sorted(votes, key=lambda one: -votes[one])[:_MOST_CANDIDATES])
        for tie, key in self._telling(query):
            for other in among.holders(key):
                apart = abs(other.arrival.updated_at - query.arrival.updated_at)
                if not tie.within_days or apart <= timedelta(tie.within_days):
                    found[other] = tie.reason
        return list(map(Candidate._make, found.items()))

    def _telling(self, query: Query) -> list[tuple[Tie, int]]:
        return [(self._ties[number], key) for number, key in query.sought if not len(self._generic.find([key])[0])]

    @cached_property
    def _updated(self) -> NDArray[np.datetime64]:
        return self._lookups.stored.numbers("_updated_at")


def choose(blocks: list[Positions], words: Callable[[], list[Positions]], entities: Positions, most: int) -> list[int]:
    """The records that share the most and the rarest blocks.

    `words` gives the records that hold each of the query's words, and is called only where a block is too
    full or all are empty. An over-full block is thus refined by the record's other values, and not dropped.
    """
    blocks = [block for block in blocks if len(block)]
    pool = _gather(blocks)
    if 0 < len(pool) <= most:
        return list(pool.tolist())
    are_sharp = bool(blocks) and max(map(len, blocks)) <= most
    holders = [] if are_sharp else [holder for holder in words() if len(holder)]
    if holders and (not blocks or min(map(len, blocks)) > _POOL):
        pool = np.union1d(pool, _gather([_narrow(blocks + holders), *holders]))
    votes = _votes(pool, blocks) + _WORD_SHARE * _votes(pool, holders)
    return _spread(pool[np.argsort(-votes, kind="stable")], entities, most)


def _spread(ranked: Positions, entities: Positions, most: int) -> list[int]:
    """The first records, but only a few of each entity."""
    taken: dict[int, int] = {}
    chosen = []
    for position, entity in zip(ranked.tolist(), entities[ranked].tolist(), strict=True):
        taken[entity] = taken.get(entity, 0) + 1
        if taken[entity] <= _PER_ENTITY:
            chosen.append(position)
        if len(chosen) == most:
            break
    return chosen


def _gather(blocks: list[Positions]) -> Positions:
    parts, room = [np.empty(0, np.int32)], _POOL
    for block in sorted(blocks, key=len):
        if room > 0:
            parts.append(block[:: -(-len(block) // room)])
            room -= len(parts[-1])
    return np.unique(np.concatenate(parts))


def _narrow(blocks: list[Positions]) -> Positions:
    """The records that are in all the blocks, apart from any block that would leave none."""
    left, *others = sorted(blocks, key=len)
    left = left[: 25 * _POOL]
    for block in others:
        if (kept := _within(left, block)).any():
            left = left[kept]
    return left


def _votes(pool: Positions, blocks: list[Positions]) -> NDArray[np.float64]:
    votes = np.zeros(len(pool))
    for block in blocks:
        votes += _within(pool, block) / np.sqrt(len(block))
    return votes


def _within(positions: Positions, block: Positions) -> NDArray[np.bool_]:
    return np.asarray(block.take(block.searchsorted(positions), mode="clip") == positions)
