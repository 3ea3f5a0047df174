"""Small differences that set apart names which are spelt almost alike: a numeral, one word, a model or a colour.

They only matter between similar names, so they have fixed weights, on top of the name's own.
"""

from mdm_platform.config.fields import Kind
from mdm_platform.engines.sql import name, texts
from mdm_platform.stages.linkage.recipe import Comparison, Key, Recipe, fixed_level
from mdm_platform.stages.linkage.similarity import absent, either_way, equal, first, resembles, words_of

#: More than any amount of other agreement can make up for.
_DECISIVE = -40

# In each vocabulary, an entry's first word stands for the others.
_NUMBERS = [
    "1 i one first", "2 ii two second", "3 iii three third", "4 iv four fourth", "5 v five fifth", "6 vi six sixth",
    "7 vii seven seventh", "8 viii eight eighth", "9 ix nine ninth", "10 x ten tenth", "11 xi", "12 xii", "13 xiii",
    "14 xiv", "15 xv", "16 xvi", "17 xvii", "18 xviii", "19 xix", "20 xx",
]  # fmt: skip
_EDITIONS = [
    "pro professional", "plus", "max", "mini", "ultra", "lite", "deluxe dlx", "premium prem", "platinum", "ultimate",
    "enterprise", "upgrade upg", "academic student education edu", "refurbished renewed used",
]  # fmt: skip
_COLOURS = [
    "black blk", "white wht", "red", "blue", "green", "yellow", "pink", "purple", "orange", "brown", "grey gray",
    "silver", "gold", "beige",
]  # fmt: skip
_OPPOSITES = [
    "north", "south", "east", "west", "northern", "southern", "eastern", "western", "northeast", "northwest",
    "southeast", "southwest", "central", "upper", "lower", "left", "right", "boys", "girls", "mens", "womens",
    "small", "medium", "large", "xs", "xl", "xxl",
]  # fmt: skip


def add_distinctions(recipe: Recipe, fields: list[str], kind: Kind) -> None:
    _add_numerals(recipe, fields)
    _add_wording(recipe, fields, kind)
    if kind == "product":
        _add_model_numbers(recipe, fields)
        _add_variants(recipe, fields)


def _look_up(vocabulary: list[str], otherwise: str = "null") -> str:
    cases = " ".join(f"when word in ({texts(words)}) then '{words[0]}'" for words in map(str.split, vocabulary))
    return f"case {cases} else {otherwise} end"


def _add_numerals(recipe: Recipe, fields: list[str]) -> None:
    """Fund II and Fund 3, or versions 7 and 8."""
    digits = "regexp_extract(regexp_replace(word, '[.]0+$', '', 'g'), '^(?:v|no)?0*([0-9][0-9.]*)[a-z]{0,3}$', 1)"
    number = _look_up(_NUMBERS, f"nullif({digits}, '')")
    words = words_of(recipe.features["name"])
    recipe.features |= {
        "numerals": f"list_sort(list_distinct(list_transform({words}, lambda word: {number})))",
        "stem": f"array_to_string(list_filter({words}, lambda word: ({number}) is null), '')",
    }
    shared = "len(list_intersect(numerals_l, numerals_r))"
    both = "len(numerals_l) > 0 and len(numerals_r) > 0"
    levels = (
        fixed_level("same", f"{both} and {shared} = least(len(numerals_l), len(numerals_r))", 0),
        fixed_level("all that differs", f"{both} and {resembles('stem', 0.1)}", _DECISIVE),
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
    replaced = f"""len(words_l) = len(words_r) and len(words_l) > 1 and stem_l <> stem_r
        and len({left}) = 1 and len({right}) = 1
        and not starts_with({one}, {other}) and not starts_with({other}, {one})"""
    labels = f"""length({one}) + length({other}) = 2
        or (regexp_matches({one}, '[0-9]') and regexp_matches({other}, '[0-9]'))
        or ({one} in ({texts(_OPPOSITES)}) and {other} in ({texts(_OPPOSITES)}))"""
    no_typo = f"""(levenshtein({one}, {other}) * 4 > greatest(length({one}), length({other}))
            or (levenshtein({one}, {other}) > 1 and left({one}, 1) <> left({other}, 1)))
        and list_sort(string_split({one}, '')) <> list_sort(string_split({other}, ''))"""
    own_words = f"{_own_words('_l', '_r')} and {_own_words('_r', '_l')}"
    levels = (
        fixed_level("one letter, code or direction replaced", f"{replaced} and ({labels})", _DECISIVE),
        fixed_level("one word replaced", f"{replaced} and {no_typo}", -7),
        fixed_level("each has words of its own", own_words, -0.5 if kind == "product" else -2),
        fixed_level("no word replaced", "ELSE", 1.5),
    )
    missing = f"{absent('name')} or ideographs_l or ideographs_r"
    recipe.comparisons.append(Comparison("wording", "Words of the name", "name", (*fields,), missing, levels))


def _own_words(side: str, other: str) -> str:
    return f"""len(list_filter(words{side}, lambda word: length(word) > 2
        and not contains(joined{other}, left(word, 3)) and not contains(joined{other}, right(word, 6)))) > 0"""


def _add_model_numbers(recipe: Recipe, fields: list[str]) -> None:
    code = "length(word) >= 4 and regexp_matches(word, '[a-z].*[0-9]|[0-9].*[a-z].*[0-9]|[0-9]{3}[a-z]|^[0-9]{5}')"
    recipe.features["models"] = f"list_filter({words_of(recipe.features['name'])}, lambda word: {code})"
    found = either_way(
        "len(list_filter(models{a}, lambda model: length(model) >= 5 and contains(joined{b}, model))) > 0"
    )
    differ = "len(models_l) > 0 and len(models_r) > 0 and not list_has_any(models_l, models_r)"
    levels = (fixed_level("same", found, 4), fixed_level("different", differ, -2), fixed_level("unknown", "ELSE", 0))
    recipe.comparisons.append(Comparison("model", "Model number", "veto", (*fields,), absent("name"), levels))
    recipe.keys.append(Key("model number", "models", many=True, strength="strong"))


def _add_variants(recipe: Recipe, fields: list[str]) -> None:
    """Variants of one product have nearly the same title, most of all within one catalogue."""
    for feature, vocabulary in (("edition", _EDITIONS), ("colour", _COLOURS)):
        found = f"list_transform({recipe.features['words']}, lambda word: {_look_up(vocabulary)})"
        recipe.features[feature] = f"list_sort(list_distinct({found}))"
    recoloured = "len(colour_l) > 0 and len(colour_r) > 0 and not list_has_any(colour_l, colour_r)"
    added = either_way("len(words{a}) = len(words{b}) + 1 and len(list_intersect(words{a}, words{b})) = len(words{b})")
    variants = (
        fixed_level("another colour", recoloured, -6),
        fixed_level("an edition is all that one adds", f"edition_l <> edition_r and {added}", -12),
        fixed_level("another edition", "edition_l <> edition_r", -2),
        fixed_level("same", "ELSE", 1.5),
    )
    titles = (fixed_level("same title", equal("sort_name"), 0), fixed_level("another title", "ELSE", -4))
    elsewhere = f"{absent('name')} or source_l <> source_r"
    recipe.comparisons += [
        Comparison("variant", "Edition and colour", "veto", (*fields,), absent("name"), variants),
        Comparison("catalogue", "Within one catalogue", "veto", (*fields,), elsewhere, titles),
    ]
