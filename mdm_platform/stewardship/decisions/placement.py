"""Puts the rulings on the records that are live now, and finds the decisions that are left with none."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import EntityDecision, Match, Move, NoMatch, Override, Parent
from mdm_platform.stewardship.decisions.rulings import Entry, Pair, PairRuling, Rulings, pair_of


@dataclass(frozen=True)
class Placement:
    rulings: Rulings
    live: Collection[Record]
    survivors: Mapping[Record, Record]
    """For a record that its source merged away, the one that won. For a key in another spelling, its record."""
    companions: Mapping[Record, Sequence[Record]]
    """For a record that is gone, the live records of the entity that it was last in, oldest first."""

    def pairs(self) -> Iterator[PairRuling]:
        for ruling in self.rulings.pairs.values():
            if pair := self._placed(ruling):
                yield ruling._replace(pair=pair)

    def itself(self, record: Record) -> Record | None:
        record = self.survivors.get(record, record)
        return record if record in self.live else None

    def bearer(self, entry: Entry, decision: EntityDecision) -> Record | None:
        """The record that carries a decision about an entity."""
        bearers = self.rulings.bearers(entry, decision)
        return next(filter(None, map(self.itself, bearers)), None) or self.in_entity_of(bearers[0])

    def in_entity_of(self, record: Record) -> Record | None:
        return self.itself(record) or next(iter(self.companions.get(record, ())), None)

    def missing(self, entry: Entry) -> Record | None:
        """The record for want of which a decision has no effect."""
        match decision := entry.decision:
            case Match() | NoMatch():
                if self._placed(PairRuling(pair_of(*decision.subjects), "match", entry)):
                    return None
                gone = [record for record in decision.subjects if record not in self.live]
                return None if isinstance(decision, Match) and self._still_joins(decision) else gone[0]
            case Move(to=Record() as to) if self.itself(decision.record) and not self.in_entity_of(to):
                return None if self._stand_ins.get(to) not in (None, decision.record) else to
            case Parent(parent=Record() as parent) if not self.in_entity_of(parent):
                return parent
            case Override() | Parent():
                return None if self.bearer(entry, decision) else decision.record
        return None if self.itself(decision.record) else decision.record

    def _still_joins(self, match: Match) -> bool:
        """Its source has merged the two, or it is a link in a chain between live records."""
        if all(map(self.itself, match.subjects)):
            return True
        is_link = all(self.itself(end) or len(self.rulings.matches.get(end, ())) > 1 for end in match.subjects)
        return is_link and len(self._live_members[self.rulings.group_of(match.record)]) > 1

    @cached_property
    def _live_members(self) -> Mapping[Record, list[Record]]:
        """Of each chain of matches."""
        members = defaultdict(list)
        for record in sorted(self.rulings.matches):
            if live := self.itself(record):
                members[self.rulings.group_of(record)].append(live)
        return members

    def _placed(self, ruling: PairRuling) -> Pair | None:
        # What a move kept apart was that one record, and not whoever it was matched with.
        is_own = ruling.verdict == "no-match" and isinstance(ruling.entry.decision, Move)
        left, right = (self.itself(end) or (None if is_own else self._stand_ins.get(end)) for end in ruling.pair)
        return pair_of(left, right) if left and right and left != right else None

    @cached_property
    def _stand_ins(self) -> dict[Record, Record]:
        """A move is to an entity, and a chain of matches is one entity, so neither ends with one deleted record."""
        rulings, members = self.rulings, self._live_members
        stand_ins = {record: group[0] for record in rulings.matches if (group := members[rulings.group_of(record)])}
        for _, move in rulings.moves:
            if move.to and self.itself(move.record) and (heir := self._heir(move.to)):
                stand_ins[move.to] = heir
        return stand_ins

    def _heir(self, gone: Record) -> Record | None:
        """One that is matched with it already would tie the moved records only to each other."""
        return next((one for one in self.companions.get(gone, ()) if self.rulings.verdict(gone, one) is None), None)
