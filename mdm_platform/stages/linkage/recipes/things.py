"""Evidence from the names of organizations, places and products, where rare words and spellings count most."""

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Kind
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe
from mdm_platform.stages.linkage.recipes.distinctions import add_distinctions
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first_of,
    grams_of,
    neighbours_of,
    overlap,
    words_of,
)

_LINKING_WORDS = "('and', 'of', 'the', 'for', 'de', 'la', 'du', 'der', 'und', 'et')"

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
    add_distinctions(recipe, fields, entity.kind)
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
        condition = f"{len(_STEPS)} * {similarity} < {step + 1}" if step < len(_STEPS) - 1 else "ELSE"
        levels.append(Level(f"{step * 10} to {step * 10 + 10}% alike", condition, m, u, step=True))
    return Comparison("name", "Name", "name", (*fields,), absent("name"), (*levels,), similarity=similarity)
