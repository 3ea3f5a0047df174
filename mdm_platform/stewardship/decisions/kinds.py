"""What a steward can decide. These models are also the stored form of the log's payloads.

A decision names records and never entity IDs, so it keeps its meaning when clusters change.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict

from mdm_platform.records import Record

Verdict = Literal["match", "no-match"]


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: ClassVar[str]
    record: Record
    holders: list[tuple[Record, int]] = []
    """Who held each named key at the time, where that was no longer its first holder."""
    request: str | None = None
    """The caller's name for the save, by which a retry is recognised."""

    @property
    def subjects(self) -> list[Record]:
        """The records without which this decision means nothing."""
        return [self.record]

    @property
    def records(self) -> set[Record]:
        """All that it names."""
        return set(_records_in([value for _, value in self]))

    def with_records(self, rename: Callable[[Record], Record]) -> Self:
        return self.model_copy(update={field: _renamed(value, rename) for field, value in self})

    def without(self, erased: Collection[Record]) -> Self:
        """This decision with no mention of erased records, none of which is among its subjects."""
        holders = [(record, holder) for record, holder in self.holders if record not in erased]
        trimmed = {field: _trimmed(value, erased) for field, value in self}
        return self.model_copy(update=trimmed | {"holders": holders})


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
    passed_over: list[list[Record]] = []
    """The records of each look-alike that was not chosen. It stays apart from them, unless a steward joins the two."""


class Assign(Move):
    """A move that also lets a record out of the pending area."""

    kind = "assign"
    admits_both: bool = False
    """The record that it goes to was waiting too."""


class Admit(Decision):
    """Lets a record out of the pending area, for the matcher to place."""

    kind = "admit"


class Primary(Decision):
    """A record's ID survives a merge, and its values are preferred."""

    kind = "primary"


class EntityDecision(Decision):
    """About the entity that holds a record."""

    heirs: list[Record] = []
    """The entity's other records, oldest first. The next one carries the decision if its record leaves."""


class Override(EntityDecision):
    """A golden value, set by hand."""

    kind = "override"
    field: str
    value: str | None
    until_changed: bool = False
    replaced: str | None = None
    """What the sources gave at the time."""


class Parent(EntityDecision):
    """An entity's place in the hierarchy, whatever its sources say."""

    kind = "parent"
    parent: Record | None = None
    """A record of the parent entity. Without one, the entity is a root."""

    @property
    def subjects(self) -> list[Record]:
        return [self.record, self.parent] if self.parent else [self.record]


UNDO = "undo"
_KINDS = {kind.kind: kind for kind in (Match, NoMatch, Move, Assign, Admit, Primary, Override, Parent)}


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


def _records_in(value: object) -> Iterator[Record]:
    if isinstance(value, Record):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _records_in(item)


def _renamed(value: object, rename: Callable[[Record], Record]) -> object:
    if isinstance(value, Record):
        return rename(value)
    return [_renamed(item, rename) for item in value] if isinstance(value, list) else value


def _trimmed(value: object, erased: Collection[Record]) -> object:
    if isinstance(value, list):
        return [_trimmed(item, erased) for item in value if not (isinstance(item, Record) and item in erased)]
    return None if isinstance(value, Record) and value in erased else value
