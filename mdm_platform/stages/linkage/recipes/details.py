"""Evidence from birth dates and employers, and from descriptive fields, which support a match but cannot carry one."""

import re

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name, text, texts
from mdm_platform.stages.linkage.recipe import Comparison, Cosine, Key, Level, Recipe
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    part,
    resembles,
    typo,
    words_of,
)
from mdm_platform.standardizers.fields import STANDARDIZERS
from mdm_platform.standardizers.vocabulary import terms
from mdm_platform.tables import referring_column

_BIRTH, _EVENT = (re.compile("|".join(sorted(terms("births", name))), re.IGNORECASE) for name in ("births", "events"))
_PRICE = re.compile("|".join(sorted(terms("words", "prices"))), re.IGNORECASE)


def birth_fields(entity: EntityType) -> list[str]:
    dates = entity.fields_of("date") if entity.kind == "person" else []
    return [field for field in dates if _BIRTH.search(field)] or [f for f in dates if not _EVENT.search(f)][:1]


def add_details(recipe: Recipe, entity: EntityType) -> None:
    if births := birth_fields(entity):
        _add_birth(recipe, births)
    taken = {field for comparison in recipe.comparisons for field in comparison.fields}
    _add_owner(recipe, entity, [field for field in entity.fields_of("organization_name") if field not in taken])
    for number, (field, settings) in enumerate(entity.compared_fields.items()):
        declared = STANDARDIZERS[settings.type]
        # The name of a person is a detail of anything else.
        style = "category" if declared.part_of == "name" else declared.compared_as
        if field not in taken and style in _LEVELS:
            feature = f"{style}{number}"
            levels = _LEVELS[style](recipe, feature, part(field))
            recipe.compare(style, Comparison(feature, field, "detail", (field,), absent(feature), levels))
            recipe.keys += [Key(field, feature)] if declared.blocks else []
            if style == "number" and _PRICE.search(field):
                recipe.compare("price", _price(feature, field))


def _price(feature: str, field: str) -> Comparison:
    """An accessory or a multipack may have a product's whole title, but not its price."""
    far = f"least({feature}_l, {feature}_r) < 0.3 * greatest({feature}_l, {feature}_r)"
    levels = (Level("several times the other", far, fixed_u=True), Level("closer", "ELSE", fixed_u=True))
    missing = f"{absent(feature)} or {equal('sort_name')}"
    return Comparison(f"{feature}_scale", f"Scale of {field}", "detail", (field,), missing, levels)


def _add_birth(recipe: Recipe, fields: list[str]) -> None:
    zero_days = texts(sorted(terms("births", "zero_days")))
    recipe.features["birth"] = f"case when {first_of(fields)} not in ({zero_days}) then {first_of(fields)} end"
    recipe.dates.append("birth")
    year, month, day = (f"substr(birth_l, {at}) = substr(birth_r, {at})" for at in ("1, 4", "6, 2", "9, 2"))
    turned = (
        f"{year} and substr(birth_l, 6, 2) = substr(birth_r, 9, 2) and substr(birth_l, 9, 2) = substr(birth_r, 6, 2)"
    )
    years_apart = "abs(try_cast(left(birth_l, 4) as integer) - try_cast(left(birth_r, 4) as integer))"
    levels = (
        Level("same, as far as given", either_way("length(birth{a}) < 10 and starts_with(birth{b}, birth{a})")),
        Level("same", equal("birth"), "birth", exact=True),
        Level("day and month swapped", turned),
        Level("one digit off", f"(({year} and ({month} or {day})) or ({month} and {day})) and {typo('birth')}"),
        Level("within a year", f"{years_apart} <= 1"),
        Level("similar", f"({month} and {day}) or {resembles('birth', 0.2)}"),
        Level("different", "ELSE"),
    )
    recipe.compare("birth", Comparison("birth", "Date of birth", "birth", (*fields,), absent("birth"), levels))
    recipe.keys.append(Key("date of birth", "birth", strength="weak"))
    if recipe.has("given"):
        recipe.keys += [
            Key("date of birth + family name", "birth || left(family, 3)"),
            Key("date of birth + given name", "birth || left(given, 3)"),
        ]
    recipe.anchors["year of birth"] = "left(birth, 4)"


