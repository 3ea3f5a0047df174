"""Spreads many joins over a few queries."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

from mdm_platform.engines import Engine

T = TypeVar("T")

_MOST_ROUNDS = 4


def in_rounds(engine: Engine, joins: Sequence[T], rows: int, at_least: int) -> list[Sequence[T]]:
    """Each join in a query needs memory of its own, even when it spills, but each round copies the growing result.

    The joined tables have so many `rows` on average. There is always a round, even if it is empty.
    """
    size = max(at_least, engine.joins_at_once(rows), ceil(len(joins) / _MOST_ROUNDS))
    return [joins[start : start + size] for start in range(0, len(joins) or 1, size)]
