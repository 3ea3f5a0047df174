"""How golden values are chosen."""

from typing import Annotated, Literal

from mdm_platform.config.base import ONE_OR_MANY, Names, Section

NamedRule = Literal["most_recent", "oldest", "most_frequent", "longest", "shortest", "min", "max", "sum", "collect"]


class SourcePriority(Section):
    source_priority: Names
    """Sources, most trusted first."""


class DecayingTrust(Section):
    trust: dict[str, float]
    """Each source's trust in a fresh value."""
    half_life_days: float = 365


class CustomOrder(Section):
    order_by: str
    """A SQL ordering over the record's fields."""


Rule = NamedRule | SourcePriority | DecayingTrust | CustomOrder
Rules = Annotated[list[Rule], ONE_OR_MANY]


class Group(Section):
    """Fields whose golden values all come from one record."""

    fields: Names
    survivorship: Rules = []
