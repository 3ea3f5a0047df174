"""Pieces of SQL that the shortcuts share. Patterns keep to what RE2 and Java read alike."""

from collections.abc import Iterable, Mapping

from mdm_platform.engines.sql import text, texts


def matches(value: str, pattern: str) -> str:
    whole = rf"^(?:{pattern})\z"
    return f"regexp_matches({value}, {text(whole)})"


def without(value: str, pattern: str) -> str:
    return f"regexp_replace({value}, {text(pattern)}, '', 'g')"


def extract(value: str, pattern: str, group: int = 1) -> str:
    return f"regexp_extract({value}, {text(pattern)}, {group})"


def among(value: str, options: Iterable[str]) -> str:
    return f"{value} in ({texts(sorted(options))})"


def has_phrase(value: str, phrases: Iterable[str]) -> str:
    """Whether space-separated words hold one of the phrases."""
    return f"regexp_matches({value}, {text(f'(?:^| )(?:{any_of(phrases)})(?: |$)')})"


def translated(value: str, table: Mapping[str, str]) -> str:
    branches = " ".join(f"when {text(old)} then {text(new)}" for old, new in table.items() if old != new)
    return f"case {value} {branches} else {value} end"


def any_of(phrases: Iterable[str]) -> str:
    """A pattern for phrases of letters, digits and spaces, trying the longest first."""
    return "|".join(sorted(phrases, key=lambda phrase: (-len(phrase), phrase)))
