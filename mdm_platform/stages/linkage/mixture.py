"""Weighs a match against both strangers and look-alikes.

Fellegi-Sunter weights compare a match with a random pair, and by that measure a household is one person.
A look-alike shares some topics as a match would and is a stranger on the rest, so its likelihood follows from
the same weights.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mdm_platform.stages.linkage.recipe import Recipe

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Mixture:
    shares: Floats
    """A row for each sort of look-alike and a column for each comparison."""
    priors: Floats

    @classmethod
    def of(cls, recipe: Recipe, priors: dict[str, float]) -> Self:
        shares = [[sort.shares.get(c.topic, 0.0) for c in recipe.comparisons] for sort in recipe.lookalikes]
        return cls(
            np.array(shares, dtype=np.float64).reshape(len(recipe.lookalikes), len(recipe.comparisons)),
            np.array([priors[sort.name] for sort in recipe.lookalikes], dtype=np.float64),
        )

    def lookalike_odds(self, ratios: Floats) -> Floats:
        """Each sort's odds against strangers.

        `ratios` holds m / u, in a row for each comparison and a column for each pair.
        """
        odds = np.empty((len(self.priors), ratios.shape[1]))
        for sort, shares in enumerate(self.shares):
            odds[sort] = 2.0 ** self.priors[sort]
            for comparison in np.flatnonzero(shares):
                odds[sort] *= shares[comparison] * ratios[comparison] + (1 - shares[comparison])
        return odds

    def doubt(self, weights: Floats) -> Floats:
        """The bits to take from a pair's weight because its records may be look-alikes."""
        return np.asarray(np.log2(1 + self.lookalike_odds(np.exp2(weights)).sum(axis=0)))


def weight_of(chance: float) -> float:
    return math.log2(chance / (1 - chance))


def probability(weight: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp2(-np.clip(weight, -60, 60))))
