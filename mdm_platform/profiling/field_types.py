"""The field type of each column, given what it means and the kind of entity."""

from collections import defaultdict

from mdm_platform.config.fields import FIELD_TYPES, FieldType, Kind
from mdm_platform.connectors.files import column_id
from mdm_platform.profiling import values
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.meanings import UNKNOWN, Meanings, role_of
from mdm_platform.standardizers.dates import clean_date
from mdm_platform.standardizers.vocabulary import terms

Types = dict[Column, FieldType]

OWN_WORDS = terms("headers", "own_words")

_ALIASES = terms("headers", "aliases")
_NAME_TYPES: dict[Kind, FieldType] = {
    "person": "person_name",
    "organization": "organization_name",
    "location": "organization_name",
    "product": "title",
}
#: The meanings that can be a thing's own name, the most telling first.
_NAME_MEANINGS: dict[Kind, tuple[str, ...]] = {
    "organization": (
        "name",
        "organization_name",
        "organization_name/site",
        "person_name",
        "organization_name/maker",
        "title",
    ),
    "location": ("organization_name/site", "name", "organization_name", "person_name", "title"),
    "product": ("title", "title/product", "name", "text/description"),
}
_PERSONAL_CATEGORIES = ("category/sex", "category/occupation", "category/nationality")
_VAGUE_TYPES = {"text", "category", "number", "passthrough"}


def infer_types(sources: list[list[Column]], meanings: Meanings, kind: Kind) -> Types:
    types: Types = {}
    for columns in sources:
        for column in columns:
            meaning = meanings[column]
            types[column] = _of_person(column, meaning) if kind == "person" else _of_thing(column, meaning, kind)
        if kind != "person":
            types |= dict.fromkeys(_own_names(columns, meanings, kind), _NAME_TYPES[kind])
        if "house_number" in (types[column] for column in columns):
            types |= {column: "street" for column in columns if types[column] == "address"}
    _agree_across_sources(types)
    return types


def _of_person(column: Column, meaning: str) -> FieldType:
    """Only what says who someone is. Their plan, balance or last order would join strangers."""
    role = role_of(meaning)
    if meaning == "name":
        # Not "plan_name".
        is_own = len(column.words) == 1 or column.mentions(OWN_WORDS | _ALIASES) or column.share(values.is_person) > 0.2
        return "person_name" if is_own else "passthrough"
    if meaning == "id":
        is_own = column.mentions(OWN_WORDS) and column.variety > 0.3 and not column.is_counter
        return "identifier" if is_own else "passthrough"
    if meaning == "date":
        return "date" if _spans_lifetimes(column) else "passthrough"
    if role in ("category", "text", "number", "title") or meaning in (
        "organization_name/maker",
        "organization_name/site",
    ):
        return (
            "category"
            if meaning in _PERSONAL_CATEGORIES
            else "text"
            if meaning == "text/second_line"
            else "passthrough"
        )
    if meaning in ("identifier/stock", "identifier/barcode", "identifier/model", "date/founding"):
        return "passthrough"
    return _as_type(role)


def _of_thing(column: Column, meaning: str, kind: Kind) -> FieldType:
    role = role_of(meaning)
    if meaning == "organization_name/maker" or (role == "organization_name" and kind == "product"):
        return "organization_name" if kind == "product" else "category"
    if meaning == "date" or (role == "website" and kind == "product"):
        return "passthrough"
    if role in (UNKNOWN, "name", "title", "other_party") or role.endswith("_name"):
        # What else is said of a site, such as who runs it, tends to be true of its sister sites too.
        return "passthrough" if kind == "location" else _descriptive_type(column)
    return _as_type(role)


def _as_type(role: str) -> FieldType:
    return role if role in FIELD_TYPES else "passthrough"


def _descriptive_type(column: Column) -> FieldType:
    if len(column.distinct) < 2 or values.is_flag(column) or values.evident_meaning(column):
        return "passthrough"
    if column.share(values.is_number) >= 0.9:
        return "passthrough" if column.is_counter and column.variety == 1 else "number"
    is_label = column.variety <= 0.1 and column.share(lambda value: len(value) <= 40) >= 0.9
    return "category" if is_label else "text"


def _own_names(columns: list[Column], meanings: Meanings, kind: Kind) -> list[Column]:
    """The column that names the entity, and those that give other names for it."""
    ranks = _NAME_MEANINGS[kind]
    named = [column for column in columns if meanings[column] in ranks and not column.mentions(["contact"])]
    # A bare "name" is the entity's own, but "owner_name" less surely than "company".
    named.sort(
        key=lambda column: ranks.index(meanings[column]) + 1.5 * (meanings[column] == "name" and len(column.words) > 1)
    )
    if not named:
        unknown = [column for column in columns if meanings[column] == UNKNOWN and _descriptive_type(column) == "text"]
        return [column for column in unknown if column.variety > 0.5][:1]
    return [named[0], *(column for column in named[1:] if column.mentions(_ALIASES) and "name" in column.words)]


def _spans_lifetimes(column: Column) -> bool:
    """Dates of birth reach further back than a system's own dates do."""
    cleaned = (clean_date(value, "") or {} for value in column.examples)
    years = sorted(int(date["clean"][:4]) for date in cleaned if date.get("clean"))
    return bool(years) and years[len(years) // 2] < 2000 and years[-1] - years[0] >= 15


def _agree_across_sources(types: Types) -> None:
    """Columns with one header take the type of the fullest, where their own values say little."""
    namesakes = defaultdict(list)
    for column in types:
        namesakes[column_id(column.header)].append(column)
    for columns in namesakes.values():
        usual = types[max(columns, key=lambda column: len(column.distinct))]
        for column in columns:
            if not column.examples or {types[column], usual} <= _VAGUE_TYPES:
                types[column] = usual
