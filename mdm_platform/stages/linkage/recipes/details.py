"""Evidence from dates, and from descriptive fields, which support a match but cannot carry one."""

import re
from functools import partial

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first_of,
    overlap,
    part,
    resembles,
    typo,
    words_of,
)

_BIRTH = re.compile(r"birth|dob|born|geb|naiss|nacim|nasci|bday", re.IGNORECASE)
_EVENT = re.compile(
    r"creat|updat|modif|since|last|sign|join|order|start|end|expir|seen|visit|hire|regist|^date$", re.IGNORECASE
)


def add_details(recipe: Recipe, entity: EntityType) -> None:
    dates = entity.fields_of("date")
    if entity.kind == "person":
        births = [field for field in dates if _BIRTH.search(field)] or [f for f in dates if not _EVENT.search(f)][:1]
        if births:
            _add_birth(recipe, births)
        dates = [field for field in dates if field not in births]
    taken = {field for comparison in recipe.comparisons for field in comparison.fields}
    owners = [field for field in entity.fields_of("organization_name") if field not in taken]
    if owners:
        _add_owner(recipe, owners, personal=entity.kind == "person")
    labels = entity.fields_of("category", "person_name", "given_name", "family_name")
    # A product's description mostly repeats its title, so it may weigh less than other texts.
    texts = entity.fields_of("text", "title")
    for add, prefix, fields in (
        (_add_date, "date", dates),
        (_add_category, "category", labels),
        (_add_number, "number", entity.fields_of("number")),
        (partial(_add_text, limit=2.5 if entity.kind == "product" else 4.5), "text", texts),
    ):
        for number, field in enumerate(field for field in fields if field not in taken):
            add(recipe, f"{prefix}{number}", field)


def _add_birth(recipe: Recipe, fields: list[str]) -> None:
    recipe.features["birth"] = first_of(fields)
    recipe.dates.append("birth")
    year, month, day = (f"substr(birth_l, {at}) = substr(birth_r, {at})" for at in ("1, 4", "6, 2", "9, 2"))
    turned = (
        f"{year} and substr(birth_l, 6, 2) = substr(birth_r, 9, 2) and substr(birth_l, 9, 2) = substr(birth_r, 6, 2)"
    )
    partial = either_way("length(birth{a}) < 10 and starts_with(birth{b}, birth{a})")
    years_apart = "abs(try_cast(left(birth_l, 4) as integer) - try_cast(left(birth_r, 4) as integer))"
    levels = (
        Level("same, as far as given", partial, 0.01, 0.0005),
        Level("same", equal("birth"), 0.9, 0.0001, "birth", exact=True),
        Level("day and month swapped", turned, 0.015, 0.00005),
        Level(
            "one digit off",
            f"(({year} and ({month} or {day})) or ({month} and {day})) and {typo('birth')}",
            0.04,
            0.002,
        ),
        Level("within a year", f"{years_apart} <= 1", 0.008, 0.04),
        Level("similar", f"({month} and {day}) or {resembles('birth', 0.2)}", 0.006, 0.02),
        Level("different", "ELSE", 0.006, 0.94),
    )
    recipe.comparisons.append(Comparison("birth", "Date of birth", "birth", (*fields,), absent("birth"), levels))
    recipe.keys.append(Key("date of birth", "birth", strength="weak"))
    if "given" in recipe.features:
        recipe.keys += [
            Key("date of birth + family name", "birth || left(family, 3)"),
            Key("date of birth + given name", "birth || left(given, 3)"),
        ]
    recipe.anchors["year of birth"] = "left(birth, 4)"


def _add_owner(recipe: Recipe, fields: list[str], *, personal: bool) -> None:
    """A person's employer, or a product's maker."""
    recipe.features["owner"] = first_of(fields)
    within = either_way("starts_with(owner{b}, owner{a} || ' ')")
    levels = (
        Level("same", equal("owner"), 0.7, 0.002, "owner", exact=True),
        Level("similar", f"{within} or {resembles('owner', 0.2)}", 0.1, 0.002, "owner"),
        Level("different", "ELSE", 0.2, 0.99),
    )
    limit = 12 if personal else 2
    recipe.comparisons.append(Comparison("owner", fields[0], "employer", (*fields,), absent("owner"), levels, limit))
    if personal and "given" in recipe.features:
        recipe.keys.append(Key(f"{fields[0]} + family name", "left(owner, 8) || left(family, 4) || left(given, 1)"))


def _add_detail(recipe: Recipe, feature: str, field: str, levels: tuple[Level, ...], limit: float) -> None:
    recipe.comparisons.append(Comparison(feature, field, "detail", (field,), absent(feature), levels, limit))


def _add_date(recipe: Recipe, feature: str, field: str) -> None:
    recipe.features[feature] = part(field)
    recipe.dates.append(feature)
    levels = (
        Level("same", equal(feature), 0.4, 0.05, feature, exact=True),
        Level("same year", f"left({feature}_l, 4) = left({feature}_r, 4)", 0.1, 0.05),
        Level("different", "ELSE", 0.5, 0.9),
    )
    _add_detail(recipe, feature, field, levels, limit=4)


def _add_category(recipe: Recipe, feature: str, field: str) -> None:
    recipe.features[feature] = part(field)
    levels = (Level("same", equal(feature), 0.7, 0.2, feature, exact=True), Level("different", "ELSE", 0.3, 0.8))
    _add_detail(recipe, feature, field, levels, limit=6)


def _add_number(recipe: Recipe, feature: str, field: str) -> None:
    recipe.features[feature] = f"nullif(cast({part(field)} as double), 0)"
    gap = f"abs({feature}_l - {feature}_r) / greatest(abs({feature}_l), abs({feature}_r))"
    levels = (
        Level("within 2%", f"{gap} <= 0.02", 0.25, 0.08),
        Level("within 20%", f"{gap} <= 0.2", 0.35, 0.17),
        Level("within half", f"{gap} <= 0.5", 0.25, 0.25),
        Level("different", "ELSE", 0.15, 0.5),
    )
    _add_detail(recipe, feature, field, levels, limit=2.5)


def _add_text(recipe: Recipe, feature: str, field: str, limit: float) -> None:
    recipe.features[feature] = f"left({part(field)}, 32)"
    recipe.vectors[feature] = words_of(f"left({part(field)}, 600)")
    cosine = overlap(feature)
    levels = (
        Level("nearly the same", f"{resembles(feature, 0.2)}", 0.2, 0.02, feature),
        Level("nothing in common", f"{cosine} < 0.03", 0.35, 0.8, step=True),
        Level("a little in common", f"{cosine} < 0.12", 0.15, 0.11, step=True),
        Level("much in common", f"{cosine} < 0.35", 0.15, 0.05, step=True),
        Level("most in common", "ELSE", 0.15, 0.02, step=True),
    )
    _add_detail(recipe, feature, field, levels, limit)
