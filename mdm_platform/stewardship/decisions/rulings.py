"""What the decisions in force amount to.

Rulings are always derived by replaying the lists and the log, never stored, so an undo needs no inverse.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import (
    Admit,
    Assign,
    Decision,
    EntityDecision,
    Match,
    Move,
    Override,
    PairDecision,
    Parent,
    Primary,
    Verdict,
)

Pair = tuple[Record, Record]


def pair_of(left: Record, right: Record) -> Pair:
    return (left, right) if left <= right else (right, left)


@dataclass(frozen=True)
class Entry:
    """A decision and where it came from."""

    decision: Decision
    sequence: int
    """Its number in the log. Lines of the lists count up to -1, so every logged decision is later."""
    origin: str
    """How messages name it: `decision 7`, `merge.csv line 3`."""
    why: str = ""


class PairRuling(NamedTuple):
    pair: Pair
    verdict: Verdict
    entry: Entry


class Rulings:
    """The latest word on every pair, and the primaries, overrides, parents and admissions.

    A logged decision replaces earlier ones on its pair. It never replaces a line of a list, which has no
    time and must not be overruled out of sight of version control: the two contradict each other.
    """

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = list(entries)
        self.pairs: dict[Pair, PairRuling] = {}
        self._listed: list[PairRuling] = []
        for entry in self.entries:
            self._replay(entry)
        self.claims = [*self._listed, *self.pairs.values()]
        """Every ruling on a pair, including those that contradict each other."""
        self.pairs.update((ruling.pair, ruling) for ruling in self._listed)
        for ruling in self._passed_over():
            if self.pairs.setdefault(ruling.pair, ruling) is ruling:
                self.claims.append(ruling)

    def verdict(self, left: Record, right: Record) -> Verdict | None:
        """What the decisions say of two records, directly or through chains of matches."""
        pair = pair_of(self.group_of(left), self.group_of(right))
        if pair[0] == pair[1]:
            return "match"
        return "no-match" if pair in self._groups_apart else None

    def group_of(self, record: Record) -> Record:
        """One record that stands for all those joined to this one by matches."""
        return self._groups.get(record, record)

    def keeping_apart(self, left: Iterable[Record], right: Iterable[Record]) -> Entry | None:
        """A no-match that stops these two sets of records from being one entity."""
        right_groups = {self.group_of(record) for record in right}
        for group in {self.group_of(record) for record in left} & self._opposed:
            for other in right_groups:
                if ruling := self._groups_apart.get(pair_of(group, other)):
                    return ruling.entry
        return None

    def bearers(self, entry: Entry, decision: EntityDecision) -> list[Record]:
        """The records that may carry a decision, in turn. It stays with its entity when one is moved out."""
        records = [decision.record, *decision.heirs]
        return [record for record in records if self.moved.get(record, 0) < entry.sequence] or records

    @cached_property
    def matches(self) -> dict[Record, dict[Record, Entry]]:
        """For each record, those that it was directly matched with."""
        partners: dict[Record, dict[Record, Entry]] = defaultdict(dict)
        for (left, right), verdict, entry in self.claims:
            if verdict == "match":
                partners[left][right] = partners[right][left] = entry
        return dict(partners)

    @cached_property
    def effective(self) -> set[int]:
        """The decisions that later ones have not wholly replaced."""
        overrides = {(override.record, override.field): entry.sequence for entry, override in self.overrides}
        parents = {parent.record: entry.sequence for entry, parent in self.parents}
        lasting = {entry.sequence for entry in self.entries if self._needs_no_pair(entry)}
        return {claim.entry.sequence for claim in self.claims} | {*overrides.values(), *parents.values()} | lasting

    @property
    def primaries(self) -> dict[Record, int]:
        return dict(self._primaries())

    @cached_property
    def overrides(self) -> list[tuple[Entry, Override]]:
        return [(entry, entry.decision) for entry in self.entries if isinstance(entry.decision, Override)]

    @cached_property
    def parents(self) -> list[tuple[Entry, Parent]]:
        """Of those that come to lie on one entity, the latest counts."""
        return [(entry, entry.decision) for entry in self.entries if isinstance(entry.decision, Parent)]

    @cached_property
    def moves(self) -> list[tuple[Entry, Move]]:
        """Each record's last move, unless a later decision has parted it from where it went."""
        return [
            (entry, move)
            for entry in self.entries
            if isinstance(move := entry.decision, Move)
            and self.moved[move.record] == entry.sequence
            and (move.to is None or self.group_of(move.record) == self.group_of(move.to))
        ]

    @cached_property
    def moved(self) -> dict[Record, int]:
        """The records that were moved, each with its last move."""
        return {entry.decision.record: entry.sequence for entry in self.entries if isinstance(entry.decision, Move)}

    @property
    def admitted(self) -> set[Record]:
        return {record for entry in self.entries for record in admitted_by(entry.decision)}

    def _needs_no_pair(self, entry: Entry) -> bool:
        match entry.decision:
            case Move(record=record) if self.moved[record] > entry.sequence:
                return False
            case Move(to=None, leaving=[]) | Assign() | Admit() | Primary():
                return True
        return False

    def _passed_over(self) -> Iterator[PairRuling]:
        """A moved record must not become a bridge to a look-alike. This yields to matches, so it contradicts none."""
        for entry, move in self.moves:
            chosen = {self.group_of(member) for member in (move.record, *move.joining)}
            for entity in move.passed_over:
                if chosen.isdisjoint(map(self.group_of, entity)):
                    yield from (PairRuling(pair_of(move.record, member), "no-match", entry) for member in entity)

    def _primaries(self) -> Iterator[tuple[Record, int]]:
        for entry in self.entries:
            match entry.decision:
                case Primary(record=record):
                    yield record, entry.sequence
                case Match(primary=Record() as record) as merge if self.verdict(*merge.subjects) == "match":
                    yield record, entry.sequence

    def _replay(self, entry: Entry) -> None:
        match entry.decision:
            case Match(record=left, other=right):
                self._end_move_away(pair_of(left, right))
                self._rule(left, right, "match", entry)
            case PairDecision(record=left, other=right):
                self._rule(left, right, "no-match", entry)
            case Move() as move:
                self._replay_move(move, entry)

    def _replay_move(self, move: Move, entry: Entry) -> None:
        for member in move.joining:
            self._end_no_match(pair_of(move.record, member))
        for entity in move.leaving:
            for member in entity:
                self._rule(move.record, member, "no-match", entry)
        if move.to:
            self._rule(move.record, move.to, "match", entry)

    def _rule(self, left: Record, right: Record, verdict: Verdict, entry: Entry) -> None:
        ruling = PairRuling(pair_of(left, right), verdict, entry)
        if entry.sequence < 0:
            self._listed.append(ruling)
        else:
            self.pairs[ruling.pair] = ruling

    def _end_no_match(self, pair: Pair) -> None:
        if pair in self.pairs and self.pairs[pair].verdict == "no-match":
            del self.pairs[pair]

    def _end_move_away(self, pair: Pair) -> None:
        """Leaving an entity is one statement, so a match with any of its records takes all of it back."""
        earlier = self.pairs.get(pair)
        if earlier is None or not isinstance(move := earlier.entry.decision, Move):
            return
        for entity in move.leaving:
            if pair[0] in entity or pair[1] in entity:
                for left_behind in (pair_of(move.record, member) for member in entity):
                    if left_behind in self.pairs and self.pairs[left_behind].entry is earlier.entry:
                        del self.pairs[left_behind]

    @cached_property
    def _groups(self) -> dict[Record, Record]:
        groups: dict[Record, Record] = {}
        for first in self.matches:
            waiting = [first]
            while waiting:
                if (record := waiting.pop()) not in groups:
                    groups[record] = first
                    waiting.extend(self.matches[record])
        return groups

    @cached_property
    def _groups_apart(self) -> dict[Pair, PairRuling]:
        return {pair_of(*map(self.group_of, claim.pair)): claim for claim in self.claims if claim.verdict == "no-match"}

    @cached_property
    def _opposed(self) -> set[Record]:
        return {group for pair in self._groups_apart for group in pair}


def admitted_by(decision: Decision) -> list[Record]:
    match decision:
        case Assign(record=record, to=Record() as other, admits_both=True):
            return [record, other]
        case Assign(record=record) | Admit(record=record):
            return [record]
    return []
