"""Learns how many matches and look-alikes there are: in all, and between each two sources."""

import numpy as np

from mdm_platform.stages.linkage.mixture import Floats
from mdm_platform.stages.linkage.namesakes import Namesakes
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.sample import PRIOR_RECORDS, Population, Sample, at_levels

_METHOD = settings("training")

#: Names count as similar from the level that is this much likelier among matches.
_ALIKE = 256

#: A source is never taken to have a smaller share of its records free than this.
_LEAST_FREE = 0.1


def fit_rates(
    recipe: Recipe, sample: Sample, population: Population, namesakes: Namesakes, matched: Floats, alike: Floats
) -> dict[str, object]:
    """A model's priors, from each pair's probability of being a match and of being each sort of look-alike."""
    seen = max(matched.sum() / population.sampled, namesakes.excess)
    matches = seen + PRIOR_RECORDS / 2
    prior = float(np.log2(matches / population.pairs))
    rates: dict[str | None, float] = {}
    for sort, found in zip(recipe.lookalikes, alike.sum(axis=1) / population.sampled, strict=True):
        scale, imagined = rates.get(sort.among, 1) * seen, PRIOR_RECORDS / 2
        bounds = sort.least * scale, sort.most * scale
        if sort.by_name:
            # What was measured counts for more than what was imagined, the more matches there are.
            bounds, imagined = namesakes.bounds(*bounds), imagined * PRIOR_RECORDS / max(PRIOR_RECORDS, seen)
        rates[sort.name] = float((np.clip(found, *bounds) + sort.rate * imagined) / matches)
    return {
        "prior": prior,
        "lookalike_priors": {name: prior + float(np.log2(rate)) for name, rate in rates.items()},
        "source_priors": _source_priors(recipe, sample, population, matched, prior),
    }


def matches_between(sample: Sample, population: Population, matched: Floats) -> Floats:
    """A row and a column for each source. Two sources' matches stand in the row of the earlier."""
    count = len(population.sources)
    low, high = np.minimum(sample.left_source, sample.right_source), np.maximum(sample.left_source, sample.right_source)
    return np.bincount(low * count + high, matched, count * count).reshape(count, count) / population.sampled


def source_bonuses(sample: Sample, population: Population, matched: Floats) -> dict[str, float]:
    """A source can have no duplicates without being declared unique. Then its records are only taken while free too.

    The fewer are left free, the likelier two free ones match. Only clustering knows which are, so it adds these bits.
    """
    found, sizes = matches_between(sample, population, matched), np.array(population.sizes)
    clean = (np.diag(found) < _METHOD["few_duplicates"] * sizes) & (sizes >= PRIOR_RECORDS)
    clean &= ~np.array(population.unique)
    bonuses = {}
    for a, b in zip(*np.triu_indices(len(sizes), 1), strict=True):
        free = [max(1 - found[a, b] / sizes[side], _LEAST_FREE) for side, other in ((a, b), (b, a)) if clean[other]]
        if free:
            bonuses[f"{population.sources[a]}:{population.sources[b]}"] = round(-float(np.log2(free).sum()), 2)
    return bonuses


def _source_priors(
    recipe: Recipe, sample: Sample, population: Population, matched: Floats, prior: float
) -> dict[str, float]:
    """Some pairs of sources overlap more than others. A unique source's record is only taken while it is free."""
    sources, sizes = population.sources, population.sizes
    variants = _variant_bits(recipe, sample, len(sources))
    if len(sources) == 1:
        return {f"{sources[0]}:{sources[0]}": variants[0]} if variants[0] else {}
    found, priors = matches_between(sample, population, matched), {}
    for a, b in zip(*np.triu_indices(len(sources)), strict=True):
        if a == b and population.unique[a]:
            continue
        free = [
            max(sizes[side] - found[a, b], sizes[side] * _LEAST_FREE) if population.unique[other] else sizes[side]
            for side, other in ((a, b), (b, a))
        ]
        pairs = free[0] * free[1] / (2 if a == b else 1)
        # Five imagined matches pull the rate towards the general one, and less hard once there are fifty real ones.
        imagined = (5 / 2**prior + PRIOR_RECORDS**2) / 8 if found[a, b] > 50 else 5 / 2**prior
        bits = float(np.log2((found[a, b] + 5) / (pairs + imagined))) - prior
        # A small source is as dense in look-alikes as in duplicates, so its own pairs gain little.
        priors[f"{sources[a]}:{sources[b]}"] = min(bits, 1) + variants[a] if a == b else bits
    return priors


def _variant_bits(recipe: Recipe, sample: Sample, sources: int) -> list[float]:
    """For each source, what its own pairs lose because similar titles in it are variants, and not duplicates.

    Model numbers tell which: similar offers often have the same one, and the variants in a catalogue hardly ever.
    """
    compared = {c.name: (c, levels) for c, levels in zip(recipe.comparisons, sample.levels, strict=True)}
    if "model" not in compared or "name" not in compared:
        return [0.0] * sources
    within = at_levels(*compared["name"], lambda level: level.m > _ALIKE * level.u)
    within &= sample.left_source == sample.right_source
    agrees = at_levels(*compared["model"], lambda level: level.m > level.u)
    differs = at_levels(*compared["model"], lambda level: level.m < level.u)
    same, other = (np.bincount(sample.left_source, within & told, sources) for told in (agrees, differs))
    share = same / (same + other + _METHOD["odd_pairs"]) / _METHOD["codes_agree_among_offers"]
    return list(np.round(np.log2(np.clip(share, 2 ** -_METHOD["most_variant_bits"], 1)), 2).tolist())
