"""Sums up an alignment: one row for each pair of names, the same whichever is on the left."""

import numpy as np
import pyarrow as pa

from mdm_platform.stages.linkage.alignment.partners import EXACTLY, LEFT_OVER, NEARLY, align
from mdm_platform.stages.linkage.alignment.words import CODE, LABEL, QUANTITY, Flags, Integers, Words, among, keyed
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
    "near_code": "the same, for one that is only the start or the end of the other's",
    "relation": "1 if one name is about the other, as a case for a tablet is",
}


def leftovers(left: pa.Array, right: pa.Array, weights: pa.Array | None = None) -> dict[str, Floats]:
    """From two arrays of lists of words. `weights` has a token weight for each word, the left's first."""
    words, pairs = Words.of(left, right), len(left)
    aligned = align(words)
    rarity = np.ones(len(aligned)) if weights is None else np.asarray(weights) / (WEIGHT_STEPS - 1)
    over, found, is_code = aligned == LEFT_OVER, (aligned == NEARLY) | (aligned == EXACTLY), words.kinds == CODE

    def total(amounts: Floats | Flags) -> Floats:
        return np.bincount(words.names, amounts, 2 * pairs).reshape(pairs, 2).astype(np.float64)

    def rarest(chosen: Flags) -> Floats:
        highest = np.zeros(2 * pairs)
        np.maximum.at(highest, words.names[chosen], rarity[chosen])
        return highest.reshape(pairs, 2)

    counts, rarities = total(over), total(over * rarity)
    return {
        "shared": total(found).min(axis=1),
        "fewest": counts.min(axis=1),
        "most": counts.max(axis=1),
        "lighter": rarities.min(axis=1),
        "heavier": rarities.max(axis=1),
        "common": total(found * rarity).min(axis=1),
        "labels": np.sign(total(over & (words.kinds == LABEL))).sum(axis=1),
        "quantities": np.sign(total(_in_other_amounts(words, over)).max(axis=1)),
        "codes": rarest(over & is_code).min(axis=1),
        "code": rarest((aligned == EXACTLY) & is_code).max(axis=1),
        "near_code": rarest((aligned == NEARLY) & is_code).min(axis=1),
        "relation": np.sign(total(_relating(words, over, found, pairs)).max(axis=1)),
    }


def _in_other_amounts(words: Words, over: Flags) -> Flags:
    unexplained = over & (words.kinds == QUANTITY)
    names, units = words.names[unexplained], words.units[unexplained]
    unexplained[unexplained] = among(keyed(names ^ 1, units), keyed(names, units))
    return unexplained


def _relating(words: Words, over: Flags, found: Flags, pairs: int) -> Flags:
    """Relation words that follow a word of their own, and come before most of what the names share."""
    before = _within_name(words.names, found, pairs)
    shared = np.bincount(words.names, found, 2 * pairs)[words.names]
    return np.asarray(over & words.is_relation & (_within_name(words.names, over, pairs) > 1) & (3 * before < shared))


def _within_name(names: Integers, flags: Flags, pairs: int) -> Integers:
    """How many of its name's words are flagged, up to and including each word."""
    running, earlier = np.cumsum(flags), np.full(2 * pairs, len(flags))
    np.minimum.at(earlier, names, running - flags)
    return np.asarray(running - earlier[names])
