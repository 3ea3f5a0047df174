"""Titles, free text, categories and identifiers."""

import re

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import among, matches, without
from mdm_platform.standardizers.folding import fold, phrase, words

# Model numbers and sizes stay whole: dsc-w170, 1/2, 2.5.
_TOKEN = re.compile(r"[a-z0-9]+(?:[-/.][a-z0-9]+)*")
_SIGNED = re.compile(r"[a-z0-9]{1,3}[+-]+")
_FILLER_IDENTIFIER = re.compile(f"{placeholders.FILLER_DIGITS}|x+")
_NO_IDENTIFIER = frozenset(entry.replace(" ", "") for entry in placeholders.IN_DETAILS)
_LONGEST_PLACEHOLDER = max(map(len, placeholders.IN_TEXT))

# A spreadsheet has rounded these digits away (1.23457E+15), so that different identifiers look alike.
_ROUNDED = re.compile(r"[0-9][.,][0-9]+[eE]\+[0-9]+")


def clean_text(value: str, _: str) -> Cleaned:
    if phrase(value) in placeholders.IN_TEXT:
        return None
    return {"clean": " ".join(_TOKEN.findall(fold(value))), "valid": True}


def _text_shortcut(_: str) -> Shortcut:
    folded = without("lower(value)", "['`]")
    return Shortcut(
        shape="[ -~]+",
        steps=({"clean": f"array_to_string(regexp_extract_all({folded}, '{_TOKEN.pattern}', 0), ' ')"},),
        unless=f"coalesce(length(clean), 0) <= {_LONGEST_PLACEHOLDER}",
    )


def clean_category(value: str, _: str) -> Cleaned:
    folded = fold(value).strip()
    # The sign is all that tells blood group A+ from A-.
    clean = folded if _SIGNED.fullmatch(folded) else phrase(value)
    return None if clean in placeholders.IN_TEXT else {"clean": clean, "valid": True}


def clean_identifier(value: str, _: str) -> Cleaned:
    if _ROUNDED.fullmatch(value.strip()):
        return UNREADABLE
    clean = "".join(words(value))
    if clean in _NO_IDENTIFIER or _FILLER_IDENTIFIER.fullmatch(clean):
        return None
    return {"clean": clean, "valid": True}


def identifier_sql(value: str) -> str:
    """The clean form of an identifier written in ASCII, or null. Other scripts need Python, and give null."""
    clean = without(f"lower({value})", "[^a-z0-9]")
    unusable = f"not {matches(value, '[ -~]*')} or {matches(f'trim({value})', _ROUNDED.pattern)}"
    missing = f"{among(clean, _NO_IDENTIFIER)} or {matches(clean, _FILLER_IDENTIFIER.pattern)}"
    return f"case when {unusable} or {missing} then null else {clean} end"


def _identifier_shortcut(_: str) -> Shortcut:
    return Shortcut(shape="[ -~]+", steps=({"clean": identifier_sql("value")},), unless="clean is null")


TEXT = Standardizer(clean_text, _text_shortcut, longest=None)
CATEGORY = Standardizer(clean_category)
IDENTIFIER = Standardizer(clean_identifier, _identifier_shortcut)
