"""Merges records into clusters on the evidence of whole clusters, for many components at once.

Each round joins the clusters that are each other's best choice. Stewards' matches go first, then exact rules,
then the model. No merge ever crosses a steward's no-match, and only a steward can join exclusive values.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.stages.linkage.mixture import Floats, Mixture
from mdm_platform.stages.linkage.scoring import field_weights

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

CLUSTERS = pa.schema([("_rid", pa.int64()), ("cluster", pa.int64())])

import os

P = dict(margin=1.0, t=0.0, size=0.0)
P.update(eval(os.environ.get("MDMP", "{}")))

#: The first rows of `_Graph.sums`. Each comparison's weights follow, and then how many pairs it could compare.
_VETOES, _DECIDED, _RULED, _SCORED, _REST, _FIELDS = range(6)

#: Stands for the several values that a steward has put into one cluster.
_MIXED = -1


@dataclass
class _Graph:
    """Clusters, and what is known about each two of them, summed over their pairs of records."""

    a: Integers
    b: Integers
    sums: Floats
    exclusive: Integers
    """A row for each exclusive value and a column for each cluster, with 0 for none."""
    sizes: Floats
    salts: Integers
    """Tie-breakers that depend only on the component, so that changes elsewhere cannot move a tie."""
    parents: Integers

    @classmethod
    def of(cls, edges: pa.Table, mixture: Mixture) -> tuple[Self, Integers]:
        count = edges.num_rows
        rids, nodes = np.unique(np.concatenate([edges["left_rid"], edges["right_rid"]]), return_inverse=True)
        weights = field_weights(edges)
        levels = [edges[name].to_numpy() for name in edges.schema.names if name.startswith("level_")]
        compared = np.array(levels).reshape(weights.shape) >= 0
        scored = edges["scored"].to_numpy()
        rest = np.where(scored, edges["weight"].to_numpy() + mixture.doubt(weights) - weights.sum(axis=0), 0)
        if P["t"]:
            weights = np.exp2(P["t"] * weights) * compared
        sums = np.vstack(
            [*(edges[name].to_numpy() for name in ("veto", "decided", "ruled")), scored, rest, weights, compared]
        )
        names = [
            name.removesuffix("_l")
            for name in edges.schema.names
            if name.startswith("exclusive") and name.endswith("_l")
        ]
        exclusive = np.zeros((len(names), len(rids)), dtype=np.int64)
        for row, name in enumerate(names):
            exclusive[row, nodes] = np.concatenate([edges[f"{name}_l"], edges[f"{name}_r"]])
        components = np.empty(len(rids), dtype=np.int64)
        components[nodes] = np.tile(edges["component"].to_numpy(), 2)
        graph = cls(
            nodes[:count], nodes[count:], sums, exclusive, np.ones(len(rids)), _salts(components), np.arange(len(rids))
        )
        return graph, rids

    def clash(self, a: Integers, b: Integers) -> Flags:
        left, right = self.exclusive[:, a], self.exclusive[:, b]
        return np.asarray(((left != 0) & (right != 0) & ((left != right) | (left == _MIXED))).any(axis=0))

    def weights(self, mixture: Mixture) -> Floats:
        """Each comparison's mean weight over the pairs that have it, judged as one pair would be."""
        totals, compared = np.split(self.sums[_FIELDS:], 2)
        fields = totals / np.maximum(compared, 1)
        if P["t"]:
            fields = np.where(compared > 0, np.log2(np.maximum(fields, 1e-300)) / P["t"], 0)
        weights = self.sums[_REST] / np.maximum(self.sums[_SCORED], 1) + fields.sum(axis=0) - mixture.doubt(fields)
        weights += P["size"] * np.log2(self.sizes[self.a] * self.sizes[self.b])
        return np.where(self.sums[_SCORED] > 0, np.round(weights, 3), -np.inf)

    def best_edges(self, allowed: Flags, merit: Floats) -> Integers:
        """The allowed edges that are the first choice of both their ends."""
        edges = np.flatnonzero(allowed)
        ties = _mix(self.salts[self.a[edges]] + self.salts[self.b[edges]] + len(self.a) * 0)
        edges = edges[np.lexsort((ties, -merit[edges]))]
        first = np.full(len(self.parents), len(edges))
        for ends in (self.a, self.b):
            np.minimum.at(first, ends[edges], np.arange(len(edges)))
        places = np.arange(len(edges))
        return edges[(first[self.a[edges]] == places) & (first[self.b[edges]] == places)]

    def merge(self, edges: Integers) -> None:
        kept, gone = self.a[edges], self.b[edges]
        left, right = self.exclusive[:, kept], self.exclusive[:, gone]
        self.exclusive[:, kept] = np.where(left == 0, right, np.where((right == 0) | (right == left), left, _MIXED))
        self.sizes[kept] += self.sizes[gone]
        self.salts[kept] = _mix(self.salts[kept] + self.salts[gone])
        self.parents[gone] = kept
        a, b = self.parents[self.a], self.parents[self.b]
        keys = np.where(a == b, -1, np.minimum(a, b) * len(self.parents) + np.maximum(a, b))
        order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
        keys, starts = np.unique(keys[order], return_index=True)
        self.sums = np.add.reduceat(self.sums[:, order], starts, axis=1) if len(order) else self.sums[:, order]
        self.a, self.b = np.divmod(keys, len(self.parents))

    def keep(self, edges: Flags) -> None:
        self.a, self.b, self.sums = self.a[edges], self.b[edges], self.sums[:, edges]

    def roots(self) -> Integers:
        roots = self.parents
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
        return roots


