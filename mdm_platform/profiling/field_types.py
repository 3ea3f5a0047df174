"""The field type of each column, given what it means and the kind of entity."""

from collections import defaultdict
from collections.abc import Sequence

from mdm_platform.config.fields import FIELD_TYPES, FieldType, Kind
from mdm_platform.connectors.files import column_id
from mdm_platform.profiling import headers, values
from mdm_platform.profiling.addresses import redundant_lines
from mdm_platform.profiling.columns import Column, Sample
from mdm_platform.profiling.kinds import CONTACTS
from mdm_platform.profiling.meanings import UNKNOWN, Meanings, role_of
from mdm_platform.profiling.own_names import names_of_people, names_of_things
from mdm_platform.standardizers.dates import clean_date

Types = dict[Column, FieldType]

OWN_WORDS = headers.terms("own_words")
EMPLOYERS = headers.terms("employers")

#: A "Preferred Name" may differ from the row's own, while the "Preferred Phone" is still the person's.
_SAID_OF_ONESELF = {
    *OWN_WORDS,
    *CONTACTS,
    *headers.terms("aliases"),
    *headers.terms("label_words"),
    *headers.table("uses"),
}
_NAME_TYPES: dict[Kind, FieldType] = {
    "organization": "organization_name",
    "location": "organization_name",
    "product": "title",
}
_PERSONAL_NAMES = ("name", "person_name", "given_name", "middle_name", "family_name")
_PERSONAL_CATEGORIES = ("category/sex", "category/occupation", "category/nationality")
_ONLY_OF_PEOPLE = (*_PERSONAL_CATEGORIES, "date/birth", "name_suffix", "given_name", "middle_name", "family_name")
_ONLY_OF_EMPLOYERS = ("identifier/vat", "identifier/registration", "identifier/siret", "identifier/duns")
_NEVER_OF_PEOPLE = (
    *("identifier/stock", "identifier/barcode", "identifier/model", "identifier/security", "identifier/lei"),
    *("organization_name/maker", "organization_name/site", "date/founding", "latitude", "longitude"),
)
_VAGUE_TYPES = {"text", "category", "number", "passthrough"}
_TELLING_ROLES = ("email", "phone", "website", "identifier")
#: A file with more columns than this is a system's whole table, in which most say how the record is managed.
_NARROW = 8
_WIDE = 15


def infer_types(samples: Sequence[Sample], meanings: Meanings, kind: Kind) -> Types:
    types: Types = {}
    for sample in samples:
        found = _of_people(sample, meanings) if kind == "person" else _of_things(sample, meanings, kind)
        if any(field_type == "house_number" and column.fill for column, field_type in found.items()):
            found |= {column: "street" for column in found if found[column] == "address"}
        passed = [*redundant_lines(found, meanings), *(column for column in found if _is_the_systems(column, found))]
        types |= found | dict.fromkeys(passed, "passthrough")
    _agree_across_sources(types, meanings)
    return types


def _of_people(sample: Sample, meanings: Meanings) -> Types:
    types: Types = {column: _of_person(column, sample, meanings) for column in sample.columns}
    types |= names_of_people(sample, meanings)
    return types | dict.fromkeys(_details_of_others(types, meanings), "passthrough")


def _details_of_others(types: Types, meanings: Meanings) -> list[Column]:
    """If "Sponsor Name" names someone else, then "Sponsor Phone" is that person's too."""
    others = {
        column.words[0]
        for column in types
        if types[column] == "passthrough" and meanings[column] == "name" and column.words[1:] == ["name"]
        if column.share(values.is_person) >= 0.3 and not column.mentions(_SAID_OF_ONESELF)
    }
    details = (column for column in types if types[column] in ("email", "phone", "date"))
    return [column for column in details if len(column.words) > 1 and column.words[0] in others]


def _of_person(column: Column, sample: Sample, meanings: Meanings) -> FieldType:
    """Only what says who someone is. Their plan, balance or last order would join strangers."""
    meaning, role = meanings[column], role_of(meanings[column])
    if meaning in _NEVER_OF_PEOPLE or role in _PERSONAL_NAMES or _is_employers(column, sample, meanings):
        return "passthrough"
    if meaning == "id":
        is_own = column.mentions(OWN_WORDS) or "person" in headers.nouns_in(column.words)
        is_telling = column.variety > 0.3 and not column.is_counter and not column.never_repeats
        return "identifier" if is_own and is_telling else "passthrough"
    if meaning == "date":
        return "date" if _spans_lifetimes(column) else "passthrough"
    if meaning == "title" and column.examples and column.share(values.is_salutation) < 0.5:
        meaning = meanings[column] = "category/occupation"
    if meaning in _PERSONAL_CATEGORIES:
        is_constant = values.is_label(column) and len(column.distinct) == 1
        return "passthrough" if is_constant and meaning == "category/occupation" else "category"
    if role in ("category", "text", "number", "title"):
        return "text" if meaning == "text/second_line" else "passthrough"
    return _as_type(role)


