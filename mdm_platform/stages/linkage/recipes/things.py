"""Evidence from the names of organizations, places and products, where rare words and spellings count most."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe, fixed_level
from mdm_platform.stages.linkage.similarity import absent, either_way, equal, first_of, grams_of, overlap, words_of

STEPS = 10
_LINKING_WORDS = "('and', 'of', 'the', 'for', 'de', 'la', 'du', 'der', 'und', 'et')"
_NUMERAL = "^([0-9][0-9.]*(st|nd|rd|th)?|ii|iii|iv|vi|vii|viii|ix|xi|xii)$"


def add_names(recipe: Recipe, entity: EntityType) -> None:
    titles, organizations = entity.fields_of("title"), entity.fields_of("organization_name")
    fields = (titles or organizations) if entity.kind == "product" else (organizations or titles)
    if not fields:
        return
    name = f"left({first_of(fields)}, 300)"
    if fields is titles:
        name = f"regexp_replace({name}, '[-/]', '', 'g')"
    words = f"list_filter({words_of(name)}, lambda word: word not in {_LINKING_WORDS})"
    joined = f"replace({name}, ' ', '')"
    recipe.features |= {
        "name": name,
        "joined": joined,
        "words": words,
        "initials": f"array_to_string(list_transform({words}, lambda word: left(word, 1)), '')",
        "numerals": f"list_filter({words_of(name)}, lambda word: regexp_matches(word, '{_NUMERAL}'))",
        "holder": f"left({joined}, 3)",
        "sort_name": f"array_to_string(list_sort({words}), ' ')",
    }
    padded = f"' ' || {name} || ' '"
    recipe.vectors["name"] = f"list_concat({grams_of(padded, 3)}, {grams_of(padded, 4)})"
    recipe.comparisons += [_name(fields, entity), _numerals(fields, entity)]
    if entity.kind == "product":
        _add_model_numbers(recipe, fields)
    else:
        recipe.comparisons.append(_wording(fields))
    recipe.keys += [
        Key("name", "sort_name", strength="strong"),
        Key("name without spaces", "joined", once_per="name"),
        Key("words", "words", many=True, once_per="name"),
        Key(
            "neighbouring words",
            "list_transform(range(1, len(words)), lambda i: left(words[i], 4) || ' ' || left(words[i + 1], 4))",
            many=True,
            once_per="name",
        ),
        Key("rare spellings", "name_rarest", many=True, once_per="name"),
        Key(
            "acronym",
            "case when len(words) = 1 and length(joined) <= 6 then joined when len(words) > 2 then initials end",
            once_per="name",
        ),
    ]
    recipe.anchors["name's start"] = "left(joined, 4)"


def _name(fields: list[str], entity: EntityType) -> Comparison:
    similarity = f"(case when {equal('joined')} or {equal('sort_name')} then 1.0 else {overlap('name', LENIENCE)} end)"
    levels = []
    for step in range(STEPS):
        condition = f"{similarity} < {(step + 1) / STEPS}" if step < STEPS - 1 else "ELSE"
        levels.append(Level(f"{step * 10} to {step * 10 + 10}% alike", condition, m=_M[step], u=_U[step], step=True))
    acronym = either_way("len(words{a}) = 1 and len(words{b}) > 1 and joined{a} = initials{b}")
    levels.insert(0, Level("acronym", acronym, 0.01, 0.0002))
    return Comparison("name", "Name", "name", (*fields,), absent("name"), (*levels,), similarity=similarity)


LENIENCE = 0.0
_M = [0.01, 0.015, 0.025, 0.04, 0.06, 0.08, 0.09, 0.1, 0.1, 0.47]
_U = [0.96, 0.03, 0.007, 0.002, 6e-4, 2e-4, 6e-5, 2e-5, 8e-6, 4e-6]


def _numerals(fields: list[str], entity: EntityType) -> Comparison:
    """Fund II and Fund III, or versions 7 and 8, are spelt almost alike and are not the same."""
    shared = "len(list_intersect(numerals_l, numerals_r))"
    fewest = "least(len(list_distinct(numerals_l)), len(list_distinct(numerals_r)))"
    levels = (
        fixed_level("same", f"{shared} = {fewest}", 0),
        fixed_level("different", "ELSE", -3 if entity.kind == "product" else -30),
    )
    missing = f"{absent('name')} or len(numerals_l) = 0 or len(numerals_r) = 0"
    return Comparison("numerals", "Numbers in the name", "veto", (*fields,), missing, levels)


def _wording(fields: list[str]) -> Comparison:
    """A name is often shortened, but one in which a word was replaced is usually another name."""

    def own_words(side: str, other: str) -> str:
        return f"""len(list_filter(words{side}, lambda word: length(word) > 2
            and not contains(joined{other}, left(word, 3)) and not contains(joined{other}, right(word, 6)))) > 0"""

    levels = (
        fixed_level("each has a word of its own", f"{own_words('_l', '_r')} and {own_words('_r', '_l')}", -2),
        fixed_level("no word replaced", "ELSE", 0),
    )
    return Comparison("wording", "Words of the name", "name", (*fields,), absent("name"), levels)


def _add_model_numbers(recipe: Recipe, fields: list[str]) -> None:
    code = "length(word) >= 4 and regexp_matches(word, '[a-z].*[0-9]|[0-9].*[a-z].*[0-9]|[0-9]{3}[a-z]|^[0-9]{5}')"
    recipe.features["models"] = f"list_filter({words_of(recipe.features['name'])}, lambda word: {code})"
    found = either_way(
        "len(list_filter(models{a}, lambda model: length(model) >= 5 and contains(joined{b}, model))) > 0"
    )
    levels = (
        fixed_level("same", f"{found}", 4),
        fixed_level(
            "different", "len(models_l) > 0 and len(models_r) > 0 and not list_has_any(models_l, models_r)", -2
        ),
        fixed_level("on one only", "ELSE", 0),
    )
    recipe.comparisons.append(Comparison("model", "Model number", "veto", (*fields,), absent("name"), levels))
    recipe.keys.append(Key("model number", "models", many=True, strength="strong"))
