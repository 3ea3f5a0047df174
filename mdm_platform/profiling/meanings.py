"""What each column means, from its header and values. Meanings are the keys in the headers vocabulary."""

import re
from itertools import pairwise

from mdm_platform.profiling import values
from mdm_platform.profiling.columns import Column
from mdm_platform.standardizers.vocabulary import meanings, terms

Meanings = dict[Column, str]

#: The meaning of a column about which nothing is known.
UNKNOWN = ""

_SPELLINGS = {spelling.replace(" ", ""): meaning for spelling, meaning in meanings("headers", "meanings").items()}
_PRIORITY = list(dict.fromkeys(_SPELLINGS.values()))
_WHOLE_HEADERS = meanings("headers", "whole_headers")
_OTHER_PARTIES = terms("headers", "other_parties")
_NAMES = ("name", "person_name", "given_name", "family_name", "organization_name")
# Shorter spellings turn up inside unrelated words: "estate", "ethnicity".
_SHORTEST_IN_COMPOUND = 6
_SAFE_ENDINGS = ("name", "phone", "email", "birth", "zip")


def role_of(meaning: str) -> str:
    return meaning.partition("/")[0]


def header_meanings(column: Column) -> list[str]:
    """All that the header could mean, the most specific first."""
    words = column.words[:12]
    runs = {"".join(words[start:end]) for start in range(len(words)) for end in range(start + 1, len(words) + 1)}
    ends = {
        part
        for word in words
        if word not in _SPELLINGS
        for size in range(_SHORTEST_IN_COMPOUND, min(len(word), 30))
        for part in (word[:size], word[-size:])
    }
    found = {_SPELLINGS[run] for run in runs | ends if run in _SPELLINGS}
    found |= {_SPELLINGS[ending] for ending in _SAFE_ENDINGS if "".join(words).endswith(ending)}
    whole = _WHOLE_HEADERS.get(" ".join(words))
    return [whole] if whole else sorted(found, key=_PRIORITY.index)


def read_meanings(sources: list[list[Column]]) -> Meanings:
    found = {column: _meaning(column) for columns in sources for column in columns}
    for columns in sources:
        _split_names(columns, found)
        _read_neighbours(columns, found)
    _learn_from_other_sources(found)
    return found


def _meaning(column: Column) -> str:
    stated = next((each for each in header_meanings(column) if values.bears_out(role_of(each), column)), UNKNOWN)
    if column.mentions(_OTHER_PARTIES) and role_of(stated) not in ("created", "updated", "passthrough"):
        return "other_party"
    if role_of(stated) in (UNKNOWN, "name", "id", "address", "category"):
        evident = values.evident_meaning(column)
        # An order number can look like a phone number or a date, but not like an email address.
        if evident and (stated != "id" or evident == "email") and stated != "category/nationality":
            return evident
    return stated or values.likely_meaning(column) or UNKNOWN


def _split_names(columns: list[Column], found: Meanings) -> None:
    """Beside Vorname, Name is the family name; beside Apellidos, Nombre is the given name."""
    held = {found[column] for column in columns}
    missing = {"given_name", "family_name"} - held
    if not missing:
        # Beside both halves of the name, a "Contact" of one word is something else.
        named = (column for column in columns if found[column] == "name" and column.examples)
        found |= {column: UNKNOWN for column in named if column.share(values.is_one_word) > 0.5}
    if len(missing) == 1:
        for column in columns:
            if found[column] == "name" and len(column.words) == 1 and not _includes_other_half(column, columns, found):
                found[column] = missing.pop()
                return


def _includes_other_half(name: Column, columns: list[Column], found: Meanings) -> bool:
    halves = {
        value for column in columns if found[column] in ("given_name", "family_name") for value in column.distinct
    }
    return name.share(lambda value: " " in value and not halves.isdisjoint(re.split("[ ,]", value.lower()))) > 0.5


def _read_neighbours(columns: list[Column], found: Meanings) -> None:
    """Columns keep a customary order, which helps where headers do not."""
    for before, column in pairwise(columns):
        held = {found[each] for each in columns}
        if found[before] == "address" and found[column] == "id" and len(column.words) == 1 and column.variety < 1:
            found[column] = "house_number"
        if found[column] != UNKNOWN or values.is_flag(column):
            continue
        is_word = column.share(values.is_short_text) >= 0.9
        if is_word and found[before] == "given_name" and "family_name" not in held:
            found[column] = "family_name"
        elif is_word and found[before] in ("address", "postcode") and "city" not in held:
            found[column] = "city"
        elif (
            column.shape in ("9999", "99999")
            and found[before] in ("address", "city", "region")
            and "postcode" not in held
        ):
            found[column] = "postcode"


def _learn_from_other_sources(found: Meanings) -> None:
    known = {
        column: meaning for column, meaning in found.items() if role_of(meaning) in (*_NAMES, "city", "identifier")
    }
    for column in [column for column, meaning in found.items() if meaning in (UNKNOWN, "id")]:
        if len(column.distinct) < 5 or column.is_counter:
            continue
        others = (other for other in known if other.source != column.source and len(other.distinct) >= 5)
        nearest = max(others, key=column.overlap, default=None)
        if nearest and column.overlap(nearest) >= 0.3:
            found[column] = known[nearest]
