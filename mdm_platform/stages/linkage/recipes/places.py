"""Evidence from addresses and coordinates. An area adds little to a street that is already known to agree."""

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

_KILOMETRES = """(111.2 * sqrt(pow(latitude_l - latitude_r, 2)
    + pow((longitude_l - longitude_r) * cos(radians((latitude_l + latitude_r) / 2)), 2)))"""

#: How often two records of one entity have different addresses.
_MOVES = {"person": 0.2, "organization": 0.25, "location": 0.01, "product": 0.3}


def add_places(recipe: Recipe, entity: EntityType) -> None:
    if lines := entity.fields_of("address", "street"):
        _add_street(recipe, entity, lines)
    _add_area(recipe, entity, lines)


def _add_street(recipe: Recipe, entity: EntityType, lines: list[str]) -> None:
    houses = entity.fields_of("house_number")
    house = first([*map(part, houses), *(part(field, "number") for field in lines)])
    street = first([first_of(lines, "street"), first_of(lines)])
    recipe.features |= {
        "house": house,
        "street": street,
        "unit": first_of(lines, "unit"),
        "building": f"{house} || ' ' || left({street}, 6)",
    }
    moves = _MOVES[entity.kind]
    within = either_way("length(street{a}) >= 4 and " + has_words("street{b}", "street{a}"))
    alike = f"({equal('street')} or {resembles('street', 0.25)} or {within})"
    building = f"({equal('house')} and {alike})"
    levels = (
        Level("same building, another unit", f"unit_l <> unit_r and {building}", 0.01, 0.0005, "building"),
        Level("same", building, 0.9 - moves, 1e-5, "building", exact=True),
        Level("same street, no number", f"{absent('house')} and {alike}", 0.03, 0.0005, "street"),
        Level("same street, a slip in the number", f"{typo('house', 2)} and {alike}", 0.02, 0.0005),
        Level("same street", alike, 0.015, 0.003, "street"),
        Level(
            "same number, similar street",
            f"{equal('house')} and (left(street_l, 3) = left(street_r, 3) or {resembles('street', 0.5)})",
            0.015,
            0.0001,
        ),
        Level("same number", equal("house"), 0.01, 0.005, "house"),
        *(_unparsed_levels(recipe, lines) if entity.kind != "person" else ()),
        Level("different", "ELSE", moves, 0.99, fixed=entity.kind == "location"),
    )
    recipe.comparisons.append(Comparison("street", "Street", "street", (*lines, *houses), absent("street"), levels))
    recipe.keys.append(Key("building", "building", strength="strong"))
    recipe.anchors["street's start"] = "left(street, 4)"
    recipe.anchors["house number"] = "house"


def _unparsed_levels(recipe: Recipe, lines: list[str]) -> list[Level]:
    """Lines with no house number, as in Japan or inside a mall, can still have rare words in common."""
    recipe.vectors["line"] = neighbours_of(words_of(first_of(lines)), 12)
    return [
        Level("much of the line in common", f"{absent('house')} and {overlap('line')} >= 0.3", 0.02, 0.001),
        Level("some of the line in common", f"{absent('house')} and {overlap('line')} >= 0.15", 0.01, 0.005),
    ]


