"""Measures how often a shared name is chance, and so how much a name alone can be trusted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.sample import NAMES, Sample, at_levels

_METHOD = settings("training")

#: One value can change. Proof takes two that differ, or a date of birth or an identifier, which do not change.
_WITNESSES = {"birth": 2, "identifier": 2, "email": 1, "phone": 1, "website": 1, "street": 1, "employer": 1}
_PROOF = 2


@dataclass(frozen=True)
class Namesakes:
    """Counts of pairs of records."""

    shared: float
    """With one name."""
    proven: float
    """With one name and nothing else in common, judging by those that have enough else to compare."""
    chance: float | None
    """People who would share a full name, if given and family names were dealt out at random."""

    @classmethod
    def measure(cls, engine: Engine, recipe: Recipe, sample: Sample, sampled: float) -> Self:
        """Reads `features`. `sampled` is the share of all candidate pairs that the sample holds."""
        same, told, against = [], np.zeros(len(sample.left)), np.zeros(len(sample.left))
        for comparison, levels in zip(recipe.comparisons, sample.levels, strict=True):
            if comparison.name in NAMES:
                same.append(at_levels(comparison, levels, lambda level: level.exact))
            worth = _WITNESSES.get(comparison.topic, 0)
            told += worth * (levels >= 0)
            against += worth * at_levels(comparison, levels, lambda level: level.m < level.u)
        named = np.all(same, axis=0) if same else np.zeros(len(told), np.bool_)
        testable = named & (told >= _PROOF)
        shared = float(named.sum() / sampled)
        proven = shared * float((testable & (against == told)).sum() / max(testable.sum(), 1))
        return cls(shared, proven, _by_chance(engine) if recipe.has("given", "family") else None)

    def bounds(self, least: float, most: float) -> tuple[float, float]:
        """Correct the bounds that are expected on the pairs of namesakes."""
        most = most + self.proven if self.chance is None else min(most, self._explained)
        return min(max(least, self.proven * _METHOD["namesakes_among_proven"]), most), most

    @property
    def excess(self) -> float:
        """The pairs with one name that only duplicates can account for."""
        return 0 if self.chance is None else max(self.shared - self._explained, 0)

    @property
    def _explained(self) -> float:
        return self.proven + (self.chance or 0) * _METHOD["namesakes_over_chance"]


def _by_chance(engine: Engine) -> float:
    """Only pairs that differ in the other name are counted, so that duplicates do not make their own names common."""
    named = "from features where given is not null and family is not null"
    everyone, both, given, family = (
        float(engine.scalar(f"select coalesce(sum(n * (n - 1) / 2), 0) from (select count(*) as n {named} {by})"))
        for by in ("", "group by given, family", "group by given", "group by family")
    )
    return (given - both) * (family - both) / max(everyone, 1)
