"""Grows a forest on what the weights got wrong.

scikit-learn's trees sort the pairs by the error of their probability. Each leaf then gets the correction, in bits,
that best explains its answers, shrunk towards none. Where no answer says otherwise, the weights stay as they were.
"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdm_platform.stages.linkage.learning.forest import Forest, Inputs
from mdm_platform.stages.linkage.mixture import Floats, probability

#: A pair this many bits from the threshold is taken to be sure. No correction is larger, so none overturns it.
SURE_BITS = 10

#: What an automatic label counts beside an answer. It only keeps the forest from straying.
_AUTOMATIC_IMPORTANCE = 0.1

_TREES = 50
_DEPTH = 8
_LEAVES = 48
_ANSWERS_PER_LEAF = 10
_INPUT_SHARE = 0.4

#: The standard deviation, in bits, of a leaf's correction before any answer is seen.
_SPREAD = 2.5
_NEWTON_STEPS = 20


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    margins: Floats
    """The log2 odds of a match, as the model saw them."""
    matches: NDArray[np.bool_]
    answered: NDArray[np.bool_]
    """By a steward. The others are automatic labels."""

    @property
    def importance(self) -> Floats:
        return np.where(self.answered, 1, _AUTOMATIC_IMPORTANCE)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        return type(self)(self.inputs[kept], self.margins[kept], self.matches[kept], self.answered[kept])


def fit(examples: Examples) -> Forest:
    from sklearn.ensemble import RandomForestRegressor

    grown = RandomForestRegressor(
        _TREES,
        max_depth=_DEPTH,
        max_leaf_nodes=_LEAVES,
        max_features=_INPUT_SHARE,
        min_weight_fraction_leaf=min(_ANSWERS_PER_LEAF / examples.importance.sum(), 0.5),
        random_state=0,
    ).fit(examples.inputs, examples.matches - probability(examples.margins), examples.importance)
    forest = as_arrays([estimator.tree_ for estimator in grown.estimators_])
    return forest.model_copy(update={"bits": np.round(_leaf_bits(forest, examples), 3).tolist()})


def as_arrays(trees: list[Any]) -> Forest:
    """scikit-learn's trees, with their own leaf values."""
    forest = Forest(roots=[], depth=0, inputs=[], thresholds=[], lower=[], higher=[], bits=[])
    for tree in trees:
        root, own, is_leaf = len(forest.bits), np.arange(tree.node_count), tree.children_left < 0
        forest.roots.append(root)
        forest.depth = max(forest.depth, int(tree.max_depth))
        forest.inputs += np.where(is_leaf, 0, tree.feature).tolist()
        forest.thresholds += np.where(is_leaf, 0, tree.threshold).tolist()
        forest.lower += (root + np.where(is_leaf, own, tree.children_left)).tolist()
        forest.higher += (root + np.where(is_leaf, own, tree.children_right)).tolist()
        forest.bits += tree.value.ravel().tolist()
    return forest


def _leaf_bits(forest: Forest, examples: Examples) -> Floats:
    """Newton's method on every leaf at once."""
    leaves, bits = forest.leaves(examples.inputs), np.zeros(len(forest.bits))

    def by_leaf(amounts: Floats) -> Floats:
        return np.bincount(leaves.ravel(), (examples.importance[:, None] * amounts).ravel(), len(bits)).astype(float)

    for _ in range(_NEWTON_STEPS):
        chances = probability(examples.margins[:, None] + bits[leaves])
        slope = math.log(2) * by_leaf(examples.matches[:, None] - chances) - bits / _SPREAD**2
        bend = math.log(2) ** 2 * by_leaf(chances * (1 - chances)) + 1 / _SPREAD**2
        bits += np.clip(slope / bend, -1, 1)
    return np.clip(bits, -SURE_BITS, SURE_BITS)
