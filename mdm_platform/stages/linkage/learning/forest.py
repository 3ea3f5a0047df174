"""A random forest as plain arrays, which NumPy alone applies. It holds no personal value, and no code."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel

from mdm_platform.stages.linkage.mixture import Floats

#: The forest leaves pairs below this weight alone. They are most pairs, and it could not make them matches.
LEAST_WEIGHT = -20

Inputs = NDArray[np.float32]


class Forest(BaseModel):
    """The nodes of all the trees, side by side. Both children of a leaf are the leaf itself."""

    roots: list[int]
    depth: int
    inputs: list[int]
    thresholds: list[float]
    lower: list[int]
    higher: list[int]
    bits: list[float]
    """What each leaf adds to a pair's weight. The trees are averaged."""

    def leaves(self, inputs: Inputs) -> NDArray[np.int64]:
        """A row for each pair, and a column for each tree."""
        tested, thresholds = np.array(self.inputs), np.array(self.thresholds, dtype=np.float32)
        children = np.array([self.lower, self.higher]).T.ravel()
        nodes = np.tile(self.roots, (len(inputs), 1))
        rows, values = np.arange(len(inputs))[:, None] * inputs.shape[1], inputs.ravel()
        for _ in range(self.depth):
            nodes = children[2 * nodes + (values[rows + tested[nodes]] > thresholds[nodes])]
        return nodes

    def corrections(self, inputs: Inputs) -> Floats:
        """Most pairs are like many others, so each distinct row goes down the trees once."""
        factors = np.random.default_rng(0).integers(1, 2**62, inputs.shape[1])
        keys = (2 * inputs).astype(np.int64) @ factors
        _, distinct, places = np.unique(keys, return_index=True, return_inverse=True)
        return np.asarray(np.array(self.bits)[self.leaves(inputs[distinct])].mean(axis=1)[places])


def inputs_of(pairs: pa.RecordBatch | pa.Table) -> Inputs:
    """From rows of `scored` before the forest: the weight, what the comparisons leave of it, and each one's result.

    They are rounded, since the last digits say nothing and may differ between engines.
    """
    weights, levels = (
        np.array([pairs[name].to_numpy() for name in pairs.schema.names if name.startswith(prefix)], dtype=np.float64)
        for prefix in ("weight_", "level_")
    )
    total = pairs["weight"].to_numpy()
    columns = [np.round(2 * total) / 2, np.round(total - weights.sum(axis=0)), np.round(weights), levels]
    return np.ascontiguousarray(np.vstack(columns).T, dtype=np.float32)


def learnt_bits(forest: Forest | None, pairs: pa.RecordBatch) -> Floats:
    """What the forest adds to each pair's weight."""
    bits = np.zeros(len(pairs))
    if forest and (near := pairs["weight"].to_numpy() >= LEAST_WEIGHT).any():
        bits[near] = np.round(forest.corrections(inputs_of(pairs.filter(near))), 3)
    return bits
