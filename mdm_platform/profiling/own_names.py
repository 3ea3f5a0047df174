"""Tells the columns that name a record's entity from those that name someone or something else."""

from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.profiling import headers, values
from mdm_platform.profiling.columns import Column, Sample
from mdm_platform.profiling.kinds import CONTACTS
from mdm_platform.profiling.meanings import UNKNOWN, Meanings
from mdm_platform.standardizers.folding import words

_ALIASES = headers.terms("aliases")
_OWN_WORDS = headers.terms("own_words")
_PARTS: tuple[FieldType, ...] = ("given_name", "middle_name", "family_name")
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


def names_of_people(sample: Sample, meanings: Meanings) -> dict[Column, FieldType]:
    """The plainest column for each part of a name, and any other that says the same row by row."""
    types: dict[Column, FieldType] = {}
    for part in _PARTS:
        columns = _plainest_first([column for column in sample.columns if meanings[column] == part])
        types |= {column: part for column in columns if _is_the_same_person(column, columns[:1])}
    if "given_name" not in types.values():
        types |= {column: "given_name" for column in sample.columns if meanings[column] == "given_name/nickname"}
    halves = [column for column in types if types[column] != "middle_name" and column.fill]
    known = [column for column in halves if types[column] == "given_name"][:1] or halves[:1]
    for column in _plainest_first([column for column in sample.columns if _may_be_full_name(column, meanings)]):
        if _is_the_same_person(column, known):
            types[column] = "person_name"
            known = known or ([column] if column.fill else [])
        elif column.share(values.is_organization) >= 0.3:
            types[column] = "organization_name"
    return types


def _may_be_full_name(column: Column, meanings: Meanings) -> bool:
    if meanings[column] != "name":
        return meanings[column] == "person_name"
    # Not "plan_name".
    is_own = column.mentions(_OWN_WORDS | _ALIASES) or "person" in headers.nouns_in(column.words)
    return is_own or column.words[1:] in ([], ["1"]) or column.share(values.is_person) > 0.2


def _plainest_first(columns: list[Column]) -> list[Column]:
    def doubt(column: Column) -> tuple[bool, ...]:
        is_announced = bool(headers.header_meanings(column.words))
        is_company = column.share(values.has_legal_form) >= 0.3
        return not column.fill, is_company, values.is_label(column), not is_announced, column.mentions(_ALIASES)

    return sorted(columns, key=lambda column: (doubt(column), len(column.words)))


def _is_the_same_person(column: Column, known: list[Column]) -> bool:
    """Columns that are seldom filled together are two ways to write one name."""
    if not known or column is known[0] or column.mentions(_ALIASES):
        return True
    pairs = [(own, other) for own, other in zip(column.cells, known[0].cells, strict=True) if own and other]
    if len(pairs) < len(column.values) / 2:
        return True
    # A family name is shared with a spouse, so a full name is known by its first word as well as its last.
    agreeing = [{*words(other)[:1], *words(other)[-1:]} <= {*words(own)} for own, other in pairs[:200]]
    return sum(agreeing) >= len(agreeing) / 2 if pairs else column.words == ["name"] or len(column.words) <= 2


def _is_contact(column: Column) -> bool:
    """Accounting systems call a company a contact too."""
    return column.mentions(CONTACTS) and column.share(values.has_legal_form) < 0.3


def names_of_things(sample: Sample, meanings: Meanings, kind: Kind) -> list[Column]:
    """The column that names the entity, and those that give other names for it."""
    ranks = _NAME_MEANINGS[kind]
    named = [column for column in sample.columns if meanings[column] in ranks and not _is_contact(column)]
    if not named:
        unknown = (column for column in sample.columns if meanings[column] == UNKNOWN and column.variety > 0.5)
        return [
            column for column in unknown if not values.holds_numbers(column) and column.share(values.is_code) < 0.8
        ][:1]
    most = max(len(column.distinct) for column in named)

    def doubt(column: Column) -> float:
        # A bare "name" is the entity's own, but "plan_name" less surely than "company".
        is_qualified = meanings[column] == "name" and column.words[1:] not in ([], ["1"])
        is_people = kind != "product" and column.share(values.is_person) > 0.3
        is_numbered = column.share(lambda value: bool(values.is_code(value.split()[0]))) > 0.9
        is_sparse = len(column.distinct) < most / 2
        return ranks.index(meanings[column]) + 1.5 * (is_qualified + is_people + is_numbered) + 4 * is_sparse

    first, *others = sorted(named, key=doubt)
    aliases = (column for column in others if column.mentions(_ALIASES - {"2"}) and "name" in column.words)
    return [first, *aliases]
