"""Word lists, one TOML file for each subject. Entries are in folded form: lower-case ASCII words."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def _subject(subject: str) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / f"{subject}.toml").read_text(encoding="utf-8"))


def _entries(listed: str) -> list[str]:
    return [" ".join(entry.split()) for entry in listed.split(",") if entry.strip()]


def terms(subject: str, name: str) -> frozenset[str]:
    """A comma-separated list."""
    return frozenset(_entries(_subject(subject)[name]))


def meanings(subject: str, name: str) -> dict[str, str]:
    """For each spelling in a table of `meaning = "spelling, spelling"`, its meaning."""
    return {spelling: meaning for meaning, listed in _subject(subject)[name].items() for spelling in _entries(listed)}


def spellings(subject: str, name: str) -> dict[str, str]:
    """Like `meanings`, for tables whose keys are spellings too."""
    return {usual: usual for usual in _subject(subject)[name]} | meanings(subject, name)


def tables(subject: str) -> list[str]:
    return list(_subject(subject))
