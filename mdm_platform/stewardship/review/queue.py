"""The review queue: a snapshot's doubts, less those that decisions settle, dealt out to the stewards at work.

A seat is one steward at one browser. Who is looking at what, and who skipped what, is in the control database,
so that it holds across servers and restarts.
"""

from collections.abc import Callable
from functools import cache, cached_property
from hashlib import blake2b
from typing import NamedTuple, Self

from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Pair, Rulings, pair_of
from mdm_platform.stewardship.review.doubts import Doubt, Doubts, exclusive_sql, find_doubts
from mdm_platform.store import Snapshot, Store
from mdm_platform.store.reviews import Reviews

#: Gives the ID of a published record's entity.
EntityFinder = Callable[[Record], str | None]


class Turn(NamedTuple):
    pair: Pair | None
    """None when all that is left has been skipped, or is with other stewards."""
    left: int
    """All the undecided pairs, among them this one and those below."""
    skipped: int
    with_others: int


class Queue:
    """Safe to share between threads."""

    def __init__(self, doubts: Doubts, entity_of: EntityFinder, reviews: Reviews, salt: str) -> None:
        self._doubts, self._entity_of, self._reviews, self._salt = doubts, cache(entity_of), reviews, salt
        self._last_open: tuple[Rulings, dict[str, Doubt]] | None = None

    @classmethod
    def of(cls, store: Store, snapshot: Snapshot, entity_name: str, entity_of: EntityFinder) -> Self:
        basis = Basis.of(store, snapshot, entity_name)
        with store.reader(basis.settings.limits) as engine:
            basis.read(engine, "scored", "links", "crosswalk", "standardized")
            engine.view("exclusive", exclusive_sql(basis))
            doubts = find_doubts(engine, *basis.model.thresholds(basis.entity.matching))
        return cls(doubts, entity_of, Reviews(store.database), store.id)

    def left(self, rulings: Rulings) -> int:
        return len(self._open(rulings))

    def turn(self, seat: str, rulings: Rulings, *, claim: bool = True) -> Turn:
        """A seat keeps its pair until that is decided or skipped, or the seat has been idle for some minutes."""
        undecided = self._open(rulings)
        skipped = {name for name in self._reviews.skipped(seat) if name in undecided}
        claims = {name: holder for name, holder in self._reviews.claims().items() if name in undecided}
        theirs = {name for name, holder in claims.items() if holder != seat}
        # Two decisions on one entity can contradict each other, so other stewards' entities come last.
        busy = {entity_id for name in theirs for entity_id in undecided[name].entities}
        preferences = (
            (name for name, holder in claims.items() if holder == seat),
            (name for name, doubt in undecided.items() if busy.isdisjoint(doubt.entities)),
            (name for name, doubt in undecided.items() if not busy.isdisjoint(doubt.entities)),
        )
        for name in (name for names in preferences for name in names if name not in skipped and name not in theirs):
            if not claim or self._reviews.claim(name, seat):
                return Turn(undecided[name].pair, len(undecided), len(skipped), len(theirs - skipped))
            theirs.add(name)
        return Turn(None, len(undecided), len(skipped), len(theirs - skipped))

    def skip(self, seat: str, pair: Pair) -> None:
        """Leave a pair to the other stewards."""
        self._reviews.skip(self._name(pair_of(*pair)), seat)

    def back(self, seat: str, pair: Pair | None = None) -> None:
        """Make a pair the seat's turn again, unless another has taken it. By default, the last that it skipped."""
        skipped = (name for name in self._reviews.skipped(seat) if name in self._by_name)
        if name := self._name(pair_of(*pair)) if pair else next(skipped, None):
            self._reviews.unskip([name], seat)
            self._reviews.claim(name, seat)

    def forget_skips(self, seat: str) -> None:
        self._reviews.unskip([name for name in self._reviews.skipped(seat) if name in self._by_name], seat)

    @cached_property
    def _by_name(self) -> dict[str, Doubt]:
        return {self._name(doubt.pair): doubt for doubt in self._doubts.ranked}

    def _name(self, pair: Pair) -> str:
        """The control database knows a pair by this digest, and not by its keys."""
        return blake2b("\0".join([self._salt, *pair[0], *pair[1]]).encode(), digest_size=12).hexdigest()

    def _open(self, rulings: Rulings) -> dict[str, Doubt]:
        last = self._last_open
        if last is None or last[0] is not rulings:
            outlook = _Outlook(rulings, self._entity_of, self._doubts.exclusive)
            undecided = {name: doubt for name, doubt in self._by_name.items() if not outlook.settles(doubt)}
            last = self._last_open = rulings, undecided
        return last[1]


class _Outlook:
    """The entities as the decisions will leave them: which will be one, and which never can be."""

    def __init__(self, rulings: Rulings, entity_of: EntityFinder, exclusive: dict[str, dict[int, str]]) -> None:
        self._rulings, self._exclusive = rulings, dict(exclusive)
        self._merged_into: dict[str, str] = {}
        ruled = [(*map(entity_of, ruling.pair), ruling.verdict) for ruling in rulings.pairs.values()]
        parents = {decision.record: decision.parent for _, decision in rulings.parents}
        ruled += [(entity_of(child), entity_of(parent), "no-match") for child, parent in parents.items() if parent]
        across = [(one, other, verdict) for one, other, verdict in ruled if one and other and one != other]
        for one, other, verdict in across:
            if verdict == "match" and (loser := self._root(one)) != (winner := self._root(other)):
                self._merged_into[loser] = winner
                self._exclusive[winner] = self._exclusive.get(loser, {}) | self._exclusive.get(winner, {})
        self._apart = {frozenset(map(self._root, ends)) for *ends, verdict in across if verdict == "no-match"}

    def settles(self, doubt: Doubt) -> bool:
        if self._rulings.verdict(*doubt.pair):
            return True
        if doubt.entities[0] == doubt.entities[1]:
            return False
        one, other = map(self._root, doubt.entities)
        own, others = self._exclusive.get(one, {}), self._exclusive.get(other, {})
        clashes = any(others.get(rule, value) != value for rule, value in own.items())
        return one == other or clashes or frozenset((one, other)) in self._apart

    def _root(self, entity_id: str) -> str:
        while entity_id in self._merged_into:
            entity_id = self._merged_into[entity_id]
        return entity_id
