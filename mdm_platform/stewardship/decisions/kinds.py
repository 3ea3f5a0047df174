"""What a steward can decide. These models are also the stored form of the log's payloads.

A decision names records and never entity IDs, so it keeps its meaning when clusters change.
"""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict

from mdm_platform.records import Record

Verdict = Literal["match", "no-match"]


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: ClassVar[str]
    record: Record

    @property
    def subjects(self) -> list[Record]:
        """The records without which this decision means nothing."""
        return [self.record]

    def without(self, erased: Collection[Record]) -> "Decision":
        """This decision with no mention of erased records, none of which is among its subjects."""
        return self


class PairDecision(Decision):
    other: Record

    @property
    def subjects(self) -> list[Record]:
        return [self.record, self.other]


class Match(PairDecision):
    """Two records are one entity."""

    kind = "match"
    primary: Record | None = None


class NoMatch(PairDecision):
    """Two records are never one entity, whatever lies between them."""

    kind = "no-match"


class Move(Decision):
    """One record goes to another's entity, or to a new one."""

    kind = "move"
    to: Record | None = None
    joining: list[Record] = []
    """The records of the entity that it goes to. Earlier no-matches with them end."""
    leaving: list[list[Record]] = []
    """The records of each entity that it must not be in."""

    def without(self, erased: Collection[Record]) -> "Move":
        return self.model_copy(
            update={
                "to": None if self.to in erased else self.to,
                "joining": [record for record in self.joining if record not in erased],
                "leaving": [[record for record in entity if record not in erased] for entity in self.leaving],
            }
        )


class Assign(Move):
    """A move that also lets a record out of the pending area."""

    kind = "assign"


class Primary(Decision):
    """A record's ID survives a merge, and its values are preferred."""

    kind = "primary"


class Override(Decision):
    """A golden value, set by hand on the entity that holds a record."""

    kind = "override"
    field: str
    value: str | None
    until_changed: bool = False
    replaced: str | None = None
    """What the sources gave at the time."""
    heirs: list[Record] = []
    """The entity's other records, oldest first. The next one carries the override if its record leaves."""

    def without(self, erased: Collection[Record]) -> "Override":
        return self.model_copy(update={"heirs": [record for record in self.heirs if record not in erased]})


UNDO = "undo"
_KINDS = {kind.kind: kind for kind in (Match, NoMatch, Move, Assign, Primary, Override)}


def to_payload(decision: Decision) -> dict[str, Any]:
    return decision.model_dump(mode="json", exclude_defaults=True)


def from_payload(kind: str, payload: Mapping[str, Any]) -> Decision | None:
    """None for the rows that have no payload: undos, and decisions about erased records."""
    return _KINDS[kind].model_validate(payload) if payload else None


def forget(kind: str, payload: Mapping[str, Any], erased: Collection[Record]) -> dict[str, Any] | None:
    """The payload to store after an erasure, or None if the decision names none of the erased records."""
    decision = from_payload(kind, payload)
    if decision is None:
        return None
    if any(record in erased for record in decision.subjects):
        return {}
    kept = decision.without(erased)
    return None if kept == decision else to_payload(kept)
