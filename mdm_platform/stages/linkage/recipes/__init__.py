"""Recipes for each kind of entity, assembled from the types of its fields."""

from dataclasses import replace
from itertools import combinations

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.priors import priors_of
from mdm_platform.stages.linkage.recipe import Key, Lookalike, Recipe, Wording
from mdm_platform.stages.linkage.recipes import (
    areas,
    contacts,
    details,
    identifiers,
    overrides,
    people,
    streets,
    things,
)
from mdm_platform.stages.linkage.recipes.overrides import comparable, exclusive

__all__ = ["comparable", "exclusive", "recipe_for"]


def recipe_for(entity: EntityType, wording: Wording | None = None) -> Recipe:
    """Every recipe has the features `holder`, a rough stand-in for who a record is, and `sort_name`."""
    recipe = Recipe(priors_of(entity.kind), {"holder": "cast(null as varchar)", "sort_name": "cast(null as varchar)"})
    if entity.matching.method == "exact":
        return recipe
    usual = overrides.usually_compared(entity)
    if entity.kind == "person":
        people.add_names(recipe, usual)
    else:
        things.add_names(recipe, usual, wording or Wording())
    contacts.add_contacts(recipe, usual)
    identifiers.add_identifiers(recipe, usual)
    streets.add_streets(recipe, usual)
    areas.add_areas(recipe, usual)
    details.add_details(recipe, usual)
    for (left, left_sql), (right, right_sql) in combinations(recipe.anchors.items(), 2):
        recipe.keys.append(Key(f"{left} + {right}", f"{left_sql} || '|' || {right_sql}", strength="weak"))
    overrides.apply_settings(recipe, entity)
    recipe.lookalikes = _lookalikes(recipe)
    return recipe


def _lookalikes(recipe: Recipe) -> list[Lookalike]:
    topics = {comparison.topic for comparison in recipe.comparisons}
    sorts: dict[str | None, Lookalike] = {}
    for name, numbers in recipe.priors.get("lookalikes", {}).items():
        sort = Lookalike(name, **numbers)
        if wider := sorts.get(sort.among):
            sort = replace(sort, shares=wider.shares | sort.shares, needs=wider.needs)
        if topics.intersection(sort.needs):
            sorts[name] = sort
    return list(sorts.values())
