"""Evidence from postcode, city, region, country and coordinates, which say one thing and so count once."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    has_words,
    part,
    resembles,
    typo,
)

_KILOMETRES = """(111.2 * sqrt(pow(latitude_l - latitude_r, 2)
    + pow((longitude_l - longitude_r) * cos(radians((latitude_l + latitude_r) / 2)), 2)))"""
AT_ONE_SPOT = f"({_KILOMETRES} < 0.1)"

_FINE = ("latitude", "postcode", "city")
_COARSE = ("region", "country")


def add_areas(recipe: Recipe, entity: EntityType) -> None:
    """The finest part that agrees decides the level."""
    _add_features(recipe, entity)
    known = [feature for feature in (*_FINE, *_COARSE) if feature in recipe.features]
    if not known:
        return
    streets = _given_the_street(known) if recipe.has("street") else []
    distances = _by_distance() if "latitude" in known else []
    missing = " and ".join(map(absent, known))
    if distances and entity.kind == "location":
        # A chain's branches may share a town, but not a spot. So for places the two are told apart.
        axes = (*entity.fields_of("latitude", "longitude"),)
        levels = (*streets, *distances, Level("far apart", "ELSE"))
        recipe.compare("area", Comparison("distance", "Distance", "spot", axes, absent("latitude"), levels))
        known, distances = known[1:], []
        missing = f"not {absent('latitude')} or ({' and '.join(map(absent, known))})"
    if known:
        fields = entity.fields_of("postcode", "city", "region", "country", "latitude", "longitude")
        fields = fields or entity.fields_of("address", "street")
        levels = (*streets, *distances, *_by_town(known), *_by_land(known), Level("different", "ELSE"))
        recipe.compare("area", Comparison("area", "Area", "area", (*fields,), missing, levels))


def has_coordinates(entity: EntityType) -> bool:
    return bool(entity.fields_of("latitude") and entity.fields_of("longitude"))


def _add_features(recipe: Recipe, entity: EntityType) -> None:
    for feature in ("city", "region", "country"):
        if fields := entity.fields_of(feature):
            recipe.features[feature] = first_of(fields)
    if "city" in recipe.features:
        recipe.anchors["city"] = "left(city, 5)"
    in_lines = [part(field, "postcode") for field in entity.fields_of("address", "street")]
    if postcodes := [*map(part, entity.fields_of("postcode")), *in_lines]:
        recipe.features["postcode"] = first(postcodes)
        recipe.keys.append(Key("postcode", "postcode", strength="weak"))
        recipe.anchors["postcode"] = "postcode"
    localities = [recipe.features[feature] for feature in ("postcode", "city") if recipe.has(feature)]
    if has_coordinates(entity):
        latitude, longitude = (
            f"cast({first_of(entity.fields_of(axis))} as double)" for axis in ("latitude", "longitude")
        )
        recipe.features |= {"latitude": latitude, "longitude": longitude, "spot": _cell(latitude, longitude, 0)}
        recipe.features |= {f"spot{n}": _cell(f"{latitude} * {n}", f"{longitude} * {n}", 0) for n in (5, 50)}
        # On three grids, each shifted by a third of a cell, near points always share at least one cell.
        cells = ", ".join(f"'{shift}:' || {_cell('latitude', 'longitude', shift / 3)}" for shift in range(3))
        recipe.keys.append(Key("nearby coordinates", f"[{cells}]", many=True))
        recipe.anchors["coordinates"] = "spot"
        localities.insert(0, _cell(f"{latitude} / 4", f"{longitude} / 4", 0))
    if entity.kind == "location" and localities:
        recipe.features["locality"] = first(localities)


def _cell(latitude: str, longitude: str, shift: float) -> str:
    """A square about 500 m high."""
    return " || ' ' || ".join(
        f"cast(cast(floor({degrees} * 200 + {shift:.2f}) as bigint) as varchar)" for degrees in (latitude, longitude)
    )


def _given_the_street(known: list[str]) -> list[Level]:
    """Where the street has already spoken for or against, the area adds little."""
    tests = {
        "latitude": f"{_KILOMETRES} < 1",
        "postcode": equal("postcode"),
        "city": "left(city_l, 4) = left(city_r, 4)",
    }
    agrees = f"({' or '.join(test for feature, test in tests.items() if feature in known)})"
    one_street = f"({equal('building')} or {equal('street')})"
    if "latitude" in known:
        # At one spot, a street without the same number has said nothing, and the distance says it all.
        one_street = f"({equal('building')} or ({equal('street')} and {AT_ONE_SPOT} is not true))"
    other_postcode = f"{one_street} and length(postcode_l) = length(postcode_r) and postcode_l <> postcode_r"
    return [
        *([Level("another postcode, despite the street", other_postcode)] if "postcode" in known else []),
        Level("same, like the street", f"{one_street} and {agrees}"),
        Level("different, like the street", f"street_l <> street_r and {agrees} is not true"),
    ]


def _by_distance() -> list[Level]:
    """Closeness counts for less where records crowd, as on a town's centre that stands for all its addresses."""
    return [
        Level("within 50 m", f"{_KILOMETRES} < 0.05", "spot50", exact=True),
        Level("within 150 m", f"{_KILOMETRES} < 0.15", "spot5"),
        Level("within 500 m", f"{_KILOMETRES} < 0.5", "spot"),
        Level("within 3 km", f"{_KILOMETRES} < 3"),
    ]


def _by_town(known: list[str]) -> list[Level]:
    within = either_way("starts_with(city{b}, city{a} || ' ')")
    inside = either_way(has_words("city{b}", "city{a}"))
    alike = f"{resembles('city', 0.25)} or {typo('city')} or {inside}"
    levels = [
        ("postcode", Level("same postcode", equal("postcode"), "postcode", exact=True)),
        ("city", Level("same city", f"{equal('city')} or {within}", "city", exact=True)),
        ("city", Level("similar city", alike, "city")),
        ("postcode", Level("similar postcode", typo("postcode"))),
    ]
    return [level for needs, level in levels if needs in known]


def _by_land(known: list[str]) -> list[Level]:
    nothing_finer = " and ".join(absent(feature) for feature in known if feature in _FINE) or "true"
    levels = [
        Level(f"same {feature}", f"{equal(feature)} and {nothing_finer}", feature, exact=True)
        for feature in _COARSE
        if feature in known
    ]
    if "country" in known:
        levels.append(Level("another country", "country_l <> country_r"))
    return levels
