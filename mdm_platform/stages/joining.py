"""Spreads many joins over a few queries."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

from mdm_platform.engines import Engine

T = TypeVar("T")

_MOST_ROUNDS = 4
#: The most rows that one query joins to, over all its tables.
_ROWS_AT_ONCE = 12_000_000
#: Memory to allow for a joined row. With 60 bytes, a million contacts run out of memory.
_BYTES_A_ROW = 240


def in_rounds(engine: Engine, joins: Sequence[T], rows: int, at_least: int) -> list[Sequence[T]]:
    """Each join in a query needs memory of its own, even when it spills, but each round copies the growing result.

    Each joined table may have so many `rows`. There is always a round, even if it is empty.
    """
    at_once = min(_ROWS_AT_ONCE, limit // _BYTES_A_ROW) if (limit := engine.memory_limit()) else _ROWS_AT_ONCE
    size = max(at_least, at_once // max(rows, 100_000), ceil(len(joins) / _MOST_ROUNDS))
    return [joins[start : start + size] for start in range(0, len(joins) or 1, size)]
