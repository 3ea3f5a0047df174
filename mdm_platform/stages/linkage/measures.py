"""Measures of a pair that SQL would take long over, or take again for every level. NumPy takes each once."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.stages.linkage.alignment import LEFTOVERS, leftovers
from mdm_platform.stages.linkage.mixture import Floats
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Alignment, Cosine, Measure
from mdm_platform.stages.linkage.similarity import CODE_BITS, WEIGHT_STEPS

_LEAST_ALIKE = settings("alignment")["least_alike"]


def inputs_of(measure: Measure) -> list[str]:
    """The features that it reads, as the columns `_l` and `_r`."""
    if isinstance(measure, Cosine):
        return [f"{measure.vector}_codes"]
    return [measure.words, f"{measure.words}_weights"] if measure.weighed else [measure.words]


def outputs_of(measure: Measure) -> list[str]:
    parts = ["cosine"] if isinstance(measure, Cosine) else LEFTOVERS
    return [f"{measure.name}_{part}" for part in parts]


def take(measures: list[Measure], pairs: pa.RecordBatch | pa.Table) -> dict[str, pa.Array]:
    """Each output, rounded so that every engine and order of words gives the same."""
    taken: dict[str, Floats] = {}
    for measure in measures:
        sides = [_column(pairs, f"{feature}_{side}") for feature in inputs_of(measure) for side in "lr"]
        if isinstance(measure, Alignment) and measure.only_if:
            alike = np.round(taken[outputs_of(measure.only_if)[0]], 4) >= _LEAST_ALIKE
            sides = [side.take(pa.array(np.arange(len(alike)), mask=~alike)) for side in sides]
        values = (
            [_cosine(sides[0], sides[1], measure.lenience)] if isinstance(measure, Cosine) else _aligned(measure, sides)
        )
        taken |= zip(outputs_of(measure), values, strict=True)
    return {name: pa.array(np.round(values, 4)) for name, values in taken.items()}


def _column(pairs: pa.RecordBatch | pa.Table, name: str) -> pa.Array:
    column = pairs[name]
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _aligned(measure: Alignment, sides: list[pa.Array]) -> list[Floats]:
    weights = pa.concat_arrays([side.flatten() for side in sides[2:]]) if measure.weighed else None
    found = leftovers(sides[0], sides[1], weights, measure.marked)
    return [found[part] for part in LEFTOVERS]


def _cosine(left: pa.Array, right: pa.Array, lenience: float = 0) -> Floats:
    """Each vector's codes are sorted, so with the pair's number in front of them, all the codes of a side are."""
    owners = [np.asarray(pc.list_parent_indices(side), np.int64) for side in (left, right)]
    codes = [np.asarray(side.flatten(), np.int64) for side in (left, right)]
    squares = [(side % WEIGHT_STEPS) ** 2 for side in codes]
    sought, held = ((owner << CODE_BITS) | side for owner, side in zip(owners, codes, strict=True))
    shared = np.append(held, -1)[np.searchsorted(held, sought)] == sought
    product = np.bincount(owners[0], squares[0] * shared, len(left))
    norms = np.sqrt(np.maximum([np.bincount(*side, len(left)) for side in zip(owners, squares, strict=True)], 1))
    return np.asarray(product / (norms.min(axis=0) ** (1 + lenience) * norms.max(axis=0) ** (1 - lenience)))