def agglomerate(mixture: Mixture, threshold: float, edges: pa.Table) -> pa.Table:
    """From all the edges of some components, give each of their records its cluster's smallest `_rid`."""
    graph, rids = _Graph.of(edges.sort_by([("left_rid", "ascending"), ("right_rid", "ascending")]), mixture)
    graph.merge(np.empty(0, dtype=np.int64))
    while True:
        free = graph.sums[_VETOES] == 0
        allowed = free & (graph.sums[_DECIDED] > 0)
        if not allowed.any():
            allowed = free & (graph.sums[_RULED] > 0) & ~graph.clash(graph.a, graph.b)
        if not allowed.any():
            break
        graph.merge(graph.best_edges(allowed, np.zeros(len(allowed))))
    while len(chosen := _choose(graph, mixture, threshold)):
        graph.merge(chosen)
    return pa.table([rids, rids[graph.roots()]], schema=CLUSTERS)


def _choose(graph: _Graph, mixture: Mixture, threshold: float) -> Integers:
    weights = graph.weights(mixture)
    allowed = (weights >= threshold) & (graph.sums[_VETOES] == 0) & ~graph.clash(graph.a, graph.b)
    apart = (graph.sums[_VETOES] > 0) | ((weights < threshold - P.get("apart", 3)) & (graph.sums[_SCORED] > 0))
    while True:
        chosen = graph.best_edges(allowed, weights)
        torn = _torn(graph, chosen, allowed, weights, apart)
        if not torn.all() or not len(chosen):
            return chosen[~torn]
        allowed &= ~_rivalries(graph, chosen, allowed, weights, apart)


def _rivals(
    graph: _Graph, chosen: Integers, allowed: Flags, weights: Floats, apart: Flags
) -> tuple[Integers, Integers]:
    """Edges nearly as good as a chosen one from the same cluster, to a cluster that cannot join the chosen partner."""
    choice = np.full(len(graph.parents), -1)
    choice[graph.a[chosen]] = choice[graph.b[chosen]] = chosen
    edges = np.tile(np.flatnonzero(allowed), 2)
    half = len(edges) // 2
    ends = np.concatenate([graph.a[edges[:half]], graph.b[edges[half:]]])
    close = (choice[ends] >= 0) & (choice[ends] != edges) & (weights[edges] > weights[choice[ends]] - P["margin"])
    edges, ends = edges[close], ends[close]
    picked = choice[ends]
    rival, partner = graph.a[edges] + graph.b[edges] - ends, graph.a[picked] + graph.b[picked] - ends
    count = len(graph.parents)
    between = np.minimum(rival, partner) * count + np.maximum(rival, partner)
    conflict = graph.clash(rival, partner) | np.isin(between, graph.a[apart] * count + graph.b[apart])
    return picked[conflict], edges[conflict]


def _torn(graph: _Graph, chosen: Integers, allowed: Flags, weights: Floats, apart: Flags) -> Flags:
    return np.isin(chosen, _rivals(graph, chosen, allowed, weights, apart)[0])


def _rivalries(graph: _Graph, chosen: Integers, allowed: Flags, weights: Floats, apart: Flags) -> Flags:
    flags = np.zeros(len(allowed), dtype=np.bool_)
    flags[np.concatenate(_rivals(graph, chosen, allowed, weights, apart))] = True
    return flags


def _salts(components: Integers) -> Integers:
    order = np.argsort(components, kind="stable")
    places = np.empty(len(order), dtype=np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(components[order], components[order])
    return _mix(places + 1)


def _mix(numbers: Integers) -> Integers:
    mixed = numbers * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D
