"""What each column means, from its header and values. Meanings are the keys in the headers vocabulary."""

import re
from collections.abc import Sequence
from itertools import pairwise

from mdm_platform.profiling import headers, values
from mdm_platform.profiling.columns import CUSTOMERS, Column, Sample

Meanings = dict[Column, str]

#: The meaning of a column about which nothing is known.
UNKNOWN = ""

_LABEL_WORDS = headers.terms("label_words")
_USES = headers.table("uses")
_FOUR_OR_FIVE_DIGITS = re.compile("[0-9]{4,5}")
_NUMBER_AND_WORDS = re.compile(r"\d\w* [^\W\d]{3}|[^\W\d]{3}\.? \d")
_NAMES = ("name", "person_name", "given_name", "family_name", "organization_name")
#: What can have a label beside it, such as "Phone 1 - Type".
_LABELLED = (*_NAMES, "email", "phone", "website", "identifier", "address", "city", "region", "postcode", "country")
_NEVER_EVIDENCE = ("passthrough", "other_party", "boolean", "opt_out", "deleted", "merged", "created", "updated")


def role_of(meaning: str) -> str:
    return meaning.partition("/")[0]


def read_meanings(samples: Sequence[Sample]) -> Meanings:
    found: Meanings = {}
    for sample in samples:
        subject = _stated_subject(sample)
        found |= {column: _meaning(column, subject) for column in sample.columns}
        if shown := _shown_subject(sample, found):
            found |= {column: _meaning(column, subject | shown) for column in sample.columns}
        _split_names(sample.columns, found)
        _read_neighbours(sample.columns, found)
    _learn_from_other_sources(found)
    return found


def _stated_subject(sample: Sample) -> set[str]:
    """Words for what the file lists. In a list of partners or agents, those are no other party."""
    first = sample.columns[0]
    said = first.words if first.is_named_as_id and first.never_repeats else []
    said = [*said, *sample.name_words] if len(sample.name_words) == 1 else said
    return {word.removesuffix("s") for word in said if _is_party(word.removesuffix("s"))}


def _shown_subject(sample: Sample, found: Meanings) -> set[str]:
    """A file is about its doctors or owners if they are many, and it names nothing else as often."""
    own = [len(column.distinct) for column in sample.columns if role_of(found[column]) in (*_NAMES, "title")]
    for column in sample.columns:
        is_varied = len(column.distinct) > max(10, 2 * max(own, default=0), len(column.values) / 5)
        if role_of(found[column]) == "other_party" and is_varied and column.share(values.is_short_text) >= 0.5:
            return set(filter(_is_party, column.words))
    return set()


def _is_party(word: str) -> bool:
    return any(role_of(meaning) == "other_party" for meaning in headers.header_meanings([word]))


def _meaning(column: Column, subject: set[str]) -> str:
    if values.holds_objects(column):
        return "passthrough"
    words = [word for word in column.words if word not in subject] or ["name"] * bool(column.words)
    suggested = headers.header_meanings(words)
    is_known = any(role_of(each) in ("number", "identifier") for each in suggested)
    if _names_a_thing(words) and not is_known and column.never_repeats and column.share(values.is_code) >= 0.9:
        return "id"
    stated = next((each for each in suggested if values.bears_out(role_of(each), column)), UNKNOWN)
    role, last_word = role_of(stated), "".join(column.words[-1:])
    if role != "other_party" and values.holds_subscriptions(column):
        return "opt_out"
    if role in ("opt_out", "boolean", "deleted") and not column.examples and last_word in ("reason", "mode", "source"):
        return "passthrough"
    if role in _NEVER_EVIDENCE:
        return "id" if role == "passthrough" and last_word == "id" else stated
    evident = values.evident_meaning(column)
    if role in _LABELLED and evident != role and len(column.words) > 1:
        if last_word in _LABEL_WORDS:
            return "passthrough"
        if last_word == "id" and role not in ("identifier", "email"):
            return "id"
    # An order number can look like a phone number or a date, but not like an email address.
    is_vague = role in (UNKNOWN, "name", "address", "category") and stated != "category/nationality"
    if evident and (is_vague or (role == "id" and evident == "email")):
        return evident
    if not stated and "".join(column.words) in _USES and column.share(_NUMBER_AND_WORDS.search) >= 0.5:
        return "address"
    return stated or values.likely_meaning(column) or UNKNOWN


def _names_a_thing(words: list[str]) -> bool:
    """As "Customer" and "Material" do, which head a column of numbers as often as one of names."""
    return len(words) == 1 and (words[0] in CUSTOMERS or bool(headers.nouns_in(words)))


def _split_names(columns: list[Column], found: Meanings) -> None:
    """Beside Vorname, Name is the family name; beside Apellidos, Nombre is the given name."""
    held = {found[column] for column in columns if column.fill}
    missing = {"given_name", "family_name"} - held
    if not missing:
        # Beside both halves of the name, a "Contact" of one word is something else.
        named = (column for column in columns if found[column] == "name" and column.examples)
        found |= {column: UNKNOWN for column in named if column.share(values.is_one_word) > 0.5}
    if len(missing) == 1:
        for column in columns:
            is_bare = column.words[1:] in ([], ["1"])
            if found[column] == "name" and is_bare and not _includes_other_half(column, columns, found):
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
        # "Billing Code" beside "Billing City" is no ID.
        is_of_address = column.words == [*before.words[:1], "code"] and found[before] in ("city", "region")
        if found[column] == "id" and is_of_address and column.words[0] in _USES:
            found[column] = "postcode"
        if found[column] != UNKNOWN or values.is_flag(column):
            continue
        is_word = column.share(values.is_short_text) >= 0.9
        if is_word and found[before] == "given_name" and "family_name" not in held:
            found[column] = "family_name"
        elif is_word and found[before] in ("address", "postcode") and "city" not in held:
            found[column] = "city"
        elif (
            column.share(_FOUR_OR_FIVE_DIGITS.fullmatch) >= 0.8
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
