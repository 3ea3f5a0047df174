"""Sums up an alignment: one row for each pair of names, the same whichever is on the left."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.stages.linkage.alignment.partners import EXACTLY, LEFT_OVER, NEARLY, align
from mdm_platform.stages.linkage.alignment.words import (
    CODE,
    LABEL,
    QUANTITY,
    Flags,
    Integers,
    Words,
    among,
    as_flags,
    keyed,
)
from mdm_platform.stages.linkage.mixture import Floats
from mdm_platform.stages.linkage.similarity import WEIGHT_STEPS

#: A word's rarity runs from 0, in every name, to 1, in one.
LEFTOVERS = {
    "shared": "words that were aligned",
    "fewest": "words left over on the side with fewer",
    "most": "words left over on the side with more",
    "lighter": "the rarities of the words left over, summed, on the side where that is less",
    "heavier": "the same, on the side where it is more",
    "common": "the rarities of the aligned words, summed",
    "labels": "sides that have a number or a single letter left over",
    "quantities": "1 if both sides have a quantity of one unit left over",
    "codes": "the rarity of the rarest model number left over, on the side where that is less",
    "code": "the rarity of the rarest model number that both have",
    "near_code": "the same, for one that is only a part of the other's",
    "rival_code": "the same, for one that is left over beside another of its pattern",
    "in_place": "1 if each side's leftovers stand together, in the same place, and hold no model number or quantity",
    "marked": "sides that have a marked word left over",
    "relation": "1 if one name is about the other, as a case for a tablet is",
}


def leftovers(left: pa.Array, right: pa.Array, weights: pa.Array | None, marked: Sequence[str]) -> dict[str, Floats]:
    """From two arrays of lists of words. `weights` has a token weight for each word, the left's first."""
    words, pairs = Words.of(left, right), len(left)
    aligned = align(words)
    rarity = np.ones(len(aligned)) if weights is None else np.asarray(weights) / (WEIGHT_STEPS - 1)
    over, found, is_code = aligned == LEFT_OVER, (aligned == NEARLY) | (aligned == EXACTLY), words.kinds == CODE

    def total(amounts: Floats | Flags) -> Floats:
        return np.bincount(words.names, amounts, 2 * pairs).reshape(pairs, 2).astype(np.float64)

    def highest(chosen: Flags, values: Floats | Integers = rarity, otherwise: float = 0) -> Floats:
        found = np.full(2 * pairs, otherwise, np.float64)
        np.maximum.at(found, words.names[chosen], values[chosen].astype(np.float64))
        return found.reshape(pairs, 2)

    rivals, before = _rivals(words, over), _within_name(words.names, found, pairs)
    # Leftovers stand together if as many aligned words come before each of them.
    earliest, latest = -highest(over, -before, -len(over)), highest(over, before, -1)
    is_marked = as_flags(pc.is_in(words.spellings, pa.array(marked, pa.string())))
    coded = total(over & (is_code | (words.kinds == QUANTITY))).any(axis=1)
    counts, rarities = total(over), total(over * rarity)
    return {
        "shared": total(found).min(axis=1),
        "fewest": counts.min(axis=1),
        "most": counts.max(axis=1),
        "lighter": rarities.min(axis=1),
        "heavier": rarities.max(axis=1),
        "common": total(found * rarity).min(axis=1),
        "labels": np.sign(total(over & (words.kinds == LABEL))).sum(axis=1),
        "quantities": np.sign(total(rivals & ~is_code).max(axis=1)),
        "codes": highest(over & is_code).min(axis=1),
        "code": highest((aligned == EXACTLY) & is_code).max(axis=1),
        "near_code": highest((aligned == NEARLY) & is_code).min(axis=1),
        "rival_code": highest(rivals & is_code).min(axis=1),
        "in_place": 1.0 * ((earliest.min(axis=1) == latest.max(axis=1)) & counts.all(axis=1) & ~coded),
        "marked": np.sign(total(over & is_marked)).sum(axis=1),
        "relation": np.sign(total(_relating(words, over, found, before, pairs)).max(axis=1)),
    }


def _rivals(words: Words, over: Flags) -> Flags:
    """Quantities and model numbers that are left over, where the other name has one like them left over too."""
    unexplained = over & ((words.kinds == QUANTITY) | (words.kinds == CODE))
    names, units = words.names[unexplained], words.units[unexplained]
    unexplained[unexplained] = among(keyed(names ^ 1, units), keyed(names, units))
    return np.asarray(unexplained)


def _relating(words: Words, over: Flags, found: Flags, before: Integers, pairs: int) -> Flags:
    """Relation words that follow a word of their own, and come before most of what the names share."""
    shared = np.bincount(words.names, found, 2 * pairs)[words.names]
    return np.asarray(over & words.is_relation & (_within_name(words.names, over, pairs) > 1) & (3 * before < shared))


def _within_name(names: Integers, flags: Flags, pairs: int) -> Integers:
    """How many of its name's words are flagged, up to and including each word."""
    running, earlier = np.cumsum(flags), np.full(2 * pairs, len(flags))
    np.minimum.at(earlier, names, running - flags)
    return np.asarray(running - earlier[names])
