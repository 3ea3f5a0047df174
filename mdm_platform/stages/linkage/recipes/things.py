"""Evidence from the names of organizations, places and products: how alike they are, and what is left over."""

from dataclasses import replace

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name, text, texts
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Alignment, Comparison, Cosine, Key, Level, Recipe, Wording
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    grams_of,
    neighbours_of,
    words_of,
)
from mdm_platform.standardizers.expressions import any_of
from mdm_platform.standardizers.vocabulary import terms

_LEFT = Alignment("aligned", "words", weighed=True)
_SAME = f"{equal('joined')} or {equal('sort_name')}"
_STEPS = 10
_RARE, _COMMON = (settings("alignment")[word] for word in ("rare", "common"))


def add_names(recipe: Recipe, entity: EntityType, wording: Wording) -> None:
    titles, organizations = entity.fields_of("title"), entity.fields_of("organization_name")
    fields = (titles or organizations) if entity.kind == "product" else (organizations or titles)
    if not fields:
        return
    title = first_of(fields, "words") if fields is titles else f"left({first_of(fields)}, 300)"
    if wording.boilerplate:
        # Whatever follows a whole phrase of boilerplate is more of it.
        endings = any_of(f"{ending}(?: .*)?" if " " in ending else ending for ending in wording.boilerplate)
        title = f"regexp_replace({title}, {text(f' (?:{endings})$')}, '', 'g')"
    linking = texts(
        sorted(terms("words", "linking") | (terms("words", "hosts") if entity.kind == "product" else set()))
    )
    words = f"list_filter({words_of(title)}, lambda word: word not in ({linking}))"
    joined = f"replace({title}, ' ', '')"
    recipe.features |= {
        "name": title,
        "joined": joined,
        "words": words,
        "initials": f"array_to_string(list_transform({words}, lambda word: left(word, 1)), '')",
        "holder": f"left({joined}, 3)",
        "sort_name": f"nullif(array_to_string(list_sort({words}), ' '), '')",
        "ideographs": f"regexp_matches({first([name(field) for field in fields])}, '[ぁ-ヿ一-鿿]')",
    }
    padded = f"' ' || {title} || ' '"
    recipe.vectors["name"] = f"list_concat({grams_of(padded, 3)}, {grams_of(padded, 4)})"
    alike = Cosine("spelt", "name", recipe.priors["name"].get("lenience", 0))
    recipe.measures += [alike, replace(_LEFT, marked=wording.variants, only_if=alike)]
    recipe.compare("name", _name((*fields,), alike.sql, counted=entity.kind == "location"))
    recipe.compare("wording", _wording((*fields,)))
    recipe.compare("model number", _model_number((*fields,)))
    if entity.kind == "organization" and fields is organizations:
        recipe.features["form"] = first_of(fields, "legal_form")
        forms = (Level("same", equal("form")), Level("different", "ELSE"))
        recipe.compare("legal form", Comparison("form", "Legal form", "wording", (*fields,), absent("form"), forms))
    if wording.variants:
        recipe.compare("variant", _variant((*fields,)))
    _add_keys(recipe, coded=entity.kind == "product")


def _name(fields: tuple[str, ...], similarity: str, *, counted: bool) -> Comparison:
    """Many places bear one name, so it is `counted`. Many records with one company's name are mostly one company."""
    acronym = either_way("len(words{a}) = 1 and len(words{b}) > 1 and joined{a} = initials{b}")
    levels = [Level("same", _SAME, "sort_name" if counted else None, exact=True), Level("acronym", acronym)]
    for step in range(_STEPS):
        condition = f"{_STEPS} * {similarity} < {step + 1}" if step < _STEPS - 1 else "ELSE"
        levels.append(Level(f"{100 * step // _STEPS} to {100 * (step + 1) // _STEPS}% alike", condition, step=True))
    return Comparison("name", "Name", "name", fields, absent("name"), (*levels,), similarity=similarity)


