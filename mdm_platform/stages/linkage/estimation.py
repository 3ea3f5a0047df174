"""Expectation-maximisation over a sample of compared pairs, held close to the recipe's expectations.

Plain EM finds whatever class of pairs agrees most, be it a town or a household. Here look-alikes have classes
of their own, every estimate starts from and is shrunk towards a prior, and a source without duplicates makes
its records compete.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdm_platform.stages.linkage.mixture import Floats, Mixture
from mdm_platform.stages.linkage.model import Model, Parameters
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Comparison, Recipe

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

_ROUNDS = 25
#: Names count as similar from the level that is this much likelier among matches.
_ALIKE = 256
_METHOD = settings("training")
_PRIOR_MATCHES, _PRIOR_PAIRS, _PRIOR_RECORDS = (_METHOD[f"prior_{what}"] for what in ("matches", "pairs", "records"))
LEAST_U = _METHOD["least_u"]

#: The comparisons of names.
NAMES = ("given", "family", "name")
_WITNESSES = {"birth": 2, "identifier": 2, "email": 1, "phone": 1, "website": 1, "street": 1, "employer": 1}


@dataclass(frozen=True)
class Sample:
    """Compared pairs. The two-dimensional arrays have a row for each comparison."""

    left: Integers
    right: Integers
    left_source: Integers
    right_source: Integers
    levels: Integers
    frequencies: Floats
    """The term frequency of the values where it counts, and otherwise the least u."""
    fine: Floats
    """What the graded comparison adds within its step."""


@dataclass(frozen=True)
class Population:
    sources: list[str]
    sizes: list[int]
    unique: list[bool]
    sampled: float
    """The share of all candidate pairs that the sample holds."""
    chance_names: float | None
    """The pairs of people that would share a full name by chance."""

    @property
    def pairs(self) -> float:
        return (sum(self.sizes) + _PRIOR_RECORDS) ** 2 / 2


def starting_model(recipe: Recipe, model: Model) -> Model:
    """The model that the recipe expects, before any pair has been seen."""
    matches = (model.size + _PRIOR_RECORDS) / 2
    prior = float(np.log2(matches / ((model.size + _PRIOR_RECORDS) ** 2 / 2)))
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
    recipe: Recipe, start: Model, candidates: Sample, strangers: Sample, population: Population
) -> tuple[Model, Floats]:
    """Return the fitted model, and each candidate's probability of being a match."""
    model, contest = start, _Contest(candidates, population)
    proven = proven_namesakes(recipe, candidates) / population.sampled
    for _ in range(_ROUNDS):
        odds, lookalikes = _odds(recipe, model, candidates, population)
        matched = contest.probabilities(odds / (1 + lookalikes.sum(axis=0)))
        alike = (1 - matched) * lookalikes / (1 + lookalikes.sum(axis=0))
        stranger_odds, stranger_lookalikes = _odds(recipe, model, strangers, population)
        unrelated = 1 / (1 + stranger_odds + stranger_lookalikes.sum(axis=0))
        comparisons = {
            comparison.name: _refit(
                comparison,
                start.comparisons[comparison.name],
                _tally(comparison, candidates.levels[row], matched),
                _tally(comparison, strangers.levels[row], unrelated),
                _tally(comparison, candidates.levels[row], 1 - matched - alike.sum(axis=0))
                / population.sampled
                / population.pairs,
            )
            for row, comparison in enumerate(recipe.comparisons)
        }
        model = model.model_copy(
            update={"comparisons": comparisons, **_priors(recipe, candidates, population, matched, alike, proven)}
        )
    return model.model_copy(update={"source_bonuses": _source_bonuses(candidates, population, matched)}), matched


def with_one_name(recipe: Recipe, sample: Sample) -> Flags:
    same = [
        np.array([*(level.exact for level in comparison.levels), False])[levels]
        for comparison, levels in zip(recipe.comparisons, sample.levels, strict=True)
        if comparison.name in NAMES
    ]
    return np.asarray(np.all(same, axis=0)) if same else np.zeros(len(sample.left), np.bool_)


def proven_namesakes(recipe: Recipe, sample: Sample) -> float:
    """How many pairs share a name and nothing else, judging by those that have enough else to compare.

    One value can change. It takes two that differ, or a date of birth or an identifier, which do not change.
    """
    told, against = np.zeros(len(sample.left)), np.zeros(len(sample.left))
    for comparison, levels in zip(recipe.comparisons, sample.levels, strict=True):
        worth = _WITNESSES.get(comparison.topic, 0)
        differs = np.array([*(level.m < level.u for level in comparison.levels), False])
        told += worth * (levels >= 0)
        against += worth * differs[levels]
    named = with_one_name(recipe, sample)
    testable = named & (told >= 2)
    return float((testable & (against == told)).sum() * named.sum() / max(testable.sum(), 1))


def _odds(recipe: Recipe, model: Model, sample: Sample, population: Population) -> tuple[Floats, Floats]:
    """The odds against strangers of a match, and of each sort of look-alike."""
    weights = np.zeros(sample.levels.shape)
    for row, comparison in enumerate(recipe.comparisons):
        learnt, levels = model.comparisons[comparison.name], sample.levels[row]
        u = np.maximum(np.array(learnt.u)[levels], sample.frequencies[row])
        weights[row] = np.where(levels < 0, 0, np.log2(np.array(learnt.m)[levels] / u))
    by_sources = np.array(
        [
            [model.source_priors.get(":".join(sorted((a, b))), 0.0) for b in population.sources]
            for a in population.sources
        ]
    )
    total = model.prior + by_sources[sample.left_source, sample.right_source] + sample.fine + weights.sum(axis=0)
    return np.exp2(total), Mixture.of(recipe, model.lookalike_priors).lookalike_odds(weights)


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


