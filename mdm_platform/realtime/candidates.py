"""Chooses the few records worth scoring, at a cost that no block's size can raise."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mdm_platform.realtime.postings import Positions

#: Records gathered from the blocks, smallest block first.
_POOL = 2_000
#: So that an entity with hundreds of records leaves room for the others.
_PER_ENTITY = 8
#: Words only settle the order of records that the keys cannot tell apart.
_WORD_SHARE = 0.05


def choose(blocks: list[Positions], words: Callable[[], list[Positions]], entities: Positions, most: int) -> list[int]:
    """The records that share the most and the rarest blocks.

    `words` gives the records that hold each of the query's words, and is called only where a block is too
    full or all are empty. An over-full block is thus refined by the record's other values, and not dropped.
    """
    blocks = [block for block in blocks if len(block)]
    pool = _gather(blocks)
    if 0 < len(pool) <= most:
        return list(pool.tolist())
    are_sharp = bool(blocks) and max(map(len, blocks)) <= most
    holders = [] if are_sharp else [holder for holder in words() if len(holder)]
    if holders and (not blocks or min(map(len, blocks)) > _POOL):
        pool = np.union1d(pool, _gather([_narrow(blocks + holders), *holders]))
    votes = _votes(pool, blocks) + _WORD_SHARE * _votes(pool, holders)
    return _spread(pool[np.argsort(-votes, kind="stable")], entities, most)


def _spread(ranked: Positions, entities: Positions, most: int) -> list[int]:
    """The first records, but only a few of each entity."""
    taken: dict[int, int] = {}
    chosen = []
    for position, entity in zip(ranked.tolist(), entities[ranked].tolist(), strict=True):
        taken[entity] = taken.get(entity, 0) + 1
        if taken[entity] <= _PER_ENTITY:
            chosen.append(position)
        if len(chosen) == most:
            break
    return chosen


def _gather(blocks: list[Positions]) -> Positions:
    parts, room = [np.empty(0, np.int32)], _POOL
    for block in sorted(blocks, key=len):
        if room > 0:
            parts.append(block[:: -(-len(block) // room)])
            room -= len(parts[-1])
    return np.unique(np.concatenate(parts))


def _narrow(blocks: list[Positions]) -> Positions:
    """The records that are in all the blocks, apart from any block that would leave none."""
    left, *others = sorted(blocks, key=len)
    left = left[: 25 * _POOL]
    for block in others:
        if (kept := _within(left, block)).any():
            left = left[kept]
    return left


def _votes(pool: Positions, blocks: list[Positions]) -> NDArray[np.float64]:
    votes = np.zeros(len(pool))
    for block in blocks:
        votes += _within(pool, block) / np.sqrt(len(block))
    return votes


def _within(positions: Positions, block: Positions) -> NDArray[np.bool_]:
    return np.asarray(block.take(block.searchsorted(positions), mode="clip") == positions)
