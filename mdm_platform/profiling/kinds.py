"""Which kind of entity some files describe."""

from collections import Counter

from mdm_platform.config.fields import Kind
from mdm_platform.profiling import values
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.meanings import Meanings, role_of
from mdm_platform.standardizers.folding import words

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
    "text/description": ("product", 1),
    "identifier/barcode": ("product", 4),
    "identifier/model": ("product", 4),
    "identifier/stock": ("product", 4),
}


def infer_kind(sources: list[list[Column]], meanings: Meanings) -> Kind:
    """Ties go to person, whose matching is the most cautious."""
    votes: dict[Kind, float] = {"person": 0, "organization": 0, "location": 0, "product": 0}
    for columns in sources:
        for kind, weight in _signs(columns, meanings):
            votes[kind] += weight
    return max(votes, key=lambda kind: votes[kind])


def _signs(columns: list[Column], meanings: Meanings) -> list[tuple[Kind, float]]:
    # Coordinates that many rows share are those of a town, not of a site.
    columns = [column for column in columns if meanings[column] != "latitude" or column.variety > 0.3]
    named = [column for column in columns if role_of(meanings[column]).endswith("name")]
    held = Counter(meanings[column] for column in columns)
    signs: list[tuple[Kind, float]] = []
    if named and meanings[named[0]] == "organization_name":
        # A list of companies leads with the company, and its contact is only whom to call there.
        signs.append(("organization", 2.5))
        contacts = [column for column in named if column.mentions(["contact"])]
        held -= Counter(meanings[column] for column in contacts)
        named = [column for column in named if column not in contacts]
    bare = [column for column in named if meanings[column] == "name" and (column is named[0] or len(column.words) == 1)]
    signs += [_sign_of_names(column, columns, meanings) for column in bare[:1]]
    return signs + [_SIGNS[meaning] for meaning in held if meaning in _SIGNS]


def _sign_of_names(names: Column, columns: list[Column], meanings: Meanings) -> tuple[Kind, float]:
    """What a column called just "name" holds."""
    held = {meanings[column] for column in columns}
    people, organizations = names.share(values.is_person), names.share(values.is_organization)
    if people >= max(0.2, organizations):
        return "person", 6
    if names.share(values.has_legal_form) >= 0.1:
        return "organization", 5
    if organizations < 0.1 and _read_like_people(names):
        # Given names from other languages are not in the dictionary.
        return "person", 3.5 if held & {"email", "organization_name"} else 2
    if not held & {"address", "city", "country", "postcode", "phone", "email", "longitude"}:
        return ("organization", 1.5) if organizations >= 0.2 else ("product", 1.5)
    return ("location", 2) if held & {"address", "latitude"} else ("organization", 2)


def _read_like_people(names: Column) -> bool:
    return names.share(lambda name: 2 <= len(words(name)) <= 4 and not any(map(str.isdigit, name))) >= 0.85
