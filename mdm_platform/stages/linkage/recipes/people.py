"""Evidence from people's names, however the sources split them into columns."""

from mdm_platform.config.entities import EntityType
from mdm_platform.config.matching import Matching
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe, fixed_level
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    has_words,
    one_slip,
    part,
    resembles,
    typo,
)

_CROSSED = (
    "(given_l = family_r or family_l = given_r) and not coalesce(given_l = given_r or family_l = family_r, false)"
)
_SWAPPED = f"({_CROSSED} and {one_slip('given_l', 'family_r')} and {one_slip('family_l', 'given_r')})"
# A lone name may be in either column, and counts once.
_LONE = f"({_CROSSED} and (given_l is null or given_r is null or family_l is null or family_r is null))"

# Daniel and Daniela, or Mario and Maria, are one keystroke apart and usually two people.
_FEMININE_FORM = either_way(
    "ends_with(given{a}, 'a') and given{b} in (left(given{a}, length(given{a}) - 1), "
    "left(given{a}, length(given{a}) - 1) || 'o') "
    "or given{a} in (given{b} || 'le', given{b} || 'ne', given{b} || 'ine')"
)
_BOTH_KNOWN = "(given_roots_l is not null and given_roots_r is not null)"
_SAME_ROOT = "list_has_any(given_roots_l, given_roots_r)"


def add_names(recipe: Recipe, entity: EntityType) -> None:
    wholes, givens, families = (entity.fields_of(kind) for kind in ("person_name", "given_name", "family_name"))
    fields = (*wholes, *givens, *families)
    if not fields:
        return
    given = first_of([*givens, *wholes], "given")
    family = first([*map(part, families), *(part(field, "family") for field in wholes)])
    # A second given-name column holds middle names.
    middle = first([*(part(field, "middle") for field in [*givens, *wholes]), *map(part, givens[1:2])])
    recipe.features |= {
        "given": given,
        "middle": middle,
        "family": family,
        "suffix": first_of(fields, "suffix"),
        "sex": first_of([*givens, *wholes], "sex"),
        "doubtful": " or ".join(f"coalesce(not {part(field, 'valid')}, false)" for field in fields),
        "holder": f"left(coalesce({family}, {given}), 2)",
        "sort_name": f"concat_ws(' ', {family}, {given})",
    }
    recipe.name_forms += ["given", "family"]
    recipe.exclusive.append(recipe.features["suffix"])
    recipe.comparisons += [
        _given_name((*wholes, *givens), entity.matching),
        _middle_name((*wholes, *givens)),
        _family_name((*wholes, *families), entity.matching),
        _generation(fields),
        _stand_in(fields),
    ]
    _add_keys(recipe, entity.matching)


def _shuffled(feature: str) -> str:
    """Nearly the same letters in another order, as hasty typing leaves them."""
    return f"(length({feature}_l) + length({feature}_r) >= 7 and {resembles(f'{feature}_letters', 0.25)})"


def _given_name(fields: tuple[str, ...], matching: Matching) -> Comparison:
    initial = either_way("length(given{a}) = 1 and starts_with(given{b}, given{a})")
    shortened = either_way("length(given{a}) >= 3 and starts_with(given{b}, given{a})")
    middle = either_way("middle{b} is not null and " + has_words("middle{b}", "given{a}"))
    joined = either_way("given{a} = given{b} || middle{b}")
    other_name = f"""({_FEMININE_FORM} or ({_BOTH_KNOWN} and not {_SAME_ROOT}
        and (given_sound_l <> given_sound_r or length(given_sound_l) < 3) and {resembles("given", 0.45)}))"""
    alike = f"{resembles('given', 0.34)} or (not {_BOTH_KNOWN} and {_shuffled('given')})"
    levels = [
        Level("initial", initial, 0.04, 0.004),
        Level("same", f"{equal('given')} or {joined}", 0.76, 0.004, "given", exact=True),
        Level("swapped with the family name", _SWAPPED, 0.02, 0.0004),
        Level("another name, spelt alike", other_name, 0.001, 0.15, fixed_u=True),
    ]
    if matching.nicknames:
        levels.append(Level("nickname", f"{_SAME_ROOT} or ({shortened} and not {_BOTH_KNOWN})", 0.06, 0.003, "given"))
    if matching.phonetic:
        alike += f" or ({equal('given_sound')} and length(given_sound_l) >= 2)"
    levels += [
        Level("one typo", typo("given", 3), 0.07, 0.002, "given"),
        Level("the other's middle name", middle, 0.008, 0.002),
        Level("similar", alike, 0.025, 0.005, "given"),
        Level("same start", f"left(given_l, 2) = left(given_r, 2) and not {_BOTH_KNOWN}", 0.001, 0.1, fixed_u=True),
        Level("different", "ELSE", 0.003, 0.97),
    ]
    return Comparison("given", "Given name", "given", fields, f"{absent('given')} or {_LONE}", (*levels,))


