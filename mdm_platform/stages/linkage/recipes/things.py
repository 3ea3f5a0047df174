"""Evidence from the names of organizations, places and products, where rare words and spellings count most."""

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Kind
from mdm_platform.engines.sql import name
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe, fixed_level
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    grams_of,
    neighbours_of,
    overlap,
    resembles,
    words_of,
)

_LINKING_WORDS = "('and', 'of', 'the', 'for', 'de', 'la', 'du', 'der', 'und', 'et')"
_ROMAN = ["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii", "xiv", "xv"]
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_CARDINALS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]

_EDITIONS = [
    "pro professional",
    "plus",
    "max",
    "mini",
    "ultra",
    "lite",
    "deluxe dlx",
    "premium prem",
    "platinum",
    "ultimate",
    "enterprise",
    "upgrade upg",
    "academic student education edu",
    "refurbished renewed used",
]
_COLOURS = [
    "black blk",
    "white wht",
    "red",
    "blue",
    "green",
    "yellow",
    "pink",
    "purple",
    "orange",
    "brown",
    "grey gray",
    "silver",
    "gold",
    "beige",
]

#: For each tenth of similarity, the share of matches and of random pairs.
_STEPS = (
    (0.005, 0.96), (0.008, 0.03), (0.015, 0.007), (0.03, 0.002), (0.05, 6e-4),
    (0.07, 2e-4), (0.08, 6e-5), (0.08, 2e-5), (0.08, 8e-6), (0.08, 4e-6),
)  # fmt: skip


def add_names(recipe: Recipe, entity: EntityType) -> None:
    titles, organizations = entity.fields_of("title"), entity.fields_of("organization_name")
    fields = (titles or organizations) if entity.kind == "product" else (organizations or titles)
    if not fields:
        return
    title = f"left({first_of(fields)}, 300)"
    if fields is titles:
        title = f"regexp_replace({title}, '[-/]', '', 'g')"
    words = f"list_filter({words_of(title)}, lambda word: word not in {_LINKING_WORDS})"
    joined = f"replace({title}, ' ', '')"
    recipe.features |= {
        "name": title,
        "joined": joined,
        "words": words,
        "initials": f"array_to_string(list_transform({words}, lambda word: left(word, 1)), '')",
        "holder": f"left({joined}, 3)",
        "sort_name": f"nullif(array_to_string(list_sort({words}), ' '), '')",
    }
    padded = f"' ' || {title} || ' '"
    recipe.vectors["name"] = f"list_concat({grams_of(padded, 3)}, {grams_of(padded, 4)})"
    recipe.comparisons.append(_name(fields, entity.kind))
    _add_numerals(recipe, fields, entity.kind)
    _add_wording(recipe, fields, entity.kind)
    if entity.kind == "product":
        _add_model_numbers(recipe, fields)
        _add_variants(recipe, fields)
    _add_keys(recipe)


def _add_keys(recipe: Recipe) -> None:
    acronym = "case when len(words) = 1 and length(joined) <= 6 then joined when len(words) > 1 then initials end"
    recipe.keys += [
        Key("name", "sort_name", strength="strong"),
        Key("name without spaces", "joined", once_per="name"),
        Key("words", "words", many=True, once_per="name"),
        Key("neighbouring words", neighbours_of("words", 4), many=True, once_per="name"),
        Key("rare spellings", "name_rarest", many=True, once_per="name"),
        Key("acronym", f"case when length({acronym}) > 2 then {acronym} end", once_per="name", strength="weak"),
    ]
    recipe.anchors["name's start"] = "left(joined, 4)"


def _name(fields: list[str], kind: Kind) -> Comparison:
    similarity = overlap("name", 0.5 if kind == "product" else 0)
    acronym = either_way("len(words{a}) = 1 and len(words{b}) > 1 and joined{a} = initials{b}")
    # Many places bear one name, whereas many records with one company's name are mostly one large company.
    frequency = "sort_name" if kind == "location" else None
    levels = [
        Level("same", f"{equal('joined')} or {equal('sort_name')}", 0.5, 4e-6, frequency, exact=True),
        Level("acronym", acronym, 0.01, 0.0005),
    ]
    for step, (m, u) in enumerate(_STEPS):
        condition = f"10 * {similarity} < {step + 1}" if step < len(_STEPS) - 1 else "ELSE"
        levels.append(Level(f"{step * 10} to {step * 10 + 10}% alike", condition, m, u, step=True))
    return Comparison("name", "Name", "name", (*fields,), absent("name"), (*levels,), similarity=similarity)


