"""Precision and recall from a stratified sample, with 95% intervals.

Most of the pairs left apart lie in long strata, of which a few answers alone say next to nothing: none wrong in
ten still allows a quarter. So the strata are not judged alone. The log odds of a mistake take a random step from
each stratum to the next, and the answers weigh the paths that they could have taken. The intervals are the middle of
that posterior. Answers overrule what is assumed: a mistake deep in a list lowers the estimate and widens its interval.

The assumed figures were chosen so that the intervals held the truth 95 times in 100 on labelled benchmark sets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_LOG_ODDS = np.arange(-20, 8, 0.1)
_PATHS = 4000
_TAILS = (0.025, 0.5, 0.985)

#: What is assumed before any answer, in log odds of a mistake. The first stratum may be far from what is usual, and
#: each of the others keeps so much of that difference, give or take a step.
_FIRST_SPREAD = 3.5
_PERSISTENCE = 0.9
_STEP = 1.3
#: The usual share of false pairs in a stratum of merged ones, be they sure or doubtful.
_USUALLY_FALSE = 0.03
#: The usual number of matches in each stratum of pairs left apart, as a share of the first one's size.
_USUALLY_MISSED = (0.1, 0.1, 0.1, 0.08, 0.05, 0.03, 0.015, 0.007, 0.007)


class Tally(NamedTuple):
    size: int
    answered: int
    mistakes: int


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float


def estimate(merged: Sequence[Tally], apart: Sequence[Tally]) -> tuple[Interval | None, Interval | None]:
    """Precision and recall, from each list's strata in order. Either is None while a list that it needs has no answer.

    With no merged pair precision is 1, and with no true pair so is recall.
    """
    chance = np.random.default_rng(0)
    total = sum(stratum.size for stratum in merged)
    found = total - _mistakes(merged, [_USUALLY_FALSE for _ in merged], chance)
    # The last stratum is only a remainder, and may be the shortest.
    sizes = np.maximum.accumulate([stratum.size for stratum in apart])
    usual = [missed * sizes[0] / size for missed, size in zip(_USUALLY_MISSED, sizes, strict=False)]
    true = found + _mistakes(apart, usual, chance)
    knows_merged, knows_apart = (not strata or any(one.answered for one in strata) for strata in (merged, apart))
    return (
        _interval(found, np.full(_PATHS, total), merged) if knows_merged else None,
        _interval(found, true, apart) if knows_merged and knows_apart else None,
    )


def _interval(part: NDArray[np.int64], whole: NDArray[np.int64], strata: Sequence[Tally]) -> Interval:
    shares = np.where(whole > 0, part / np.maximum(whole, 1), 1)
    low, middle, high = np.quantile(shares, _TAILS)
    # Where no answer showed a mistake, there may be none.
    high = high if any(stratum.mistakes for stratum in strata) else 1
    return Interval(round(float(middle), 4), float(np.floor(low * 1e4) / 1e4), float(np.ceil(high * 1e4) / 1e4))


def _mistakes(strata: Sequence[Tally], usual_rates: list[float], chance: np.random.Generator) -> NDArray[np.int64]:
    """Draws of the number of mistakes in all the strata, by forward filtering and backward sampling."""
    rates, usual = 1 / (1 + np.exp(-_LOG_ODDS)), np.log(usual_rates)
    # For each stratum, the odds of its states (columns) together with each state of the one before (rows).
    joints: list[NDArray[np.float64]] = []
    for number, stratum in enumerate(strata):
        if number:
            expected = usual[number] + _PERSISTENCE * (_LOG_ODDS - usual[number - 1])
            steps = _heavy_tailed((_LOG_ODDS - expected[:, None]) / _STEP)
            prior = steps * (joints[-1].sum(axis=0) / steps.sum(axis=1))[:, None]
        else:
            prior = _heavy_tailed((_LOG_ODDS[None, :] - usual[0]) / _FIRST_SPREAD)
        fit = stratum.mistakes * np.log(rates) + (stratum.answered - stratum.mistakes) * np.log1p(-rates)
        joint = prior * np.exp(np.maximum(fit - fit.max(), -200))
        joints.append(joint / joint.sum())
    total = np.zeros(_PATHS, np.int64)
    if strata:
        states = chance.choice(len(rates), _PATHS, p=joints[-1].sum(axis=0))
        for stratum, joint in zip(reversed(strata), reversed(joints), strict=True):
            total += stratum.mistakes + chance.binomial(stratum.size - stratum.answered, rates[states])
            before = joint.cumsum(axis=0).T[states]
            states = (before < chance.random((_PATHS, 1)) * before[:, -1:]).sum(axis=1)
    return total


def _heavy_tailed(deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    """The shape of Student's t with 15 degrees of freedom, under which no step is out of the question."""
    return np.asarray((1 + deviations**2 / 15) ** -8)
