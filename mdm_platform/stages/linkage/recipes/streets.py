"""Evidence from street addresses."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Alignment, Comparison, Cosine, Key, Level, Recipe
from mdm_platform.stages.linkage.recipes.areas import AT_ONE_SPOT, has_coordinates
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    has_words,
    neighbours_of,
    part,
    resembles,
    typo,
    words_of,
)

_WITHIN = either_way("length(street{a}) >= 4 and " + has_words("street{b}", "street{a}"))
_STREET = f"({equal('street')} or {resembles('street', 0.25)} or {_WITHIN})"
_BUILDING = f"({equal('house')} and {_STREET})"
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
    recipe.shared += ["building"] if recipe.has("name") else []
    slip = f"{typo('house', 2)} and {_STREET}"
    other_phone = " or phone_l <> phone_r" if recipe.has("phone") else ""
    levels = (
        Level("same building, another unit", f"unit_l <> unit_r and {_BUILDING}", "building"),
        *(_replacements(recipe, lines) if entity.kind == "location" else ()),
        Level("same", _BUILDING, "building", exact=True),
        *([Level("not the same, but at one spot", AT_ONE_SPOT)] if has_coordinates(entity) else []),
        Level("same street, no number", f"{absent('house')} and {_STREET}", "street"),
        Level("same street, more than a slip", f"{slip} and (length(house_l) <> length(house_r){other_phone})"),
        Level("same street, a slip in the number", slip),
        Level("same number, similar street", _SIMILAR),
        Level("same street", _STREET, "street"),
        *([Level("same number", equal("house"), "house")] if entity.kind == "location" else ()),
        *(_unparsed_levels(recipe, lines) if entity.kind != "person" else ()),
        Level("different", "ELSE"),
    )
    # Only a name can show that a difference in the address of a place is a slip.
    alone = " alone" if entity.kind == "location" and not recipe.has("name") else ""
    fields = (*lines, *houses)
    recipe.compare(f"street{alone}", Comparison("street", "Street", "street", fields, absent("street"), levels))
    recipe.keys.append(Key("building", "building", strength="strong"))
    recipe.anchors |= {"street's start": "left(street, 4)", "house number": "house"}


def _unparsed_levels(recipe: Recipe, lines: list[str]) -> list[Level]:
    """Lines with no house number, as in Japan or inside a mall, can still have rare words in common."""
    recipe.vectors["line"] = neighbours_of(words_of(first_of(lines)), 12)
    unnumbered = f"(street_l is not null and street_r is not null and {absent('house')})"
    recipe.measures.append(alike := Cosine("unparsed", "line", when=unnumbered))
    return [
        Level("much of the line in common", f"{unnumbered} and {alike.sql} >= 0.3"),
        Level("some of the line in common", f"{unnumbered} and {alike.sql} >= 0.15"),
    ]


def _replacements(recipe: Recipe, lines: list[str]) -> list[Level]:
    """East and West, Road and Street, or one flat and the next, however the address is written."""
    recipe.features |= {"line": first_of(lines), "line_words": words_of(first_of(lines))}
    close = f"(line_l <> line_r and ({equal('house')} or (house_l is null and house_r is null)))"
    recipe.measures.append(left := Alignment("address", "line_words", when=close))
    mostly_same = f"{close} and {left['shared']} > {left['most']}"
    # Where blocks are numbered, 4-6-1 is not 6-4-1.
    digits = [f"regexp_replace(line_{side}, '[^0-9]', '', 'g')" for side in "lr"]
    blocks = f"house_l is null and not contains({digits[0]}, {digits[1]}) and not contains({digits[1]}, {digits[0]})"
    nameless = absent("name") if recipe.has("name") else "true"
    one_street = f"({_STREET} or house_l is null)"
    return [
        Level("a number or letter replaced", f"{close} and (({mostly_same} and {left['labels']} = 2) or ({blocks}))"),
        Level("one word replaced", f"{mostly_same} and {left['most']} = 1 and {left['fewest']} = 1 and {one_street}"),
        Level("each has words of its own, and no name", f"{close} and {left['fewest']} > 0 and {nameless}"),
        Level("a unit on one only, and no name", f"{close} and (unit_l is null) <> (unit_r is null) and {nameless}"),
    ]