def _priors(
    recipe: Recipe, sample: Sample, population: Population, matched: Floats, alike: Floats, proven: float
) -> dict[str, object]:
    seen = matched.sum() / population.sampled
    matches = seen + _PRIOR_RECORDS / 2
    prior = float(np.log2(matches / population.pairs))
    rates: dict[str | None, float] = {}
    for sort, found in zip(recipe.lookalikes, alike.sum(axis=1) / population.sampled, strict=True):
        scale = rates.get(sort.among, 1) * seen
        least, most = sort.least * scale, sort.most * scale
        if sort.by_name and population.chance_names is None:
            most += proven
        elif sort.by_name:
            most = min(most, proven + population.chance_names * _METHOD["namesakes_over_chance"])
        found = min(max(found, least, sort.by_name * proven * _METHOD["namesakes_among_proven"]), most)
        # What was measured counts for more than what was imagined, the more matches there are to measure it on.
        imagined = _PRIOR_RECORDS / 2 * (_PRIOR_RECORDS / max(_PRIOR_RECORDS, seen) if sort.by_name else 1)
        rates[sort.name] = float((found + sort.rate * imagined) / matches)
    lookalikes = {name: prior + float(np.log2(rate)) for name, rate in rates.items()}
    return {
        "prior": prior,
        "lookalike_priors": lookalikes,
        "source_priors": _source_priors(recipe, sample, population, matched, prior),
    }


def _matches_between(sample: Sample, population: Population, matched: Floats) -> Floats:
    """A row and a column for each source. Two sources' matches stand in the row of the earlier."""
    count = len(population.sources)
    low, high = np.minimum(sample.left_source, sample.right_source), np.maximum(sample.left_source, sample.right_source)
    return np.bincount(low * count + high, matched, count * count).reshape(count, count) / population.sampled


def _source_bonuses(sample: Sample, population: Population, matched: Floats) -> dict[str, float]:
    """A source can have no duplicates without being declared unique. Then its records are only taken while free too.

    The fewer are left free, the likelier two free ones match. Only clustering knows which are, so it adds these bits.
    """
    found, sizes = _matches_between(sample, population, matched), np.array(population.sizes)
    clean = (
        (np.diag(found) < _METHOD["few_duplicates"] * sizes) & (sizes >= _PRIOR_RECORDS) & ~np.array(population.unique)
    )
    bonuses = {}
    for a, b in zip(*np.triu_indices(len(sizes), 1), strict=True):
        free = [max(1 - found[a, b] / sizes[side], 0.1) for side, other in ((a, b), (b, a)) if clean[other]]
        if free:
            bonuses[f"{population.sources[a]}:{population.sources[b]}"] = round(-float(np.log2(free).sum()), 2)
    return bonuses


def _variant_bits(recipe: Recipe, sample: Sample, sources: int) -> list[float]:
    """For each source, what its own pairs lose because similar titles in it are variants, and not duplicates.

    Model numbers tell which: similar offers often have the same one, and the variants in a catalogue hardly ever.
    """
    rows = {comparison.name: row for row, comparison in enumerate(recipe.comparisons)}
    if "model" not in rows or "name" not in rows:
        return [0.0] * sources
    agrees, differs = (
        np.array([*(test(level.m, level.u) for level in recipe.comparisons[rows["model"]].levels), False])
        for test in (np.greater, np.less)
    )
    alike = np.array([*(level.m > _ALIKE * level.u for level in recipe.comparisons[rows["name"]].levels), False])
    within = (sample.left_source == sample.right_source) & alike[sample.levels[rows["name"]]]
    same, other = (
        np.bincount(sample.left_source, within & told[sample.levels[rows["model"]]], sources)
        for told in (agrees, differs)
    )
    share = same / (same + other + _METHOD["odd_pairs"]) / _METHOD["codes_agree_among_offers"]
    return list(np.round(np.log2(np.clip(share, 2 ** -_METHOD["most_variant_bits"], 1)), 2).tolist())


def _source_priors(
    recipe: Recipe, sample: Sample, population: Population, matched: Floats, prior: float
) -> dict[str, float]:
    """Some pairs of sources overlap more than others. A unique source's record is only taken while it is free."""
    count = len(population.sources)
    variants = _variant_bits(recipe, sample, count)
    if count == 1:
        return {f"{population.sources[0]}:{population.sources[0]}": variants[0]} if variants[0] else {}
    found = _matches_between(sample, population, matched)
    priors = {}
    for a, b in zip(*np.triu_indices(count), strict=True):
        if a == b and population.unique[a]:
            continue
        free = [
            max(population.sizes[side] - found[a, b], population.sizes[side] / 10)
            if population.unique[other]
            else population.sizes[side]
            for side, other in ((a, b), (b, a))
        ]
        pairs = free[0] * free[1] / (2 if a == b else 1)
        odds = (
            (found[a, b] + 5) / (pairs + 5 / 2**prior / 8 + _PRIOR_RECORDS**2 / 8)
            if found[a, b] > 50
            else (found[a, b] + 5) / (pairs + 5 / 2**prior)
        )
        bits = float(np.log2(odds)) - prior
        # A small source is as dense in look-alikes as in duplicates, so its own pairs gain little.
        priors[f"{population.sources[a]}:{population.sources[b]}"] = min(bits, 1) + variants[a] if a == b else bits
    return priors
