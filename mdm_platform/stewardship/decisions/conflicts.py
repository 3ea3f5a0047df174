"""Stops a steward from overruling a colleague unawares."""

from collections.abc import Sequence

from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.descriptions import describe
from mdm_platform.stewardship.decisions.kinds import Decision, EntityDecision, Move, Override, Parent
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.store.decisions import LogRow

_NAMED = 3


class ConflictError(InputError):
    """A decision would reverse one that its steward has not seen."""

    def __init__(self, message: str, decisions: list[int], keys: list[object]) -> None:
        super().__init__(message, keys=keys)
        self.decisions = decisions
        """Those that it would reverse."""


def refuse_overruling(before: Rulings, after: Rulings, unseen: Sequence[LogRow]) -> None:
    """`after` has further entries at its end. Agreeing with an unseen decision is no conflict."""
    who = {row.id: row.who for row in unseen}
    reversed_pairs = {
        ruling.entry.sequence
        for pair, ruling in before.pairs.items()
        if pair not in after.pairs or after.pairs[pair].verdict != ruling.verdict
    }
    added = [entry.decision for entry in after.entries[len(before.entries) :]]
    at_stake = who.keys() & before.effective
    overruled = [
        entry
        for entry in before.entries
        if entry.sequence in at_stake
        and (entry.sequence in reversed_pairs or any(_replaces(new, entry.decision) for new in added))
    ]
    if not overruled:
        return
    told = [
        f"{who[entry.sequence]} decided that {describe(entry.decision)} ({entry.origin})"
        for entry in overruled[:_NAMED]
    ]
    more = f", with {len(overruled) - _NAMED:,} more" if len(overruled) > _NAMED else ""
    raise ConflictError(
        f"Nothing was recorded: meanwhile {', and '.join(told)}{more}. Decide again to overrule that.",
        [entry.sequence for entry in overruled],
        list(told),
    )


def _replaces(new: Decision, old: Decision) -> bool:
    match new, old:
        case Move(), Move():
            return new.record == old.record and new.to != old.to and old.to not in new.joining
        case Override(), Override():
            return _on_one_entity(new, old) and new.field == old.field and new.value != old.value
        case Parent(), Parent():
            return _on_one_entity(new, old) and new.parent != old.parent
    return False


def _on_one_entity(new: EntityDecision, old: EntityDecision) -> bool:
    members: set[Record] = {new.record, *new.heirs}
    return not members.isdisjoint([old.record, *old.heirs])
