"""Expectation-maximisation over a sample of compared pairs, held close to the recipe's expectations.

Plain EM finds whatever class of pairs agrees most, be it a town or a household. Here look-alikes have classes
of their own, every estimate starts from and is shrunk towards a prior, and a source without duplicates makes
its records compete.
"""

import numpy as np

from mdm_platform.stages.linkage.mixture import Floats, Mixture
from mdm_platform.stages.linkage.model import Model, Parameters
from mdm_platform.stages.linkage.namesakes import Namesakes
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.rates import fit_rates, source_bonuses
from mdm_platform.stages.linkage.recipe import Comparison, Recipe
from mdm_platform.stages.linkage.sample import PRIOR_RECORDS, Integers, Population, Sample

_ROUNDS = 25
_METHOD = settings("training")
_PRIOR_MATCHES, _PRIOR_PAIRS = _METHOD["prior_matches"], _METHOD["prior_pairs"]
LEAST_U = _METHOD["least_u"]


def starting_model(recipe: Recipe, model: Model) -> Model:
    """The model that the recipe expects, before any pair has been seen."""
    matches = (model.size + PRIOR_RECORDS) / 2
    prior = float(np.log2(matches / ((model.size + PRIOR_RECORDS) ** 2 / 2)))
    return model.model_copy(
        update={
            "prior": prior,
            "lookalike_priors": {sort.name: prior + float(np.log2(sort.rate)) for sort in recipe.lookalikes},
            "comparisons": {c.name: _expected(c, model.size) for c in recipe.comparisons},
        }
    )


def _expected(comparison: Comparison, size: int) -> Parameters:
    """The more records there are, the rarer a value that only two of them hold."""
    u = [min(lv.u, (1000 * lv.u + 0.3) / (size + 1000)) if lv.exact else lv.u for lv in comparison.levels]
    return Parameters(m=[level.m for level in comparison.levels], u=u)


def estimate(
    recipe: Recipe, start: Model, candidates: Sample, strangers: Sample, population: Population, namesakes: Namesakes
) -> tuple[Model, Floats]:
    """Return the fitted model, and each candidate's probability of being a match."""
    model, contest = start, _Contest(candidates, population)
    for _ in range(_ROUNDS):
        odds, lookalikes = _odds(recipe, model, candidates, population)
        others = 1 + lookalikes.sum(axis=0)
        matched = contest.probabilities(odds / others)
        alike = lookalikes * ((1 - matched) / others)
        near_misses = (1 - matched) / others / population.sampled / population.pairs
        stranger_odds, stranger_lookalikes = _odds(recipe, model, strangers, population)
        unrelated = 1 / (1 + stranger_odds + stranger_lookalikes.sum(axis=0))
        comparisons = {
            comparison.name: _refit(
                comparison,
                start.comparisons[comparison.name],
                _tally(comparison, candidates.levels[row], matched),
                _tally(comparison, strangers.levels[row], unrelated),
                _tally(comparison, candidates.levels[row], near_misses),
            )
            for row, comparison in enumerate(recipe.comparisons)
        }
        rates = fit_rates(recipe, candidates, population, namesakes, matched, alike)
        model = model.model_copy(update={"comparisons": comparisons, **rates})
    return model.model_copy(update={"source_bonuses": source_bonuses(candidates, population, matched)}), matched


def _odds(recipe: Recipe, model: Model, sample: Sample, population: Population) -> tuple[Floats, Floats]:
    """The odds against strangers of a match, and of each sort of look-alike."""
    ratios = np.empty(sample.levels.shape)
    for row, comparison in enumerate(recipe.comparisons):
        learnt, levels = model.comparisons[comparison.name], sample.levels[row]
        # A missing value has level -1, and so finds the m and u of 1 at the end.
        m, u = (np.array([*shares, 1.0]).take(levels, mode="wrap") for shares in (learnt.m, learnt.u))
        np.divide(m, np.maximum(u, sample.frequencies[row], out=u), out=ratios[row])
    by_sources = np.array(
        [
            [model.source_priors.get(":".join(sorted((a, b))), 0.0) for b in population.sources]
            for a in population.sources
        ]
    )
    prior = np.exp2(model.prior + by_sources[sample.left_source, sample.right_source] + sample.fine)
    return prior * ratios.prod(axis=0), Mixture.of(recipe, model.lookalike_priors).lookalike_odds(ratios)


