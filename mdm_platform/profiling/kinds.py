"""Which kind of entity a file describes."""

import re
from collections.abc import Callable, Sequence

from mdm_platform.config.fields import KINDS, Kind
from mdm_platform.profiling import headers, values
from mdm_platform.profiling.addresses import use_of
from mdm_platform.profiling.columns import CUSTOMERS, Column, Sample
from mdm_platform.profiling.meanings import Meanings, role_of
from mdm_platform.standardizers.folding import words

Votes = dict[Kind, float]

CONTACTS = headers.terms("contacts")

#: How strongly a column with each meaning speaks for a kind.
_SIGNS: dict[str, tuple[Kind, float]] = {
    "given_name": ("person", 3),
    "family_name": ("person", 3),
    "person_name": ("person", 4),
    "date/birth": ("person", 4),
    "category/sex": ("person", 2),
    "category/occupation": ("person", 1),
    "identifier/social": ("person", 3),
    "identifier/passport": ("person", 3),
    "email": ("person", 1),
    "phone": ("person", 0.25),
    "organization_name": ("organization", 2),
    "website": ("organization", 1),
    "date/founding": ("organization", 2),
    "category/industry": ("organization", 1),
    "number/revenue": ("organization", 1),
    "number/staff": ("organization", 2),
    "identifier/vat": ("organization", 2),
    "identifier/registration": ("organization", 2),
    "identifier/duns": ("organization", 3),
    "identifier/lei": ("organization", 3),
    "organization_name/site": ("location", 3),
    "latitude": ("location", 1),
    "address": ("location", 0.5),
    "title/product": ("product", 3),
    "title": ("product", 1),
    "organization_name/maker": ("product", 3),
    "number/price": ("product", 2),
    "number/pack": ("product", 2),
    "text/description": ("product", 1),
    "identifier/barcode": ("product", 4),
    "identifier/model": ("product", 4),
    "identifier/stock": ("product", 4),
}
_REGISTER_NUMBERS = ("identifier/vat", "identifier/registration", "identifier/siret", "identifier/lei")
_NOUN_WEIGHT = 2.5
#: A column that is emptier than this counts for less, as an account's columns for a person's name do.
_WELL_FILLED = 0.5


def votes_of(sample: Sample, meanings: Meanings) -> Votes:
    votes: Votes = dict.fromkeys(KINDS, 0)
    for kind, weight in _signs(sample, meanings):
        votes[kind] += weight
    return {kind: weight + _NOUN_WEIGHT * (sample.noun == kind) for kind, weight in votes.items()}


def elected(votes: Sequence[Votes]) -> Kind:
    """Ties go to person, whose matching is the most cautious."""
    return max(KINDS, key=lambda kind: sum(each[kind] for each in votes))


def bare_name(sample: Sample, meanings: Meanings) -> Column | None:
    """The column that names each row without saying what it is."""
    named = [column for column in sample.columns if role_of(meanings[column]).endswith("name") and column.fill]
    bare = (column for column in named if meanings[column] == "name" and (column is named[0] or len(column.words) == 1))
    return next(bare, None)


def _signs(sample: Sample, meanings: Meanings) -> list[tuple[Kind, float]]:
    columns = [column for column in sample.columns if column.fill and not _is_shared(column, sample, meanings)]
    named = [column for column in columns if role_of(meanings[column]).endswith("name")]
    bare = bare_name(sample, meanings)
    signs = [_sign_of_names(bare, sample, meanings)] if bare else []
    leads = meanings[named[0]] if named else ""
    if leads == "organization_name" or (named and named[0] is bare and signs[0][0] in ("organization", "location")):
        # A list of companies leads with the company, and its contact is only whom to call there.
        contacts = [column for column in named[1:] if column.mentions(CONTACTS) or _is_unannounced(column, meanings)]
        contacts += [column for column in named if named[0] is bare and meanings[column] == "person_name"]
        if named[0] is bare and bare.share(values.has_legal_form) >= 0.3:
            contacts += [column for column in named if meanings[column] in ("given_name", "family_name")]
        columns = [column for column in columns if column not in contacts]
        signs = [] if bare in contacts else signs
    held = {meanings[column] for column in columns if column.fill >= _WELL_FILLED}
    is_registered = sample.noun == "organization" or not held.isdisjoint(_REGISTER_NUMBERS)
    if leads in ("given_name", "family_name", "person_name"):
        signs.append(("person", 3 * _presence(named[0])))
    elif {"given_name", "family_name"} <= held and not is_registered:
        # A list of sales leads says much about each one's company, and is still a list of people.
        signs.append(("person", 3))
    elif leads == "organization_name":
        signs.append(("organization", 2.5 * _presence(named[0])))
    elif not named and any(meanings[column] == "title" and column.variety > 0.3 for column in columns):
        signs.append(("product", 2))
    for meaning in _SIGNS.keys() & {meanings[column] for column in columns}:
        kind, weight = _SIGNS[meaning]
        signs.append((kind, weight * max(_presence(column) for column in columns if meanings[column] == meaning)))
    return sorted(signs)


