"""How golden values are chosen."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from mdm_platform.config.base import Names, Section, listed

NamedRule = Literal[
    "most_recent", "oldest", "most_frequent", "most_complete", "longest", "shortest", "min", "max",
    "valid", "sum", "collect",
]  # fmt: skip


class SourcePriority(Section):
    source_priority: Annotated[Names, Field(min_length=1)]
    """Sources, most trusted first. Those left out come last."""


class DecayingTrust(Section):
    trust: Annotated[dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]], Field(min_length=1)]
    """Each source's trust in a fresh value. Sources left out come last."""
    half_life_days: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 365
    """The age at which a value has lost half its trust."""


class CustomOrder(Section):
    order_by: str
    """A SQL ordering over the record's fields, `source`, `source_id`, `_created_at` and `_updated_at`."""


_RULE_KEYS = {"source_priority": "SourcePriority", "trust": "DecayingTrust", "order_by": "CustomOrder"}


def _form_of(rule: Any) -> str | None:
    if isinstance(rule, dict):
        # A near miss picks a form too, which then suggests the right spelling.
        return next((_RULE_KEYS[near] for key in rule for near in get_close_matches(key, _RULE_KEYS, n=1)), None)
    if isinstance(rule, str) and rule in _RULE_KEYS:
        return None
    return type(rule).__name__ if isinstance(rule, Section) else "NamedRule"


Rule = NamedRule | SourcePriority | DecayingTrust | CustomOrder

_TaggedRule = Annotated[
    Annotated[NamedRule, Tag("NamedRule")]
    | Annotated[SourcePriority, Tag("SourcePriority")]
    | Annotated[DecayingTrust, Tag("DecayingTrust")]
    | Annotated[CustomOrder, Tag("CustomOrder")],
    Discriminator(
        _form_of,
        custom_error_type="unknown_rule",
        custom_error_message=f"a rule is one of {', '.join(get_args(NamedRule))}, "
        "or `source_priority: [a, b]`, `trust: {a: 0.9, b: 0.5}` or `order_by: SQL`",
    ),
]


def _chainable(rules: list[Rule]) -> list[Rule]:
    if "sum" in rules and len(rules) > 1:
        raise ValueError("sum adds up every record, so it leaves no ties for other rules to break")
    if "collect" in rules[1:]:
        raise ValueError("collect must come first; the rules after it order the list")
    return rules


Rules = Annotated[
    list[_TaggedRule],
    BeforeValidator(listed, json_schema_input_type=_TaggedRule | list[_TaggedRule]),
    AfterValidator(_chainable),
]


class Group(Section):
    """Fields whose golden values all come from one record."""

    fields: Annotated[Names, Field(min_length=1)]
    """The fields of the group."""
    survivorship: Rules = []
    """Rules that choose the record. With `collect`, a column named after the group lists every distinct one."""
