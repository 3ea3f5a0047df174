"""What a column's values look like."""

import re
from collections.abc import Callable

from mdm_platform.profiling.columns import Column
from mdm_platform.standardizers import addresses, dates, numbers, organizations, places
from mdm_platform.standardizers.base import Cleaned
from mdm_platform.standardizers.folding import phrase, words
from mdm_platform.standardizers.nicknames import nickname_roots
from mdm_platform.standardizers.vocabulary import terms

_ORGANIZATION_WORDS = terms("headers", "organization_words")
_SEXES = terms("headers", "sexes")
_STATES_OF_THINGS = terms("headers", "states_of_things")

_is_email = re.compile(r"[^@\s]@[\w-]+\.\w").search
_is_link = re.compile(
    r"(?i)(?:https?://|www\.)\S+|[a-z0-9.-]+\.(?:com|org|net|io|edu|gov|co\.[a-z]{2})(?:/\S*)?"
).fullmatch
_is_host = re.compile(r"(?i)(?:^|[/\s.])[\w-]+\.[a-z]{2,}(?:$|[/\s:?,;])").search
_is_lettered_postcode = re.compile(r"(?i)[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|[a-z]\d[a-z] \d[a-z]\d|\d{5}-\d{4}").fullmatch
_is_written_as_phone = re.compile(
    r"(?:\+\d[\d ()./-]{7,18}|(?:1[ -])?\(?\d{3}\)?[ ./-]{1,2}\d{3}[ .-]\d{4}"
    r"|\(?0\d{1,4}\)?[ /-][\d -]{6,12})(?: ?(?:x|ext).*)?"
).fullmatch
is_code = re.compile(r"(?=.*\d)[\w ./#:{}+-]{1,64}").fullmatch


def _is_valid(cleaned: Cleaned) -> bool:
    return cleaned is None or bool(cleaned["valid"])


def is_date(value: str) -> bool:
    return any(_is_valid(dates.clean_date(value, order)) for order in ("day_first", "month_first"))


def is_number(value: str) -> bool:
    lettered = len(re.findall(r"[^\W\d]", value)) > 3
    return not lettered and any(_is_valid(numbers.clean_number(value, mark)) for mark in ".,")


def has_legal_form(value: str) -> bool:
    return bool((organizations.clean_organization_name(value, "") or {}).get("legal_form"))


def is_organization(value: str) -> bool:
    return has_legal_form(value) or "&" in value or not _ORGANIZATION_WORDS.isdisjoint(words(value))


def is_person(value: str) -> bool:
    found = words(value)
    named = 2 <= len(found) <= 4 and any(len(word) > 2 and word in nickname_roots() for word in found[:2])
    return named and all(map(str.isalpha, found)) and "'s" not in value and not is_organization(value)


def is_short_text(value: str) -> bool:
    return len(words(value)) <= 3 and not re.search(r"[\d@]", value)


def is_one_word(value: str) -> bool:
    return len(words(value)) == 1


def _is_given_name(value: str) -> bool:
    return phrase(value) in nickname_roots()


def _is_given_and_family(value: str) -> bool:
    return is_person(value) and _is_given_name(words(value)[0])


def _is_address(value: str) -> bool:
    found = words(value)
    return len(found) >= 3 and found[0][0].isdigit() and any(word in addresses.STREET_TYPES for word in found[2:6])


def _is_full_date(value: str) -> bool:
    return len(words(value)) >= 3 and is_date(value) and not _is_written_as_phone(value)


def _has_letters(value: str) -> bool:
    return re.search(r"[^\W\d]", value) is not None and "@" not in value


def _digits(value: str) -> int:
    return sum(map(str.isdigit, value))


def is_flag(column: Column) -> bool:
    return column.share(lambda value: phrase(value) in _STATES_OF_THINGS) > 0.8


def _holds_countries(column: Column) -> bool:
    countries = column.share(lambda value: phrase(value) in places.COUNTRIES)
    return countries >= 0.7 and countries > column.share(lambda value: phrase(value) in places.REGIONS)


#: For each role, what half of the values must pass for a header to be believed.
_PLAUSIBLE: dict[str, Callable[[str], object]] = {
    "email": lambda value: "@" in value,
    "phone": lambda value: _digits(value) >= 5 and not _is_full_date(value),
    "website": _is_host,
    "latitude": lambda value: _is_valid(numbers.LATITUDE.clean(value, "")),
    "longitude": lambda value: _is_valid(numbers.LONGITUDE.clean(value, "")),
    "postcode": lambda value: _digits(value) and len(value) <= 10,
    "house_number": lambda value: _digits(value) and len(value) <= 10,
    "number": is_number,
    "identifier": lambda value: len(words(value)) <= 6,
    "id": lambda value: is_code(value) or " " not in value,
    "category": lambda value: len(value) <= 80,
    **dict.fromkeys(("date", "created", "updated"), lambda value: is_date(value) or value.isdigit()),
    **dict.fromkeys(("passthrough", "text"), bool),
}


def bears_out(role: str, column: Column) -> bool:
    """Whether the values allow what the header says. An empty column allows anything."""
    if not column.examples or role == "passthrough":
        return True
    if role == "region" and _holds_countries(column):
        return False
    if role == "family_name" and column.share(_is_given_and_family) >= 0.3:
        return False
    if role in ("region", "name", "organization_name", "identifier") and is_flag(column):
        return False
    return column.share(_PLAUSIBLE.get(role, _has_letters)) >= 0.5


def evident_meaning(column: Column) -> str | None:
    """What the values are beyond reasonable doubt, whatever the header."""
    tests: list[tuple[str, Callable[[str], object], float]] = [
        ("email", _is_email, 0.6),
        ("website", _is_link, 0.7),
        ("postcode", _is_lettered_postcode, 0.6),
        ("date", _is_full_date, 0.8),
        ("phone", _is_written_as_phone, 0.5),
        ("address", _is_address, 0.5),
    ]
    found = next((meaning for meaning, test, least in tests if column.share(test) >= least), None)
    return found or ("country" if _holds_countries(column) and not is_flag(column) else None)


def likely_meaning(column: Column) -> str | None:
    """What the values suggest when the header says nothing."""
    if len(column.distinct) > 1 and column.share(lambda value: phrase(value) in _SEXES) >= 0.9:
        return "category/sex"
    if column.share(lambda value: phrase(value) in places.REGIONS) >= 0.8 and not is_flag(column):
        return "region"
    if column.variety < 0.05:
        return None
    tests = [
        ("organization_name", has_legal_form, 0.3),
        ("person_name", is_person, 0.3),
        ("given_name", _is_given_name, 0.4),
    ]
    return next((meaning for meaning, test, least in tests if column.share(test) >= least), None)
