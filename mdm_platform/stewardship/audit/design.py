"""How a sample is spread over a snapshot's pairs.

The merged pairs are put in order of doubt, and so are the pairs that were left apart. Each list is cut into strata
that grow longer as the doubt falls, and a pair is drawn from its stratum by pure chance.
"""

import heapq
import random
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

from pydantic import BaseModel

#: Where the strata of merged pairs end, as shares of them all, and the share of the sample that each gets.
_MERGED = {0.04: 0.05, 0.15: 0.07, 0.45: 0.12, 1: 0.16}

#: The first stratum of pairs left apart is this share of the merged pairs, and each ends `_GROWTH` times further on.
_FIRST_APART = 0.04
_GROWTH = 3
_MOST_APART_STRATA = 9
_FEWEST_PAIRS = 10
#: The share of the sample that each of the first of these strata gets. Later ones get the last figure.
_APART = (0.06, 0.09, 0.13, 0.13, 0.09, 0.05, 0.025)


class Stratum(NamedTuple):
    is_merged: bool
    start: int
    """The number of pairs before it in its list."""
    size: int
    share: float
    """Of the sample, relative to the other strata."""


class Design(BaseModel):
    strata: list[Stratum]

    @classmethod
    def of(cls, merged: int, apart: int, entities: int) -> Self:
        """From the lengths of the two lists. Where little was merged, the entities say how much may be missed."""
        ends = [round(share * merged) for share in _MERGED]
        strata = _cut(True, ends, list(_MERGED.values()))
        first = max(_FIRST_APART * max(merged, entities / 10), _FEWEST_PAIRS)
        ends = [*(min(round(first * _GROWTH**step), apart) for step in range(_MOST_APART_STRATA - 1)), apart]
        return cls(strata=strata + _cut(False, ends, [*_APART, *[_APART[-1]] * (len(ends) - len(_APART))]))

    def draws(self, seed: str) -> Iterator[tuple[int, int]]:
        """Every pair once, as its stratum's number and its place in its list. Any first part is a fair sample."""
        streams = (_shuffled(number, stratum, f"{seed} {number}") for number, stratum in enumerate(self.strata))
        return ((number, place) for _, number, place in heapq.merge(*streams))


def _cut(is_merged: bool, ends: list[int], shares: list[float]) -> list[Stratum]:
    spans = zip(pairwise([0, *ends]), shares, strict=True)
    return [Stratum(is_merged, start, end - start, share) for (start, end), share in spans if end > start]


def _shuffled(number: int, stratum: Stratum, seed: str) -> Iterator[tuple[float, int, int]]:
    """A Fisher-Yates shuffle that keeps only its swaps, as a stratum can hold billions. Each pair has its turn."""
    chance, swapped = random.Random(seed), dict[int, int]()
    for drawn in range(stratum.size):
        pick = chance.randrange(drawn, stratum.size)
        yield (drawn + chance.random()) / stratum.share, number, stratum.start + swapped.get(pick, pick)
        swapped[pick] = swapped.get(drawn, drawn)
