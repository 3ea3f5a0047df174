"""What training can tell a person about their data."""

import numpy as np

from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.estimation import Population, Sample, with_one_name
from mdm_platform.stages.linkage.mixture import Floats
from mdm_platform.stages.linkage.model import Findings, Model
from mdm_platform.stages.linkage.recipe import Recipe

_IDENTIFYING = ("email", "phone", "website", "identifier", "street", "employer")


def chance_names(engine: Engine, recipe: Recipe) -> float | None:
    """How many pairs of people would share a full name, if given and family names were dealt out at random.

    Only pairs that differ in the other name are counted, so that duplicates do not make their own names common.
    """
    if not recipe.has("given", "family"):
        return None
    named = "from features where given is not null and family is not null"
    everyone, both, given, family = (
        float(engine.scalar(f"select coalesce(sum(n * (n - 1) / 2), 0) from (select count(*) as n {named} {by})"))
        for by in ("", "group by given, family", "group by given", "group by family")
    )
    return (given - both) * (family - both) / max(everyone, 1)


def findings_of(recipe: Recipe, model: Model, sample: Sample, population: Population, matched: Floats) -> Findings:
    within = matched * (sample.left_source == sample.right_source) / population.sampled
    duplicates = np.bincount(sample.left_source, within, len(population.sources)) / population.sizes
    second_values = {}
    for comparison, levels in zip(recipe.comparisons, sample.levels, strict=True):
        if comparison.topic in _IDENTIFYING and (compared := matched[levels >= 0].sum()) >= 1:
            same = np.array([*(level.exact for level in comparison.levels), True])[levels]
            second_values[comparison.label] = round(float(matched[~same].sum() / compared), 3)
    return Findings(
        source_duplicates=dict(zip(population.sources, np.round(duplicates, 3).tolist(), strict=True)),
        shared_names=round(with_one_name(recipe, sample).sum() / population.sampled),
        chance_names=None if population.chance_names is None else round(population.chance_names),
        second_values=second_values,
        lookalikes={name: round(2 ** (prior - model.prior), 3) for name, prior in model.lookalike_priors.items()},
    )
