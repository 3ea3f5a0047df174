"""Folded phrases that stand for "no value"."""

from collections.abc import Iterable

from mdm_platform.standardizers.expressions import among
from mdm_platform.standardizers.vocabulary import terms

#: The empty phrase is what "-", "?" and blanks fold to.
IN_NAMES = terms("placeholders", "anywhere") | {""}
IN_TEXT = IN_NAMES | terms("placeholders", "outside_names")
IN_DETAILS = IN_TEXT | terms("placeholders", "in_details")

#: Digits typed to get past a form: one digit repeated, or a run along the keyboard.
FILLER_DIGITS = "0+|" + "|".join(f"{digit}{{6,}}" for digit in "123456789") + "|0?1234567(?:8|89|890)?|9876543210?"


def blank_sql(value: str, own: Iterable[str]) -> str:
    """Whether text of no particular type is blank, or one of its field's `own` placeholders."""
    return among(f"lower(trim({value}))", {"", *(placeholder.strip().lower() for placeholder in own)})


def likely_placeholder_sql(value: str, own: Iterable[str] = ()) -> str:
    """Whether it is that, or reads like one of the common placeholders."""
    phrase = f"trim(regexp_replace(lower({value}), '[ ./?#*()_-]+', ' ', 'g'))"
    return f"({blank_sql(value, own)} or {among(phrase, IN_TEXT)})"
