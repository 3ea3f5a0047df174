"""Lays out the picture of an entity's links: its records on a ring, and possible duplicates beside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mdm_platform.realtime import Duplicate
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record

MOST_RECORDS = 12
_MOST_OUTSIDERS = 3
WIDTH, HEIGHT = 440, 230


@dataclass(frozen=True)
class Node:
    record: Record
    x: int
    y: int
    outside: bool = False


@dataclass(frozen=True)
class Edge:
    start: Node
    end: Node
    reason: str
    """`model`, `steward`, `possible`, or the name of a rule."""
    probability: float | None


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    edges: list[Edge]
    width: int = WIDTH
    height: int = HEIGHT


def draw(records: Sequence[Row], links: Sequence[Row], duplicates: Sequence[Duplicate]) -> Graph:
    """Takes at most `MOST_RECORDS` records, and only the links among them."""
    shown = {Record.of(row) for row in records}
    outsiders = [one for one in duplicates if (one.own_source, one.own_id) in shown][:_MOST_OUTSIDERS]
    centre, radius = (150, 90) if outsiders else (WIDTH // 2, 140)
    ring = {row["_rid"]: _on_ring(row, place, len(records), centre, radius) for place, row in enumerate(records)}
    # One line for each pair. A rule or a steward's word has no probability, and replaces the model's.
    ranked = sorted(links, key=lambda link: (link["probability"] is None, link["reason"] == "steward"))
    strongest = {(link["left_rid"], link["right_rid"]): link for link in ranked}
    edges = [Edge(ring[a], ring[b], link["reason"], link["probability"]) for (a, b), link in strongest.items()]
    nodes = {node.record: node for node in ring.values()}
    for place, one in enumerate(outsiders):
        node = Node(Record(one.source, one.source_id), WIDTH - 65, HEIGHT * (place + 1) // (len(outsiders) + 1), True)
        edges.append(Edge(nodes[Record(one.own_source, one.own_id)], node, "possible", one.probability))
        nodes[node.record] = node
    return Graph(list(nodes.values()), edges)


def _on_ring(row: Row, place: int, count: int, centre: int, radius: int) -> Node:
    # Half a step round, so that a line to an outsider does not run through another record.
    angle = 2 * math.pi * (place + 0.5) / count - (math.pi / 4 if count == 2 else math.pi / 2)
    reach = 1 if count > 1 else 0
    x, y = centre + reach * radius * math.cos(angle), HEIGHT / 2 + reach * 80 * math.sin(angle)
    return Node(Record.of(row), round(x), round(y))
