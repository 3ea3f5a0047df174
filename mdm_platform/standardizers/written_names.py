"""Splits and joins people's names for display, in the script and spelling in which they were written."""

import re
import unicodedata
from typing import NamedTuple

from mdm_platform.engines.sql import text
from mdm_platform.standardizers.folding import UNSPACED, words
from mdm_platform.standardizers.names import clean_person_name, spelling
from mdm_platform.standardizers.vocabulary import terms

FAMILY_FIRST = terms("written_names", "family_first")
FAMILY_BEGINS = terms("written_names", "family_begins")

_PATRONYMIC = re.compile(r"(?i)\w+(?:вич|ьич|вна|чна)")
# Japanese and Chinese write a foreign name in its own order, with a dot between its parts.
_FOREIGN_NAME = re.compile(rf"([{UNSPACED}]+?)[・·](?:([{UNSPACED}·]+)[・·])?([{UNSPACED}]+)")
_UNSPACED_NAME = f"^[{UNSPACED}]+$"
_ASIDE = re.compile(r'\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|<[^<>]*>')
_INITIALS = re.compile(r"(?:\w\.)+|[A-Z]")


class NameParts(NamedTuple):
    given: str | None
    middle: str | None
    family: str | None

    @property
    def given_names(self) -> str | None:
        """For a table with no middle name: Mary Ann and J. Edgar stay whole, and John F. is John."""
        spelt_out = [word for word in (self.middle or "").split() if not _INITIALS.fullmatch(word)]
        return " ".join(filter(None, [self.given, *spelt_out])) or None


def split_name(full: str) -> NameParts:
    """Titles and suffixes are in no part."""
    if foreign := _FOREIGN_NAME.fullmatch(full):
        return NameParts(*foreign.groups())
    parts = _as_cleaned(full)
    if not (parts.given and parts.family) or f"{parts.family}," in full:
        return parts
    middle = (parts.middle or "").split()
    if unicodedata.normalize("NFC", parts.given).lower() in FAMILY_FIRST:
        return NameParts(" ".join([*middle, parts.family]), None, parts.given)
    if len(middle) == 1 and _PATRONYMIC.fullmatch(parts.family) and not _PATRONYMIC.fullmatch(middle[0]):
        return NameParts(middle[0], parts.family, parts.given)
    cut = next((at for at, word in enumerate(middle) if "".join(words(word)) in FAMILY_BEGINS), len(middle))
    return NameParts(parts.given, " ".join(middle[:cut]) or None, " ".join([*middle[cut:], parts.family]))


def _as_cleaned(full: str) -> NameParts:
    """The written words that `clean_person_name` reads as each part. For matching, the last word is the family name."""
    cleaned = clean_person_name(full, "") or {}
    if not cleaned.get("valid"):
        return NameParts(None, None, None)
    wanted = {part: (cleaned.get(part) or "").split() for part in NameParts._fields}
    unclaimed = [(part, place, word) for part, found in wanted.items() for place, word in enumerate(found)]
    claimed: dict[str, list[tuple[int, str]]] = {part: [] for part in wanted}
    for written in _written_words(full, "".join(wanted["family"])):
        folded = spelling(words(written)).split()
        # The syllables of an unspaced name are read as one word.
        for reading in (["".join(folded)], [spelling(["".join(words(written))])], folded):
            if taken := _claim(unclaimed, reading):
                claimed[taken[0]].append((taken[1], written))
                break
    return NameParts(*(" ".join(written for _, written in sorted(found)) or None for found in claimed.values()))


def _claim(unclaimed: list[tuple[str, int, str]], reading: list[str]) -> tuple[str, int] | None:
    """Takes a written word's folded words off the list. It belongs to the part, and the place, of the first."""
    first = None
    for word in reading:
        if (found := next((entry for entry in unclaimed if entry[2] == word), None)) is None:
            break
        unclaimed.remove(found)
        first = first or found[:2]
    return first


def _written_words(full: str, family: str) -> list[str]:
    found = re.findall(r"[^\s,、，]+", _ASIDE.sub(" ", full))
    if len(found) == 1 and re.match(_UNSPACED_NAME, whole := found[0]):
        for cut in range(1, len(whole)):
            if spelling(["".join(words(whole[:cut]))]) == family:
                return [whole[:cut], whole[cut:]]
    return found


def in_spoken_order(full: str, parts: NameParts) -> str:
    """Turns "Berg, Anna van den" round, and leaves "Walter Prewitt, Jr." alone."""
    first, *rest = (piece.strip() for piece in full.split(","))
    if not (rest and parts.given and parts.family) or parts.given not in rest[0] or re.match(_UNSPACED_NAME, first):
        return full
    return ", ".join(filter(None, [f"{rest[0]} {first}", *rest[1:]]))


def join_name(given: str | None, middle: str | None, family: str | None) -> str | None:
    """Chinese, Japanese and Korean names put the family first, with no space."""
    if given and family and re.match(_UNSPACED_NAME, family + given):
        return family + given
    # A given name of several words already has its middle names.
    return " ".join(filter(None, [given, None if given and " " in given else middle, family])) or None


def join_name_sql(given: str, middle: str, family: str) -> str:
    """`join_name` as SQL."""
    further = f"case when {given} like '% %' then null else {middle} end"
    return f"""case when regexp_matches({family} || {given}, {text(_UNSPACED_NAME)}) then {family} || {given}
        else nullif(concat_ws(' ', {given}, {further}, {family}), '') end"""
