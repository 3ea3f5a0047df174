"""Connected components in SQL, in a logarithmic number of rounds.

This is randomised contraction (Bögeholz, Brand and Todor, "In-database connected component analysis", 2020):
each round, every node is renamed to the neighbour that ranks first in a fresh pseudo-random order, and the
graph shrinks by a constant share whatever its shape.
"""

import logging

from mdm_platform.engines import Engine

logger = logging.getLogger(__name__)

#: Nodes are numbered below the square of this prime. Taking them as two digits keeps every product within 64 bits.
_PRIME = 2_147_483_647
_MULTIPLIER = 1_583_458_089


def connected_components(engine: Engine, edges: str, into: str) -> int:
    """From a table of (a, b), create (node, component), where a component is its smallest node. Returns the rounds."""
    engine.create("cc_edges_0", f"select a, b from {edges} where a <> b")
    rounds = 0
    while left := engine.count(f"cc_edges_{rounds}"):
        logger.info("Connected components: round %d, %d edges left", rounds + 1, left)
        _contract(engine, rounds)
        rounds += 1
    _expand(engine, rounds, into)
    engine.drop(*(f"cc_{table}_{number}" for table in ("edges", "names", "final") for number in range(rounds + 1)))
    return rounds


def _contract(engine: Engine, number: int) -> None:
    # Multiplying modulo a prime is a permutation, and the high digit is kept, so a rank is also a unique name.
    factor = pow(_MULTIPLIER, number + 1, _PRIME)
    low, high = f"{{0}} % {_PRIME}", f"{{0}} // {_PRIME}"
    rank = f"((({low}) + ({high})) % {_PRIME} * {factor} + {number + 1}) % {_PRIME} * {_PRIME} + ({high})"
    engine.create(f"cc_names_{number}", f"""
        select node, least({rank.format("node")}, min({rank.format("neighbour")})) as renamed
        from (select cast(a as bigint) as node, cast(b as bigint) as neighbour from cc_edges_{number}
            union all select b, a from cc_edges_{number})
        group by node""")  # fmt: skip
    engine.create(f"cc_edges_{number + 1}", f"""
        select distinct least(x.renamed, y.renamed) as a, greatest(x.renamed, y.renamed) as b
        from cc_edges_{number} as e
        join cc_names_{number} as x on x.node = e.a join cc_names_{number} as y on y.node = e.b
        where x.renamed <> y.renamed""")  # fmt: skip


def _expand(engine: Engine, rounds: int, into: str) -> None:
    """Undo the renaming, last round first. A component is known by its last name and the round that gave it."""
    engine.create(f"cc_final_{rounds}", f"""
        select cast(a as bigint) as node, cast(a as bigint) as label, 0 as named_in
        from cc_edges_{rounds}""")  # fmt: skip
    for number in reversed(range(rounds)):
        engine.create(f"cc_final_{number}", f"""
            select n.node, coalesce(f.label, n.renamed) as label, coalesce(f.named_in, {number}) as named_in
            from cc_names_{number} as n left join cc_final_{number + 1} as f on f.node = n.renamed""")  # fmt: skip
    engine.create(into, """
        select f.node, c.component from cc_final_0 as f
        join (select label, named_in, min(node) as component from cc_final_0 group by label, named_in) as c
            on c.label = f.label and c.named_in = f.named_in""")  # fmt: skip