def _wording(fields: tuple[str, ...]) -> Comparison:
    shared, fewest, most, labels = (_LEFT[part] for part in ("shared", "fewest", "most", "labels"))
    heavier = _LEFT["heavier"]
    # Beside a model number in common, several other words are just another shop's wording.
    few = f"case when {_LEFT['code']} >= {_RARE} or {_LEFT['near_code']} >= {_RARE} then 1 else 3 end"
    in_place = f"{_LEFT['in_place']} = 1 and {most} <= {few} and {shared} > {fewest} and {shared} >= {most}"
    # Each ideograph counts as a word, so replacing one is as little as a typo.
    ideographs = "(ideographs_l or ideographs_r)"
    levels = (
        Level("nothing left over", f"{_SAME} or {most} = 0"),
        Level("several characters replaced", f"{ideographs} and {_LEFT['in_place']} = 1 and {fewest} > 1"),
        Level("in characters", ideographs),
        Level("one is about the other", f"{_LEFT['relation']} = 1 and {fewest} = 0"),
        Level("one is about something like the other", f"{_LEFT['relation']} = 1 and {shared} > {fewest}"),
        Level(
            "another quantity is all that differs", f"{_LEFT['quantities']} = 1 and {fewest} = {most} and {most} < 3"
        ),
        Level("another quantity", f"{_LEFT['quantities']} = 1"),
        Level("a number or letter is all that differs", f"{labels} = 2 and {most} = 1"),
        Level("a long number is all that differs", f"{_LEFT['rival_code']} > 0 and {most} = 1"),
        Level("replaced in place", in_place),
        Level("a common word replaced", f"{fewest} = 1 and {most} = 1 and {heavier} < {_COMMON}"),
        Level("one word replaced", f"{fewest} = 1 and {most} = 1", fixed_u=True),
        Level("different numbers", f"{labels} = 2"),
        Level("each has rare words of its own", f"{_LEFT['lighter']} >= {_RARE}"),
        Level("each has words of its own", f"{fewest} > 0", fixed_u=True),
        Level("a number is all that one adds", f"{labels} = 1 and {most} = 1"),
        Level("a word is all that one adds", f"{most} = 1 and source_l = source_r"),
        Level("one adds more than they share", f"{heavier} > {_LEFT['common']}"),
        Level("one adds words", "ELSE", fixed_u=True),
    )
    missing = f"{absent('name')} or ({shared} = 0 and not ({_SAME}))"
    return Comparison("wording", "Words of the name", "wording", fields, missing, levels)


def _model_number(fields: tuple[str, ...]) -> Comparison:
    shared, nearly, own, rival = (_LEFT[part] for part in ("code", "near_code", "codes", "rival_code"))
    levels = (
        Level("another of one pattern", f"{rival} >= {_RARE} and {rival} >= {shared}"),
        Level("one the same, but not the rarest", f"{shared} >= {_RARE} and {own} > {shared}"),
        Level("same", f"{shared} >= {_RARE}"),
        Level("part of the other's", f"{nearly} >= {_RARE}"),
        Level("different", f"{own} >= {_RARE} or {rival} > 0"),
    )
    return Comparison("model", "Model number", "veto", fields, absent("name"), levels)


def _variant(fields: tuple[str, ...]) -> Comparison:
    levels = (
        Level("each has its own", f"{_LEFT['marked']} = 2", fixed_u=True),
        Level("on one only", f"{_LEFT['marked']} = 1", fixed_u=True),
        Level("on neither", "ELSE", fixed_u=True),
    )
    missing = f"{absent('name')} or {_LEFT['shared']} = 0"
    return Comparison("variant", "Words that mark variants", "veto", fields, missing, levels)


def _add_keys(recipe: Recipe, *, coded: bool) -> None:
    acronym = "case when len(words) = 1 and length(joined) <= 6 then joined when len(words) > 1 then initials end"
    recipe.keys += [
        Key("name", "sort_name", strength="strong"),
        Key("name without spaces", "joined", once_per="name"),
        Key("words", "words", many=True, once_per="name"),
        Key("neighbouring words", neighbours_of("words", 4), many=True, once_per="name"),
        Key("rare spellings", "name_rarest", many=True, once_per="name"),
        Key("acronym", f"case when length({acronym}) > 2 then {acronym} end", once_per="name", strength="weak"),
    ]
    if coded:
        code = "length(word) >= 4 and regexp_matches(word, '[a-z].*[0-9]|[0-9].*[a-z].*[0-9]|^[0-9]{5,}$')"
        recipe.keys.append(
            Key("model number", f"list_filter(words, lambda word: {code})", many=True, strength="strong")
        )
    recipe.anchors["name's start"] = "left(joined, 4)"