def _add_owner(recipe: Recipe, entity: EntityType, fields: list[str]) -> None:
    """A person's employer or a product's maker, by its name, or by a reference to a record of another type."""
    referring = [
        (s.renamed_from or n, *reference) for n, s in entity.sources.items() for reference in s.references.items()
    ]
    targets = list(dict.fromkeys(target for *_, target in sorted(referring) if target not in entity.sources))
    if not fields and not targets:
        return
    keys = [f"{text(f'{number}:')} || {name(referring_column(target))}" for number, target in enumerate(targets)]
    recipe.features |= {"owner": first_of(fields), "owner_key": first(keys)}
    within = either_way("starts_with(owner{b}, owner{a} || ' ')")
    nameless = [Level("the same record", equal("owner_key"), "owner_key", exact=True)] if targets else []
    if fields and entity.kind == "person" and recipe.has("domain"):
        only_mail = "owner{a} is not null and owner{b} is null and domain{b} is not null"
        at_it = "contains(replace(domain{b}, '-', ''), left(replace(owner{a}, ' ', ''), 8))"
        nameless += [
            Level("the other's mail domain", either_way(f"{only_mail} and {at_it}"), "owner"),
            Level(
                "not the other's mail domain",
                f"{either_way(only_mail)} and ({equal('domain')}) is not true",
                fixed_u=True,
            ),
        ]
    levels = (
        *nameless,
        Level("same", equal("owner"), "owner", exact=True),
        Level("similar", f"{within} or {resembles('owner', 0.2)}", "owner"),
        # The two may yet be one company, entered twice.
        Level("two records", absent("owner"), fixed_u=True),
        Level("different", "ELSE"),
    )
    comparable = " or ".join(["left(owner_key_l, 2) = left(owner_key_r, 2)", *(level.condition for level in nameless)])
    missing = f"{absent('owner')} and ({comparable}) is not true"
    label = fields[0] if fields else f"Reference to {targets[0]}"
    recipe.compare("owner", Comparison("owner", label, "employer", (*fields,), missing, levels))
    if recipe.has("given"):
        key = "coalesce(left(owner, 8), owner_key) || left(family, 4) || left(given, 1)"
        recipe.keys.append(Key(f"{label} + family name", key))


def _date_levels(recipe: Recipe, feature: str, value: str) -> tuple[Level, ...]:
    recipe.features[feature] = value
    recipe.dates.append(feature)
    return (
        Level("same", equal(feature), feature, exact=True),
        Level("different", "ELSE"),
    )


def _category_levels(recipe: Recipe, feature: str, value: str) -> tuple[Level, ...]:
    recipe.features[feature] = value
    return Level("same", equal(feature), feature, exact=True), Level("different", "ELSE")


def _number_levels(recipe: Recipe, feature: str, value: str) -> tuple[Level, ...]:
    recipe.features[feature] = f"nullif(cast({value} as double), 0)"
    gap = f"abs({feature}_l - {feature}_r) / greatest(abs({feature}_l), abs({feature}_r))"
    return (
        Level("within 2%", f"{gap} <= 0.02"),
        Level("within 20%", f"{gap} <= 0.2"),
        Level("different", "ELSE"),
    )


def _text_levels(recipe: Recipe, feature: str, value: str) -> tuple[Level, ...]:
    recipe.features[feature] = f"left({value}, 32)"
    recipe.vectors[feature] = words_of(f"left({value}, 600)")
    recipe.measures.append(alike := Cosine(feature, feature, when=f"not {absent(feature)}"))
    return (
        Level("nearly the same", resembles(feature, 0.2), feature),
        Level("nothing in common", f"{alike.sql} < 0.03", step=True),
        Level("a little in common", f"{alike.sql} < 0.12", step=True),
        Level("much in common", f"{alike.sql} < 0.35", step=True),
        Level("most in common", "ELSE", step=True),
    )


_LEVELS = {"date": _date_levels, "category": _category_levels, "number": _number_levels, "text": _text_levels}