def _add_area(recipe: Recipe, entity: EntityType, lines: list[str]) -> None:
    """One comparison for postcode, city, region, country and distance: the finest that agrees decides."""
    postcodes, cities, regions, countries = map(entity.fields_of, ("postcode", "city", "region", "country"))
    latitudes, longitudes = entity.fields_of("latitude"), entity.fields_of("longitude")
    moves = _MOVES[entity.kind]
    levels: list[Level] = []
    known: list[str] = []
    if latitudes and longitudes:
        levels += _distance_levels(recipe, latitudes[0], longitudes[0], entity.kind == "location")
        known.append("latitude")
    if postcodes or lines:
        recipe.features["postcode"] = first([*map(part, postcodes), *(part(field, "postcode") for field in lines)])
        levels.append(Level("same postcode", equal("postcode"), 0.6, 0.001, "postcode", exact=True))
        known.append("postcode")
        recipe.keys.append(Key("postcode", "postcode", strength="weak"))
        recipe.anchors["postcode"] = "postcode"
    if cities:
        recipe.features["city"] = first_of(cities)
        within = either_way(has_words("city{b}", "city{a}"))
        if "postcode" in known:
            near = f"{equal('city')} and {typo('postcode')}"
            levels.append(Level("same city, similar postcode", near, 0.03, 0.0005))
        levels += [
            Level("same city", equal("city"), 0.4, 0.02, "city", exact=True),
            Level("similar city", f"{resembles('city', 0.25)} or {typo('city')} or {within}", 0.04, 0.004, "city"),
        ]
        known.append("city")
        recipe.anchors["city"] = "left(city, 5)"
    if "postcode" in known:
        district = "length(postcode_l) > 4 and left(postcode_l, 3) = left(postcode_r, 3)"
        levels.append(Level("similar postcode", typo("postcode"), 0.03, 0.005))
        levels.append(Level("same postal district", district, 0.02, 0.01))
    fine = " and ".join(map(absent, known)) or "true"
    for feature, fields, u in (("region", regions, 0.1), ("country", countries, 0.3)):
        if fields:
            recipe.features[feature] = first_of(fields)
            levels.append(Level(f"same {feature}", f"{equal(feature)} and {fine}", 0.3, u / 3, feature, exact=True))
            known.append(feature)
    if countries:
        levels.append(Level("another country", "country_l <> country_r", moves / 5, 0.5))
    if not known:
        return
    if lines:
        levels = [*_given_the_street(known), *levels]
    levels.append(Level("different", "ELSE", moves, 0.9))
    fields = [*postcodes, *cities, *regions, *countries, *latitudes, *longitudes] or lines
    missing = " and ".join(map(absent, known))
    recipe.comparisons.append(Comparison("area", "Area", "area", (*fields,), missing, (*levels,)))


def _given_the_street(known: list[str]) -> list[Level]:
    """The area's weight where the street has already spoken for or against."""
    agreements = [
        *([equal("postcode")] if "postcode" in known else []),
        *(["left(city_l, 4) = left(city_r, 4)"] if "city" in known else []),
        *([f"{_KILOMETRES} < 1"] if "latitude" in known else []),
    ]
    agrees = f"({' or '.join(agreements)})"
    return [
        fixed_level("same, like the street", f"{equal('building')} and {agrees}", 2),
        fixed_level("different, like the street", f"street_l <> street_r and {agrees} is not true", -0.5),
    ]


def _distance_levels(recipe: Recipe, latitude: str, longitude: str, is_location: bool) -> list[Level]:
    recipe.features |= {
        "latitude": f"cast({part(latitude)} as double)",
        "longitude": f"cast({part(longitude)} as double)",
        "spot": f"{_cell(f'cast({part(latitude)} as double)', f'cast({part(longitude)} as double)', 0)}",
    }
    # On three grids, each shifted by a third of a cell, near points always share at least one cell.
    cells = ", ".join(f"'{shift}:' || {_cell('latitude', 'longitude', shift / 3)}" for shift in range(3))
    recipe.keys.append(Key("nearby coordinates", f"[{cells}]", many=True))
    recipe.anchors["coordinates"] = "spot"
    return [
        Level("within 100 m", f"{_KILOMETRES} < 0.1", 0.7, 0.0005, "spot", exact=True),
        Level("within 500 m", f"{_KILOMETRES} < 0.5", 0.1, 0.003, "spot"),
        Level("within 3 km", f"{_KILOMETRES} < 3", 0.02 if is_location else 0.05, 0.03),
    ]


def _cell(latitude: str, longitude: str, shift: float) -> str:
    """A square about 500 m high."""
    row, column = (
        f"cast(cast(floor({degrees} * 200 + {shift:.2f}) as bigint) as varchar)" for degrees in (latitude, longitude)
    )
    return f"{row} || ' ' || {column}"
