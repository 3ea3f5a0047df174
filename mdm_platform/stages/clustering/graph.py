"""Clusters and the evidence between them, as arrays, so that many components merge at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.stages.linkage.mixture import Floats, Mixture
from mdm_platform.stages.linkage.scoring import field_weights

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

#: The first rows of `Graph.sums`. Each comparison's evidence follows, and then how many pairs it could compare.
VETOES, DECIDED, RULED, KEPT, SCORED, OPPOSED, BONUS, _REST, _FIELDS = range(9)

#: Weights are pooled by a power mean. It leans towards the best agreement, as a typo spoils one record's pairs.
_POWER = 0.25

#: Stands for the several values that a steward has put into one cluster.
_MIXED = -1


@dataclass
class Graph:
    """Nodes are clusters, named by their first record. An edge sums up the pairs between two; a < b."""

    rids: Integers
    components: Integers
    a: Integers
    b: Integers
    sums: Floats
    exclusive: Integers
    """A row for each exclusive value and a column for each node, with 0 for none."""
    sources: Integers
    """A bit for each source that a node has a record of."""
    sizes: Floats
    inner: Floats
    """Two rows, with a column for each node: the pairs scored within it, and those of them that oppose it."""
    salts: Integers
    """Tie-breakers that depend only on the component, so that changes elsewhere cannot move a tie."""
    parents: Integers

    @classmethod
    def of(cls, edges: pa.Table, mixture: Mixture) -> Self:
        rids, nodes = np.unique(np.concatenate([edges["left_rid"], edges["right_rid"]]), return_inverse=True)
        names = [name[:-2] for name in edges.schema.names if name.startswith("exclusive") and name.endswith("_l")]
        exclusive = np.zeros((len(names), len(rids)), dtype=np.int64)
        for row, name in enumerate(names):
            exclusive[row, nodes] = np.concatenate([edges[f"{name}_l"], edges[f"{name}_r"]])
        components = np.empty(len(rids), dtype=np.int64)
        components[nodes] = np.tile(edges["component"].to_numpy(), 2)
        sources = np.empty(len(rids), dtype=np.int64)
        sources[nodes] = np.concatenate([edges["source_l"], edges["source_r"]])
        a, b = np.split(nodes, 2)
        graph = cls(
            rids,
            components,
            a,
            b,
            _sums(edges, mixture),
            exclusive,
            sources,
            np.ones(len(rids)),
            np.zeros((2, len(rids))),
            _salts(components),
            np.arange(len(rids)),
        )
        graph.merge(np.empty(0, dtype=np.int64))
        return graph

    def clash(self, a: Integers, b: Integers) -> Flags:
        left, right = self.exclusive[:, a], self.exclusive[:, b]
        return np.asarray(((left != 0) & (right != 0) & ((left != right) | (left == _MIXED))).any(axis=0))

    def evidence(self, mixture: Mixture) -> tuple[Floats, Floats]:
        """Each edge's weight, and the bits that speak against it.

        Every comparison is pooled over the pairs that have it, and the result is judged as one pair would be.
        So one record's email and another's birth date both count, and neither is thinned by records that lack it.
        """
        totals, compared = np.split(self.sums[_FIELDS:], 2)
        fields = np.log2(np.divide(totals, compared, out=np.ones_like(totals), where=compared > 0)) / _POWER
        doubt = mixture.doubt(fields)
        weights = self.sums[_REST] / np.maximum(self.sums[SCORED], 1) + fields.sum(axis=0) - doubt
        return np.where(self.sums[SCORED] > 0, np.round(weights, 3), -np.inf), doubt - np.minimum(fields, 0).sum(axis=0)

    def disagreement(self) -> Floats:
        """For each edge, the share of pairs that would oppose the cluster that it makes."""
        scored, opposed = self.inner[:, self.a] + self.inner[:, self.b] + self.sums[[SCORED, OPPOSED]]
        return np.asarray(opposed / np.maximum(scored, 1))

    def best_edges(self, allowed: Flags, merit: Floats) -> Integers:
        """The allowed edges that are the first choice of both their ends."""
        edges = np.flatnonzero(allowed)
        ties = _mix(self.salts[self.a[edges]] + self.salts[self.b[edges]])
        edges = edges[np.lexsort((ties, -merit[edges]))]
        places, first = np.arange(len(edges)), np.full(len(self.rids), len(edges))
        for ends in (self.a, self.b):
            np.minimum.at(first, ends[edges], places)
        return np.compress((first[self.a[edges]] == places) & (first[self.b[edges]] == places), edges)

    def merge(self, edges: Integers) -> None:
        """Contract edges that share no end."""
        kept, gone = self.a[edges], self.b[edges]
        left, right = self.exclusive[:, kept], self.exclusive[:, gone]
        self.exclusive[:, kept] = np.where(left == 0, right, np.where((right == 0) | (right == left), left, _MIXED))
        self.inner[:, kept] += self.inner[:, gone] + self.sums[[SCORED, OPPOSED]][:, edges]
        self.sources[kept] |= self.sources[gone]
        self.sizes[kept] += self.sizes[gone]
        self.salts[kept] = _mix(self.salts[kept] + self.salts[gone])
        self.parents[gone] = kept
        a, b = self.parents[self.a], self.parents[self.b]
        keys = np.where(a == b, -1, self.key(a, b))
        order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
        keys, starts = np.unique(keys[order], return_index=True)
        self.sums = np.add.reduceat(self.sums[:, order], starts, axis=1) if len(order) else self.sums[:, order]
        self.a, self.b = np.divmod(keys, len(self.rids))

    def key(self, a: Integers, b: Integers) -> Integers:
        return np.asarray(np.minimum(a, b) * len(self.rids) + np.maximum(a, b))

    def roots(self) -> Integers:
        roots = self.parents
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
        return roots


def _sums(edges: pa.Table, mixture: Mixture) -> Floats:
    weights = field_weights(edges)
    levels = [edges[name].to_numpy() for name in edges.schema.names if name.startswith("level_")]
    compared = np.array(levels).reshape(weights.shape) >= 0
    scored = edges["scored"].to_numpy()
    rest = np.where(scored, edges["weight"].to_numpy() + mixture.doubt(weights) - weights.sum(axis=0), 0)
    flags = [edges[name].to_numpy() for name in ("veto", "decided", "ruled")]
    counts = [np.zeros(edges.num_rows), scored, edges["opposed"].to_numpy(), edges["bonus"].to_numpy()]
    return np.vstack([*flags, *counts, rest, np.exp2(_POWER * weights) * compared, compared])


def _salts(components: Integers) -> Integers:
    order = np.argsort(components, kind="stable")
    places = np.empty(len(order), dtype=np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(components[order], components[order])
    return _mix(places + 1)


def _mix(numbers: Integers) -> Integers:
    mixed = numbers * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D
