"""Evidence from street addresses."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe, fixed_level
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    has_words,
    neighbours_of,
    overlap,
    part,
    resembles,
    typo,
    words_of,
)

#: How often two records of one entity have different addresses.
MOVES = {"person": 0.2, "organization": 0.25, "location": 0.01, "product": 0.3}

_WITHIN = either_way("length(street{a}) >= 4 and " + has_words("street{b}", "street{a}"))
_STREET = f"({equal('street')} or {resembles('street', 0.25)} or {_WITHIN})"
_BUILDING = f"({equal('house')} and {_STREET})"
_OTHER_UNIT = f"unit_l <> unit_r and {_BUILDING}"
_NO_NUMBER = f"{absent('house')} and {_STREET}"
_SLIP = f"{typo('house', 2)} and {_STREET}"
_SIMILAR = f"""{equal("house")} and not regexp_matches(street_l, '^[0-9]')
    and (left(street_l, 3) = left(street_r, 3) or {resembles("street", 0.5)})"""


def add_streets(recipe: Recipe, entity: EntityType) -> None:
    lines, houses = entity.fields_of("address", "street"), entity.fields_of("house_number")
    if not lines:
        return
    house = first([*map(part, houses), *(part(field, "number") for field in lines)])
    street = first([first_of(lines, "street"), first_of(lines)])
    recipe.features |= {
        "house": house,
        "street": street,
        "unit": first_of(lines, "unit"),
        "building": f"{house} || ' ' || left({street}, 6)",
    }
    levels = _place_levels(recipe, lines) if entity.kind == "location" else _resident_levels(recipe, entity, lines)
    recipe.comparisons.append(Comparison("street", "Street", "street", (*lines, *houses), absent("street"), levels))
    recipe.keys.append(Key("building", "building", strength="strong"))
    recipe.anchors |= {"street's start": "left(street, 4)", "house number": "house"}


def _resident_levels(recipe: Recipe, entity: EntityType, lines: list[str]) -> tuple[Level, ...]:
    moves = MOVES[entity.kind]
    return (
        Level("same building, another unit", _OTHER_UNIT, 0.01, 0.0005, "building"),
        Level("same", _BUILDING, 0.9 - moves, 1e-5, "building", exact=True),
        Level("same street, no number", _NO_NUMBER, 0.03, 0.0005, "street"),
        Level("same street, a slip in the number", _SLIP, 0.02, 0.0005),
        Level("same street", _STREET, 0.015, 0.003, "street"),
        Level("same number, similar street", _SIMILAR, 0.015, 0.0001),
        Level("same number", equal("house"), 0.01, 0.005, "house"),
        *(_unparsed_levels(recipe, lines) if entity.kind != "person" else ()),
        Level("different", "ELSE", moves, 0.99),
    )


def _place_levels(recipe: Recipe, lines: list[str]) -> tuple[Level, ...]:
    """A place does not move, so another number is next door. Only a name can show that it is a slip instead."""
    recipe.features["side"] = f"nullif(regexp_extract({first_of(lines)}, ' ([ns][ew]?|[ew])( |$)', 1), '')"
    nearly = 0 if "name" in recipe.features else -20
    return (
        fixed_level("same building, another unit", _OTHER_UNIT, nearly + 1),
        fixed_level("the street's other half", f"side_l <> side_r and {_BUILDING}", nearly),
        Level("same", _BUILDING, 0.9, 1e-5, "building", exact=True),
        fixed_level("same street, no number", _NO_NUMBER, 5 + nearly / 4),
        fixed_level("same street, a slip in the number", _SLIP, nearly + 1),
        fixed_level("same street", _STREET, nearly - 4),
        fixed_level("same number, similar street", _SIMILAR, 7 + nearly / 2),
        *_unparsed_levels(recipe, lines),
        fixed_level("different", "ELSE", nearly - 6.5),
    )


def _unparsed_levels(recipe: Recipe, lines: list[str]) -> list[Level]:
    """Lines with no house number, as in Japan or inside a mall, can still have rare words in common."""
    recipe.vectors["line"] = neighbours_of(words_of(first_of(lines)), 12)
    return [
        Level("much of the line in common", f"{absent('house')} and {overlap('line')} >= 0.3", 0.02, 0.001),
        Level("some of the line in common", f"{absent('house')} and {overlap('line')} >= 0.15", 0.01, 0.005),
    ]
