"""Spreads many joins over a few queries."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

T = TypeVar("T")

_MOST_ROUNDS = 4
#: Joins to tables with so many rows in all take a few hundred megabytes.
_ROWS_AT_ONCE = 12_000_000


def in_rounds(joins: Sequence[T], rows: int, at_least: int) -> list[Sequence[T]]:
    """Each join in a query needs memory of its own, even when it spills, but each round copies the growing result.

    Each joined table may have so many `rows`. There is always a round, even if it is empty.
    """
    size = max(at_least, _ROWS_AT_ONCE // max(rows, 100_000), ceil(len(joins) / _MOST_ROUNDS))
    return [joins[start : start + size] for start in range(0, len(joins) or 1, size)]