def _add_numerals(recipe: Recipe, fields: list[str], kind: Kind) -> None:
    """Fund II and Fund 3, or versions 7 and 8, are spelt almost alike and are not the same."""
    spelt = " ".join(
        f"when '{word}' then '{number}'"
        for words in (_ROMAN, _ORDINALS, _CARDINALS)
        for number, word in enumerate(words, 1)
    )
    digits = (
        "nullif(regexp_extract(regexp_replace(word, '[.]0+$', ''), '^(?:v|no)?0*([0-9][0-9.]*)[a-z]{0,3}$', 1), '')"
    )
    number = f"case word {spelt} else {digits} end"
    words = words_of(recipe.features["name"])
    recipe.features |= {
        "numerals": f"list_distinct(list_transform({words}, lambda word: {number}))",
        "stem": f"array_to_string(list_filter({words}, lambda word: ({number}) is null), '')",
    }
    shared = "len(list_intersect(numerals_l, numerals_r))"
    both = "len(numerals_l) > 0 and len(numerals_r) > 0"
    levels = (
        fixed_level("same", f"{both} and {shared} = least(len(numerals_l), len(numerals_r))", 0),
        fixed_level("all that differs", f"{both} and {resembles('stem', 0.1)}", -40),
        fixed_level("different", both, -3),
        fixed_level("all that one adds", equal("stem"), -6),
        fixed_level("on one only", "ELSE", 0),
    )
    missing = f"{absent('name')} or len(numerals_l) + len(numerals_r) = 0"
    recipe.comparisons.append(Comparison("numerals", "Numbers in the name", "veto", (*fields,), missing, levels))


def _add_wording(recipe: Recipe, fields: list[str], kind: Kind) -> None:
    """A name is often shortened, but one in which a word was replaced is usually another name."""
    # In ideographs every character is a token, and replacing one is as little as a typo.
    recipe.features["ideographs"] = f"regexp_matches({first([name(field) for field in fields])}, '[ぁ-ヿ一-鿿]')"
    left, right = (
        f"list_filter(words{side}, lambda word: not list_contains(words{other}, word))"
        for side, other in (("_l", "_r"), ("_r", "_l"))
    )
    one, other = f"{left}[1]", f"{right}[1]"
    replaced = f"""len(words_l) = len(words_r) and len(words_l) > 1
        and len({left}) = 1 and len({right}) = 1 and stem_l <> stem_r and not starts_with({one}, {other}) and not starts_with({other}, {one})
        and (levenshtein({one}, {other}) * 4 > greatest(length({one}), length({other}))
            or (levenshtein({one}, {other}) > 1 and left({one}, 1) <> left({other}, 1)))
        and list_sort(string_split({one}, '')) <> list_sort(string_split({other}, ''))"""

    def own_words(side: str, other: str) -> str:
        return f"""len(list_filter(words{side}, lambda word: length(word) > 2
            and not contains(joined{other}, left(word, 3)) and not contains(joined{other}, right(word, 6)))) > 0"""

    levels = (
        fixed_level("one word replaced", replaced, -7),
        fixed_level(
            "each has words of its own",
            f"{own_words('_l', '_r')} and {own_words('_r', '_l')}",
            -0.5 if kind == "product" else -2,
        ),
        fixed_level("no word replaced", "ELSE", 1.5),
    )
    missing = f"{absent('name')} or ideographs_l or ideographs_r"
    recipe.comparisons.append(Comparison("wording", "Words of the name", "name", (*fields,), missing, levels))


def _add_variants(recipe: Recipe, fields: list[str]) -> None:
    """Variants of one product have nearly the same title, most of all within one catalogue."""
    for feature, vocabulary in (("edition", _EDITIONS), ("colour", _COLOURS)):
        spelt = " ".join(f"when '{word}' then '{words[0]}'" for words in map(str.split, vocabulary) for word in words)
        recipe.features[feature] = (
            f"list_sort(list_distinct(list_transform({recipe.features['words']}, lambda word: case word {spelt} end)))"
        )
    levels = (
        fixed_level(
            "another colour", "len(colour_l) > 0 and len(colour_r) > 0 and not list_has_any(colour_l, colour_r)", -6
        ),
        fixed_level("another edition", "edition_l <> edition_r", -2),
        fixed_level("same", "ELSE", 1.5),
    )
    recipe.comparisons.append(Comparison("variant", "Edition and colour", "veto", (*fields,), absent("name"), levels))
    levels = (fixed_level("same title", equal("sort_name"), 0), fixed_level("another title", "ELSE", -4))
    missing = f"{absent('name')} or source_l <> source_r"
    recipe.comparisons.append(Comparison("catalogue", "Within one catalogue", "veto", (*fields,), missing, levels))


def _add_model_numbers(recipe: Recipe, fields: list[str]) -> None:
    code = "length(word) >= 4 and regexp_matches(word, '[a-z].*[0-9]|[0-9].*[a-z].*[0-9]|[0-9]{3}[a-z]|^[0-9]{5}')"
    recipe.features["models"] = f"list_filter({words_of(recipe.features['name'])}, lambda word: {code})"
    found = either_way(
        "len(list_filter(models{a}, lambda model: length(model) >= 5 and contains(joined{b}, model))) > 0"
    )
    differ = "len(models_l) > 0 and len(models_r) > 0 and not list_has_any(models_l, models_r)"
    levels = (
        fixed_level("same", found, 4),
        fixed_level("different", differ, -2),
        fixed_level("on one only", "ELSE", 0),
    )
    recipe.comparisons.append(Comparison("model", "Model number", "veto", (*fields,), absent("name"), levels))
    recipe.keys.append(Key("model number", "models", many=True, strength="strong"))
