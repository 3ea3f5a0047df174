"""What a column's values look like."""

import re
from collections.abc import Callable

from mdm_platform.config.fields import FieldType
from mdm_platform.profiling import headers
from mdm_platform.profiling.columns import Column
from mdm_platform.standardizers import organizations, places
from mdm_platform.standardizers.base import Recognition
from mdm_platform.standardizers.fields import STANDARDIZERS
from mdm_platform.standardizers.folding import phrase, words
from mdm_platform.standardizers.nicknames import nickname_roots
from mdm_platform.standardizers.numbers import is_number

_ORGANIZATION_WORDS = headers.terms("organization_words")
_SEXES = headers.terms("sexes")
_SALUTATIONS = headers.terms("salutations")
_STATES_OF_THINGS = headers.terms("states_of_things")
_GENERATIONS = headers.terms("generations")
_SUBSCRIPTIONS = headers.terms("subscriptions")

_RECOGNITIONS: dict[str, Recognition] = {name: each.recognition for name, each in STANDARDIZERS.items()}
#: Roles that are no field type, and the type whose values they have.
_WRITTEN_AS = {"created": "date", "updated": "date"}
_NAMES = ("name", "person_name", "given_name", "family_name", "organization_name")
#: In fewer values than this, repeats prove nothing.
_ENOUGH = 20

is_code = re.compile(r"(?=.*\d)[\w./#:{}+|-]{1,64}").fullmatch
_has_numbered_path = re.compile(r"\.\w+/.*\d").search
_is_prefixed = re.compile(r"[A-Za-z]+[-_]?\d").match
_is_guid = re.compile(r"\{?[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}\}?").fullmatch


def clean(field_type: FieldType, value: str) -> str:
    return str((STANDARDIZERS[field_type].clean(value, "") or {}).get("clean") or "")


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


def is_salutation(value: str) -> bool:
    return _SALUTATIONS.issuperset(words(value))


def _is_given_name(value: str) -> bool:
    return phrase(value) in nickname_roots()


def _is_given_and_family(value: str) -> bool:
    return is_person(value) and _is_given_name(words(value)[0])


def _has_letters(value: str) -> bool:
    return re.search(r"[^\W\d]", value) is not None and "@" not in value


def is_flag(column: Column) -> bool:
    return column.share(lambda value: phrase(value) in _STATES_OF_THINGS) > 0.8


def is_label(column: Column) -> bool:
    """Whether a few values repeat so often that none can stand for one entity."""
    return len(column.values) >= _ENOUGH and len(column.distinct) <= max(1, min(10, len(column.values) / 10))


def holds_guids(column: Column) -> bool:
    return column.share(_is_guid) >= 0.9


def holds_numbers(column: Column) -> bool:
    return column.share(lambda value: is_number(value) and not _is_prefixed(value)) >= 0.9


def holds_objects(column: Column) -> bool:
    """A list of JSON objects. The first of them have columns of their own."""
    return column.share(lambda value: value.startswith(("[{", '{"'))) >= 0.9


def holds_subscriptions(column: Column) -> bool:
    """Statuses such as "unsubscribed". A yes or no among them could mean either."""
    if len(column.distinct) > 10 or not any(value.endswith(tuple(_SUBSCRIPTIONS)) for value in column.distinct):
        return False
    return bears_out("opt_out", column) and not column.share(lambda value: clean("boolean", value))


def links_to_one_site(column: Column) -> bool:
    """As each record's own address in the system that exported it does."""
    is_numbered = len(column.distinct) > 1 and column.share(_has_numbered_path) >= 0.9
    return is_numbered and len({clean("website", value) for value in column.examples}) == 1


def _holds_countries(column: Column) -> bool:
    countries = column.share(lambda value: phrase(value) in places.COUNTRIES)
    return countries >= 0.7 and countries > column.share(lambda value: phrase(value) in places.REGIONS)


def _holds_generations(column: Column) -> bool:
    """Few people have one. Numerals alone may be tiers, and Jr. or Sr. in every row a grade or a salutation."""
    is_generation = column.share(lambda value: phrase(value) in _GENERATIONS) >= 0.9
    return is_generation and "jr" in column.distinct and column.fill < 0.5


def bears_out(role: str, column: Column) -> bool:
    """Whether the values allow what the header says. An empty column allows anything."""
    if not column.examples or role in ("passthrough", "other_party", "deleted"):
        return True
    if role in ("id", "merged"):
        return column.share(lambda value: " " not in value or is_code(value.replace(" ", ""))) >= 0.5
    if role == "region" and _holds_countries(column):
        return False
    if role == "family_name" and column.share(_is_given_and_family) >= 0.3:
        return False
    if role == "person_name" and column.share(has_legal_form) >= 0.3:
        return False
    if role in ("region", "name", "organization_name", "identifier") and is_flag(column):
        return False
    if role in _NAMES and column.share(is_code) >= 0.8:
        return False
    if role == "identifier":
        return column.share(lambda value: len(words(value)) <= 6) >= 0.5 and not is_label(column)
    recognition = _RECOGNITIONS.get(_WRITTEN_AS.get(role, role), Recognition())
    return column.share(recognition.plausible or _has_letters) >= 0.5


def evident_meaning(column: Column) -> str | None:
    """What the values are beyond reasonable doubt, whatever the header."""
    for name, recognition in _RECOGNITIONS.items():
        if recognition.evident and column.share(recognition.evident) >= recognition.evident_share:
            return name
    return "country" if _holds_countries(column) and not is_flag(column) else None


def likely_meaning(column: Column) -> str | None:
    """What the values suggest when the header says nothing."""
    if len(column.distinct) > 1 and column.share(lambda value: phrase(value) in _SEXES) >= 0.9:
        return "category/sex"
    if column.share(lambda value: phrase(value) in places.REGIONS) >= 0.8 and not is_flag(column):
        return "region"
    if holds_guids(column):
        return "id"
    if _holds_generations(column):
        return "name_suffix"
    if column.variety < 0.05:
        return None
    tests: list[tuple[str, Callable[[str], object], float]] = [
        ("organization_name", has_legal_form, 0.3),
        ("person_name", is_person, 0.3),
        ("given_name", _is_given_name, 0.4),
    ]
    return next((meaning for meaning, test, least in tests if column.share(test) >= least), None)