def _presence(column: Column) -> float:
    return min(1, column.fill / _WELL_FILLED)


def _is_unannounced(column: Column, meanings: Meanings) -> bool:
    """People's names under a header that does not say so."""
    return meanings[column] == "person_name" and "person_name" not in headers.header_meanings(column.words)


def _is_town(column: Column, meanings: Meanings) -> bool:
    """Coordinates that many rows share are those of a town, not of a site."""
    return meanings[column] == "latitude" and column.variety <= 0.3


def _is_shared(column: Column, sample: Sample, meanings: Meanings) -> bool:
    """A name that many rows share is their employer's or seller's."""
    if _is_town(column, meanings):
        return True
    if meanings[column] not in ("organization_name", "organization_name/site"):
        return False
    own = ("name", "person_name", "email", "title", "title/product")
    return any(meanings[other] in own and len(other.distinct) > 2 * len(column.distinct) for other in sample.columns)


def _sign_of_names(names: Column, sample: Sample, meanings: Meanings) -> tuple[Kind, float]:
    """What a column called just "name" holds."""
    held = {meanings[column] for column in sample.columns if column.fill and not _is_town(column, meanings)}
    people, organizations = names.share(values.is_person), names.share(values.is_organization)
    in_mailboxes = _share_named_in(names, sample, meanings, lambda address: address.rpartition("@")[0])
    in_domains = _share_named_in(names, sample, meanings, lambda address: address.rpartition("@")[2])
    legal_forms = names.share(values.has_legal_form)
    if max(people, in_mailboxes / 2) >= max(0.2, organizations, in_domains / 2):
        return "person", 6
    is_sited = bool(held & {"address", "latitude"})
    if legal_forms >= 0.1 or _names_employers(names, meanings) or (in_domains >= 0.4 and not is_sited):
        return "organization", 5
    if _has_contacts(sample, meanings):
        return "organization", 3.5
    if organizations < 0.1 and in_domains < 0.4 and _read_like_people(names):
        # Given names from other languages are not in the dictionary.
        return "person", 3.5 if held & {"email", "organization_name"} else 2
    if not held & {"address", "city", "country", "postcode", "phone", "email", "longitude"}:
        return ("organization", 1.5) if organizations >= 0.2 else ("product", 1.5)
    is_billed = any(column.mentions(CUSTOMERS) or use_of(column) == "billing" for column in sample.columns)
    return ("location", 2) if is_sited and not is_billed else ("organization", 2)


def _share_named_in(names: Column, sample: Sample, meanings: Meanings, part: Callable[[str], str]) -> float:
    """How often a name is found in that part of its row's email address or website."""
    shares = [0.0]
    for column in (column for column in sample.columns if meanings[column] in ("email", "website")):
        pairs = [(name, address) for name, address in zip(names.cells, column.cells, strict=True) if name and address]
        found = [
            any(len(word) > 3 and word in re.sub(r"(?<=\w)/.*", "", part(address.lower())) for word in words(name))
            for name, address in pairs[:200]
        ]
        shares.append(sum(found) / max(len(found), 1))
    return max(shares)


def _names_employers(names: Column, meanings: Meanings) -> bool:
    """Whether another file gives these names as its people's companies."""
    employers = (other for other, meaning in meanings.items() if meaning == "organization_name")
    return any(other.source != names.source and names.overlap(other) >= 0.3 for other in employers)


def _has_contacts(sample: Sample, meanings: Meanings) -> bool:
    """Whether another file lists several people under each of its keys."""
    first = sample.columns[0]
    people = {column.source for column, meaning in meanings.items() if meaning == "family_name"} - {sample.name}
    namesakes = (column for column in meanings if column.source in people and column.words == first.words)
    return first.is_named_as_id and any(not each.never_repeats and each.overlap(first) >= 0.5 for each in namesakes)


def _read_like_people(names: Column) -> bool:
    return names.share(lambda name: 2 <= len(words(name)) <= 4 and not any(map(str.isdigit, name))) >= 0.85
