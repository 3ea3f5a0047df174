import random

import pyarrow as pa

from mdm_platform.stages.components import connected_components


def components(engine, edges):
    a, b = (pa.array([edge[side] for edge in edges], pa.int64()) for side in (0, 1))
    engine.register("edges", pa.table({"a": a, "b": b}))
    rounds = connected_components(engine, "edges", "found")
    return {row["node"]: row["component"] for row in engine.rows("select * from found")}, rounds


def test_a_random_graph_matches_a_plain_model(engine):
    chance = random.Random(3)
    edges = [tuple(chance.sample(range(1, 600), 2)) for _ in range(330)]
    smallest = {node: node for edge in edges for node in edge}
    while any(smallest[a] != smallest[b] for a, b in edges):
        for a, b in edges:
            smallest[a] = smallest[b] = min(smallest[a], smallest[b])
    assert components(engine, edges)[0] == smallest


def test_a_long_chain_takes_few_rounds(engine):
    found, rounds = components(engine, [(node, node + 1) for node in range(1, 5000)])
    assert found == dict.fromkeys(range(1, 5001), 1)
    assert rounds <= 20


def test_no_edges_give_no_components(engine):
    assert components(engine, []) == ({}, 0)