def _family_name(fields: tuple[str, ...], matching: Matching) -> Comparison:
    unspaced = "replace(family_l, ' ', '') = replace(family_r, ' ', '')"
    within = either_way("length(family{a}) > 1 and " + has_words("concat_ws(' ', middle{b}, family{b})", "family{a}"))
    alike = f"{resembles('family', 0.3)} or {_shuffled('family')}"
    if matching.phonetic:
        alike += f" or ({equal('family_sound')} and length(family_sound_l) >= 3)"
    levels = (
        Level("same", f"{equal('family')} or {unspaced}", 0.8, 0.001, "family", exact=True),
        Level("swapped with the given name", _SWAPPED, 0.02, 0.0004),
        Level("the other's only name", _LONE, 0.005, 0.0001, "family"),
        Level("one typo", typo("family"), 0.08, 0.0008, "family"),
        Level("part of a longer name", within, 0.02, 0.0005, "family"),
        Level("similar", alike, 0.03, 0.002, "family"),
        Level("initial", either_way("length(family{a}) = 1 and starts_with(family{b}, family{a})"), 0.004, 0.0005),
        Level("different", "ELSE", 0.03, 0.99),
    )
    return Comparison("family", "Family name", "family", fields, f"{absent('family')} and {_LONE} is not true", levels)


def _middle_name(fields: tuple[str, ...]) -> Comparison:
    levels = (
        fixed_level("same", f"{equal('middle')} and length(middle_l) > 1", 3),
        fixed_level("same initial", "left(middle_l, 1) = left(middle_r, 1)", 1.5),
        fixed_level(
            "in the other's name",
            either_way(has_words("concat_ws(' ', given{b}, middle{b}, family{b})", "middle{a}")),
            0,
        ),
        Level("different", "ELSE", 0.015, 0.9),
    )
    return Comparison("middle", "Middle name", "middle", fields, absent("middle"), levels, limit=7)


def _generation(fields: tuple[str, ...]) -> Comparison:
    levels = (
        fixed_level("Mr and Mrs", "sex_l <> sex_r", -12),
        fixed_level("same suffix", equal("suffix"), 1),
        fixed_level("different suffixes", "suffix_l <> suffix_r", -20),
        fixed_level("a suffix on one only", "ELSE", -2),
    )
    missing = "suffix_l is null and suffix_r is null and not coalesce(sex_l <> sex_r, false)"
    return Comparison("suffix", "Title and suffix", "veto", fields, missing, levels)


def _stand_in(fields: tuple[str, ...]) -> Comparison:
    """John Doe may be someone's name, but two of them are no coincidence."""
    levels = (fixed_level("perhaps a stand-in", equal("sort_name"), -8), fixed_level("unusual", "ELSE", 0))
    return Comparison("stand_in", "Doubtful names", "veto", fields, "not (doubtful_l and doubtful_r)", levels)


def _add_keys(recipe: Recipe, matching: Matching) -> None:
    ordered = "case when given < family then given || ' ' || family else family || ' ' || given end"
    recipe.keys += [
        Key("name", ordered, strength="strong"),
        Key("family name", "coalesce(family, given)", strength="weak"),
        Key("given name", "given", strength="weak"),
    ]
    if matching.phonetic:
        recipe.keys.append(Key("sound of the name", "given_sound || ' ' || family_sound", strength="weak"))
    if matching.nicknames:
        roots = "list_transform(given_roots, lambda root: root || ' ' || family)"
        recipe.keys.append(Key("nickname", roots, many=True, strength="weak"))
    recipe.anchors |= {
        "given name's start": "left(given, 2)",
        "family name's start": "left(coalesce(family, given), 3)",
    }
