"""How records are matched. Every setting has a default that needs no tuning."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from mdm_platform.config.base import Names, Section
from mdm_platform.config.comparisons import OwnComparison

Probability = Annotated[float, Field(gt=0, lt=1)]


class ExactRule(Section):
    """Records that agree on all these fields are one entity. `email` is short for `{fields: [email]}`."""

    fields: Annotated[Names, Field(min_length=1)]
    within_days: Annotated[int, Field(gt=0)] | None = None
    """Links only records that were last changed this close together."""

    @model_validator(mode="before")
    @classmethod
    def _from_fields(cls, value: Any) -> Any:
        return {"fields": value} if isinstance(value, str | list) else value


class Matching(Section):
    method: Literal["probabilistic", "exact"] = "probabilistic"
    """`exact` uses `always_link` and references alone, as an identity graph."""
    always_link: list[ExactRule] = []
    never_differ: Names = []
    """Fields of which an entity may hold only one value."""
    blocking: list[Names] = []
    """Your own blocking rules, each a list of fields that must agree. They replace the automatic keys."""
    comparisons: list[OwnComparison] = []
    """Your own comparisons, as in Splink's settings."""
    max_block_size: Annotated[int, Field(ge=2)] = 50
    """A key shared by more records than this is refined or dropped."""
    phonetic: bool = True
    nicknames: bool = True
    merge_threshold: Probability | None = None
    """Overrides the probability above which records merge."""
    review_threshold: Probability | None = None
    """Overrides the probability above which a pair is worth a steward's look."""
    cases: str | None = None
    """A CSV of pairs that every new model must get right."""
