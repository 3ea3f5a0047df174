"""What the index answers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Evidence:
    """What one comparison says about two records."""

    name: str
    label: str
    fields: tuple[str, ...]
    level: str | None
    """How the values compare, such as `one typo`. None where either is missing."""
    weight: float
    """In bits: above 0 for a match, below 0 against."""


@dataclass(frozen=True)
class Score:
    probability: float
    weight: float
    evidence: list[Evidence]


@dataclass(frozen=True)
class Match:
    """An entity that a record may belong to, with its record that is most alike."""

    entity_id: str | None
    """None for a submitted record that no run has published yet."""
    source: str
    source_id: str
    probability: float
    """The model's for the two records. A rule makes it 1, or 0."""
    is_match: bool
    """Whether it reaches the threshold at which a run merges."""
    reason: str
    """`model`, or the rule that decided: `same email`, `reference to crm`, `different tax_id`."""
    weight: float | None
    """The model's log2 odds, whatever the rules say. None where there are only rules."""
    evidence: list[Evidence]


@dataclass(frozen=True)
class Receipt:
    """A submitted record's key, and its likely duplicates."""

    source: str
    source_id: str
    matches: list[Match]


@dataclass(frozen=True)
class Duplicate:
    """Another entity that the last run found alike but kept apart, with the closest pair of records."""

    entity_id: str
    source: str
    source_id: str
    probability: float
    own_source: str
    own_id: str


@dataclass(frozen=True)
class Found:
    """What a search found in one entity type."""

    entity_ids: list[str]
    fit: tuple[int, float]
    """Of the best hit. It is only for comparing with another type's."""
