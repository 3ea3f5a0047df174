"""The compared pairs that a model is trained on, and the records that they were drawn from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mdm_platform.stages.linkage.mixture import Floats
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Comparison, Level

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

#: The comparisons of names.
NAMES = ("given", "family", "name")

#: So many imagined records stand behind the expected rates.
PRIOR_RECORDS = settings("training")["prior_records"]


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

    @property
    def pairs(self) -> float:
        return (sum(self.sizes) + PRIOR_RECORDS) ** 2 / 2


def at_levels(comparison: Comparison, levels: Integers, test: Callable[[Level], bool]) -> Flags:
    """The pairs whose level passes a test. A pair with nothing to compare does not."""
    return np.asarray(np.array([*map(test, comparison.levels), False])[levels])