def _is_employers(column: Column, sample: Sample, meanings: Meanings) -> bool:
    """Colleagues share their company's switchboard, website and tax number."""
    meaning, role = meanings[column], role_of(meanings[column])
    if role in ("organization_name", "opt_out", "boolean"):
        return False
    has_employer = any(meanings[other] == "organization_name" for other in sample.columns)
    if role == "website":
        is_profile = column.share(lambda value: "/" in values.clean("website", value)) >= 0.5
        return has_employer and not is_profile
    if meaning in _ONLY_OF_EMPLOYERS:
        return has_employer
    has_own = any(meanings[other] == meaning and not other.mentions(EMPLOYERS) for other in sample.columns)
    return column.mentions(EMPLOYERS) and (has_own or (has_employer and role != "email"))


def _of_things(sample: Sample, meanings: Meanings, kind: Kind) -> Types:
    has_better = any(role_of(meanings[column]) in _TELLING_ROLES and column.fill for column in sample.columns)
    # What else is said of a site, such as who runs it, tends to be true of its sister sites too.
    most_columns = {"location": 0, "organization": _NARROW if has_better else _WIDE, "product": _WIDE}[kind]
    held = {meanings[column] for column in sample.columns if column.fill}
    is_managed = kind == "organization" and not held.isdisjoint(("other_party/staff", "created", "updated"))
    uses_unknown = len(sample.columns) <= most_columns and not is_managed
    types = {column: _of_thing(column, meanings[column], kind, held, uses_unknown) for column in sample.columns}
    return types | dict.fromkeys(names_of_things(sample, meanings, kind), _NAME_TYPES[kind])


def _of_thing(column: Column, meaning: str, kind: Kind, held: set[str], uses_unknown: bool) -> FieldType:
    role = role_of(meaning)
    if meaning == "number/pack" and kind != "product":
        return "passthrough"
    if meaning == "organization_name/maker":
        return "organization_name" if kind == "product" else "category"
    if role == "organization_name" and kind == "product":
        return "passthrough" if "organization_name/maker" in held else "organization_name"
    if meaning in ("date", "number/amount", "other_party/staff", "other_party/relative", *_ONLY_OF_PEOPLE):
        return "passthrough"
    if (role == "website" and kind == "product") or (meaning == "number/cost" and "number/price" in held):
        return "passthrough"
    if kind == "organization" and meaning in ("category/class", "text/description") and not uses_unknown:
        return "passthrough"
    # Sister companies share whom to call, and whoever looks after them.
    if role in (UNKNOWN, *_PERSONAL_NAMES) and _names_people(column, kind):
        return "passthrough"
    if role in (UNKNOWN, "name", "title", "other_party") or role.endswith("_name"):
        return _descriptive_type(column) if uses_unknown else "passthrough"
    return _as_type(role)


def _names_people(column: Column, kind: Kind) -> bool:
    """A book's author is about the book."""
    return kind != "product" and (column.mentions(CONTACTS) or column.share(values.is_person) >= 0.3)


def _as_type(role: str) -> FieldType:
    return role if role in FIELD_TYPES else "passthrough"


def _descriptive_type(column: Column) -> FieldType:
    if len(column.distinct) < 2 or values.is_flag(column) or values.evident_meaning(column):
        return "passthrough"
    if values.holds_numbers(column):
        return "passthrough" if column.is_counter and column.variety == 1 else "number"
    if column.never_repeats and column.share(values.is_code) >= 0.9:
        return "passthrough"
    is_label = column.variety <= 0.1 and column.share(lambda value: len(value) <= 40) >= 0.9
    return "category" if is_label else "text"


def _is_the_systems(column: Column, types: Types) -> bool:
    """A link to the record itself, or the few email addresses and phone numbers of whoever looks after the records."""
    if types[column] == "website":
        return values.links_to_one_site(column)
    others = (other for other in types if types[other] == types[column])
    is_outdone = any(len(other.distinct) > 5 * len(column.distinct) for other in others)
    return types[column] in ("email", "phone") and values.is_label(column) and is_outdone


def _spans_lifetimes(column: Column) -> bool:
    """Dates of birth reach further back than a system's own dates do."""
    cleaned = (clean_date(value, "") or {} for value in column.examples)
    years = sorted(int(date["clean"][:4]) for date in cleaned if date.get("clean"))
    return bool(years) and years[len(years) // 2] < 2000 and years[-1] - years[0] >= 15


def _agree_across_sources(types: Types, meanings: Meanings) -> None:
    """Columns with one header take the type of the fullest, where their own values say little."""
    namesakes = defaultdict(list)
    for column in types:
        namesakes[column_id(column.header)].append(column)
    for columns in namesakes.values():
        fullest = max(columns, key=lambda column: len(column.distinct))
        for column in columns:
            is_vague = {types[column], types[fullest]} <= _VAGUE_TYPES and meanings[column] == meanings[fullest]
            # An empty Title beside a Job Title is not the job title that another file's Title is.
            is_taken = any(each.source == column.source and meanings[each] == meanings[fullest] for each in types)
            if is_vague or not (column.examples or (is_taken and meanings[column] != meanings[fullest])):
                types[column] = types[fullest]
