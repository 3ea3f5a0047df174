"""What training can tell a person about their data."""

import numpy as np

from mdm_platform.stages.linkage.mixture import Floats
from mdm_platform.stages.linkage.model import Findings, Model
from mdm_platform.stages.linkage.namesakes import Namesakes
from mdm_platform.stages.linkage.rates import matches_between
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.sample import Population, Sample, at_levels

_IDENTIFYING = ("email", "phone", "website", "id", "street", "owner")


def findings_of(
    recipe: Recipe, model: Model, sample: Sample, population: Population, namesakes: Namesakes, matched: Floats
) -> Findings:
    duplicates = np.diag(matches_between(sample, population, matched)) / population.sizes
    second_values = {}
    for comparison, levels in zip(recipe.comparisons, sample.levels, strict=True):
        if comparison.name.rstrip("0123456789") in _IDENTIFYING and (compared := matched[levels >= 0].sum()) >= 1:
            different = at_levels(comparison, levels, lambda level: not level.exact)
            second_values[comparison.label] = round(float(matched[different].sum() / compared), 3)
    return Findings(
        source_duplicates=dict(zip(population.sources, np.round(duplicates, 3).tolist(), strict=True)),
        shared_names=round(namesakes.shared),
        chance_names=None if namesakes.chance is None else round(namesakes.chance),
        second_values=second_values,
        lookalikes={name: round(2 ** (prior - model.prior), 3) for name, prior in model.lookalike_priors.items()},
    )
