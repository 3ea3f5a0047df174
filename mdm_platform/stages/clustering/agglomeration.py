"""Merges records into clusters on the evidence of whole clusters.

Each round joins the clusters that are each other's best choice. No merge ever crosses a steward's no-match, and
only a steward's match can join exclusive values, such as two records of a unique source.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from mdm_platform.stages.clustering.graph import BONUS, DECIDED, KEPT, RULED, SCORED, VETOES, Flags, Graph, Integers
from mdm_platform.stages.linkage.cross_checks import REACH
from mdm_platform.stages.linkage.mixture import Floats, Mixture

CLUSTERS = pa.schema([("_rid", pa.int64()), ("cluster", pa.int64())])

#: Two clusters contradict each other when they are this far below the threshold, with this much against them.
_CONTRADICTION_GAP = 3
_CONTRADICTION_BITS = 12


@dataclass(frozen=True)
class Policy:
    mixture: Mixture
    threshold: float
    most_disagreement: float
    """No merge makes a cluster that a larger share of its pairs oppose. The pairs that it leaves apart go to review."""
    margin: float
    """Two choices within this many bits fit equally well."""
    size_bonus: float
    """Bits for each doubling of the pairs between two clusters. Where entities are large, large ones grow."""
    loner_bonus: float
    """Bits for a lone record that would join a cluster: where few records stand alone, it probably does not."""


def agglomerate(policy: Policy, edges: pa.Table) -> pa.Table:
    """From all the edges of some components, give each of their records its cluster's smallest `_rid`."""
    edges = edges.sort_by([("left_rid", "ascending"), ("right_rid", "ascending")])
    graph = Graph.of(edges, policy.mixture)
    _merge_by_rules_and_model(graph, policy)
    if graph.sums[DECIDED].any():
        graph = _apply_matches(Graph.of(edges, policy.mixture), graph.roots(), policy)
    return pa.table([graph.rids, graph.rids[graph.roots()]], schema=CLUSTERS)


def _apply_matches(graph: Graph, clusters: Integers, policy: Policy) -> Graph:
    """Start again from the stewards' matches, so that they all hold, and let each record bring its cluster along."""
    graph.sums[KEPT] = clusters[graph.a] == clusters[graph.b]
    _merge_all(graph, policy, lambda: graph.sums[DECIDED] > 0)
    _merge_all(graph, policy, lambda: graph.sums[KEPT] > 0)
    _merge_by_rules_and_model(graph, policy)
    return graph


def _merge_by_rules_and_model(graph: Graph, policy: Policy) -> None:
    _merge_all(graph, policy, lambda: (graph.sums[RULED] > 0) & ~graph.clash(graph.a, graph.b))
    while len(chosen := _choose(graph, policy)):
        graph.merge(chosen)


def _merge_all(graph: Graph, policy: Policy, wanted: Callable[[], Flags]) -> None:
    """Merge along every wanted edge that no veto forbids. The evidence only decides which go first."""
    while (allowed := wanted() & (graph.sums[VETOES] == 0)).any():
        graph.merge(graph.best_edges(allowed, graph.evidence(policy.mixture)[0]))


def _choose(graph: Graph, policy: Policy) -> Integers:
    """The next merges. A cluster that is torn between two others waits, and so does not block them."""
    weights, against = graph.evidence(policy.mixture)
    are_free = (graph.sources[graph.a] & graph.sources[graph.b]) == 0
    bonus = are_free * graph.sums[BONUS] / np.maximum(graph.sums[SCORED], 1)
    smaller, larger = np.sort([graph.sizes[graph.a], graph.sizes[graph.b]], axis=0)
    bonus += policy.size_bonus * np.log2(smaller * larger) + policy.loner_bonus * ((smaller == 1) & (larger > 2))
    vetoed = graph.sums[VETOES] > 0
    allowed = (weights + np.minimum(bonus, REACH) >= policy.threshold) & ~vetoed & ~graph.clash(graph.a, graph.b)
    allowed &= graph.disagreement() <= policy.most_disagreement
    apart = vetoed | ((weights < policy.threshold - _CONTRADICTION_GAP) & (against > _CONTRADICTION_BITS))
    clear = np.empty(0, dtype=np.int64)
    while len(chosen := graph.best_edges(allowed, weights)):
        torn, rivals = _rivalries(graph, chosen, allowed, weights, apart, policy.margin)
        sure = np.setdiff1d(chosen, torn)
        clear = np.concatenate([clear, sure])
        if not len(torn):
            break
        allowed[torn] = allowed[rivals] = False
        # Only components that have no merge yet look further, so that none depends on its batch's other ones.
        allowed &= ~np.isin(graph.components[graph.a], graph.components[graph.a[sure]])
    return clear


def _rivalries(
    graph: Graph, chosen: Integers, allowed: Flags, weights: Floats, apart: Flags, margin: float
) -> tuple[Integers, Integers]:
    """Chosen edges, each with a rival: nearly as good, and to a cluster that cannot join the chosen partner."""
    choice = np.full(len(graph.rids), -1)
    choice[graph.a[chosen]] = choice[graph.b[chosen]] = chosen
    edges, ends = np.tile(np.flatnonzero(allowed), 2), np.concatenate([graph.a[allowed], graph.b[allowed]])
    close = (choice[ends] >= 0) & (choice[ends] != edges) & (weights[edges] > weights[choice[ends]] - margin)
    edges, ends = edges[close], ends[close]
    picked = choice[ends]
    rival, partner = graph.a[edges] + graph.b[edges] - ends, graph.a[picked] + graph.b[picked] - ends
    conflict = graph.clash(rival, partner) | np.isin(graph.key(rival, partner), graph.key(graph.a, graph.b)[apart])
    return picked[conflict], edges[conflict]
