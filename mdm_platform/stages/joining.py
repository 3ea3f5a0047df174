"""Spreads many joins over a few queries."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

T = TypeVar("T")

_MOST_ROUNDS = 4


def in_rounds(joins: Sequence[T], at_once: int) -> list[Sequence[T]]:
    """Each join in a query needs memory of its own, even when it spills, but each round copies the growing result.

    There is always a round, even if it is empty.
    """
    size = max(at_once, ceil(len(joins) / _MOST_ROUNDS))
    return [joins[start : start + size] for start in range(0, len(joins) or 1, size)]
