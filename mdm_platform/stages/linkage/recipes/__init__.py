"""Recipes for each kind of entity, assembled from the types of its fields."""

from itertools import combinations

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name
from mdm_platform.stages.linkage.recipe import Key, Recipe
from mdm_platform.stages.linkage.recipes import areas, contacts, details, people, streets, things
from mdm_platform.stages.linkage.recipes.lookalikes import lookalikes_of
from mdm_platform.stages.linkage.similarity import part


def recipe_for(entity: EntityType) -> Recipe:
    """Every recipe has the features `holder`, a rough stand-in for who a record is, and `sort_name`."""
    recipe = Recipe(features={"holder": "cast(null as varchar)", "sort_name": "cast(null as varchar)"})
    if entity.matching.method == "exact":
        return recipe
    if entity.kind == "person":
        people.add_names(recipe, entity)
    else:
        things.add_names(recipe, entity)
    contacts.add_contacts(recipe, entity)
    streets.add_streets(recipe, entity)
    areas.add_areas(recipe, entity)
    details.add_details(recipe, entity)
    recipe.lookalikes = lookalikes_of(entity.kind, {comparison.topic for comparison in recipe.comparisons})
    if entity.matching.blocking:
        _use_own_keys(recipe, entity)
    else:
        _combine_anchors(recipe)
    return recipe


def _combine_anchors(recipe: Recipe) -> None:
    for (left, left_sql), (right, right_sql) in combinations(recipe.anchors.items(), 2):
        recipe.keys.append(Key(f"{left} + {right}", f"{left_sql} || '|' || {right_sql}", strength="weak"))


def _use_own_keys(recipe: Recipe, entity: EntityType) -> None:
    recipe.keys = []
    for number, fields in enumerate(entity.matching.blocking):
        recipe.features[f"block{number}"] = " || '|' || ".join(comparable(entity, field) for field in fields)
        recipe.keys.append(Key(" + ".join(fields), f"block{number}", strength="strong"))


def comparable(entity: EntityType, field: str) -> str:
    """SQL for the value that rules look at. A passthrough field has only its own text."""
    if entity.fields[field].type == "passthrough":
        return f"nullif(trim({name(field)}), '')"
    return part(field)