class _Contest:
    """A record matches at most one record of a unique source. Belief propagation shares out the probability."""

    def __init__(self, sample: Sample, population: Population) -> None:
        unique, sources = np.array(population.unique), len(population.sources)
        self._sides = (unique[sample.right_source], unique[sample.left_source])
        contests = np.concatenate(
            [sample.left * sources + sample.right_source, sample.right * sources + sample.left_source]
        )
        self._contests = np.unique(contests, return_inverse=True)[1]
        self._bound = np.concatenate(self._sides)
        self._room = np.ones(len(contests))

    def probabilities(self, odds: Floats) -> Floats:
        odds, count = np.minimum(odds, 2.0**40), len(odds)
        for _ in range(4 if self._bound.any() else 0):
            claims = np.tile(odds, 2) * np.roll(self._room, count)
            rivals = np.maximum(np.bincount(self._contests, claims)[self._contests] - claims, 0)
            self._room = np.where(self._bound, 1 / (1 + rivals), 1)
        odds = odds * self._room[:count] * self._room[count:]
        return odds / (1 + odds)


def _tally(comparison: Comparison, levels: Integers, shares: Floats) -> Floats:
    return np.bincount(levels + 1, shares, len(comparison.levels) + 1)[1:].astype(np.float64)


def _refit(
    comparison: Comparison, prior: Parameters, matches: Floats, strangers: Floats, near_misses: Floats
) -> Parameters:
    """`near_misses` are the unrelated candidates, as a share of all pairs: a floor for levels too rare to sample."""
    prior_m, prior_u = np.array(prior.m), np.array(prior.u)
    fixed = np.array([level.fixed for level in comparison.levels])
    exact = np.array([level.exact or level.fixed_u for level in comparison.levels])
    matches = np.where(
        prior_m < prior_u,
        np.maximum(matches - _METHOD["odd_pairs"] * _PRIOR_MATCHES / (_PRIOR_MATCHES + matches.sum()), 0),
        matches,
    )
    if not fixed[-1]:
        # Here the fixed levels are exceptions. They take some pairs out, and the others are shares of what remains.
        matches, strangers = matches * ~fixed, strangers * ~fixed
    m = (matches + _PRIOR_MATCHES * prior_m) / (matches.sum() + _PRIOR_MATCHES)
    u = (strangers + _PRIOR_PAIRS * prior_u) / (strangers.sum() + _PRIOR_PAIRS)
    u = np.where(exact, prior_u, np.maximum(np.maximum(u, near_misses), prior_u * LEAST_U))
    if comparison.similarity:
        # Random pairs with similar names are often two records of one large entity, so only candidates count.
        steps = np.array([level.step for level in comparison.levels])
        u = np.where(steps, np.maximum(near_misses, prior_u * _METHOD["least_step_u"]), u)
        m = np.where(steps, np.minimum(m, prior_m * _METHOD["most_step_m"]), m)
    m = np.maximum(m, prior_m * _METHOD["least_m"])
    u = np.maximum(u, m / 2**comparison.limit)
    m = np.maximum(m, u / 2**comparison.limit)
    m = _in_order(comparison, m, u, matches)
    return Parameters(m=np.where(fixed, prior_m, m).tolist(), u=np.where(fixed, prior_u, u).tolist())


def _in_order(comparison: Comparison, m: Floats, u: Floats, matches: Floats) -> Floats:
    """More agreement never weighs less, and disagreement never counts in favour."""
    ratios = m / u
    steps = [index for index, level in enumerate(comparison.levels) if level.step]
    if steps:
        ratios[steps] = np.sqrt(np.maximum.accumulate(ratios[steps]) * np.minimum.accumulate(ratios[steps][::-1])[::-1])
    else:
        against = np.array([level.m < level.u for level in comparison.levels])
        ratios = np.where(against, np.minimum(ratios, 1), np.maximum(ratios, min(ratios[-1], 1)))
    return np.minimum(ratios * u, 1)
