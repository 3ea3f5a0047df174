"""How much a pair is in doubt because a better one competes with it.

A record matches at most one record of a unique source. A pair that loses such a contest is no match however alike
its records are, so a steward's no-match on it is neither news nor a fault of the weights.
"""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import texts

#: A rival counts for less once its own rivals are known, so the shares settle over a few rounds.
_ROUNDS = 3

#: Pairs this far below the threshold compete with nothing.
_REACH = 8


def weigh_rivals(engine: Engine, entity: EntityType, scored: str, records: str, merge_weight: float) -> None:
    """Create `contested`: the scored pairs with `margin`, their lead in bits over the threshold and any rivals."""
    unique = entity.unique_sources
    if not unique:
        engine.view("contested", f"select *, weight - ({merge_weight}) as margin from {scored}")
        return
    engine.create("contests", f"""
        select s.left_rid, s.right_rid, l.source as left_source, r.source as right_source,
            pow(2, least(s.weight - ({merge_weight}), 30)) as odds,
            cast(1 as double) as left_room, cast(1 as double) as right_room
        from {scored} as s join {records} as l on l._rid = s.left_rid join {records} as r on r._rid = s.right_rid
        where s.weight >= {merge_weight - _REACH}
            and (l.source in ({texts(unique)}) or r.source in ({texts(unique)}))""")  # fmt: skip
    for _ in range(_ROUNDS):
        engine.create("contests", _round_sql(unique))
    engine.create("contested", f"""
        select s.*, s.weight - ({merge_weight}) + round(coalesce(log2(c.left_room * c.right_room), 0), 2) as margin
        from {scored} as s
        left join contests as c on c.left_rid = s.left_rid and c.right_rid = s.right_rid""")  # fmt: skip
    engine.drop("contests")


def _round_sql(unique: list[str]) -> str:
    """A side's room is the chance that its record is not taken by another record of the other side's source."""
    return f"""
        with claims as (
            select left_rid as _rid, right_source as source, odds * right_room as claim from contests
            union all select right_rid, left_source, odds * left_room from contests),
        totals as (
            select _rid, source, sum(claim) as claimed from claims
            where source in ({texts(unique)}) group by _rid, source)
        select c.left_rid, c.right_rid, c.left_source, c.right_source, c.odds,
            1 / (1 + greatest(coalesce(l.claimed, 0) - c.odds * c.right_room, 0)) as left_room,
            1 / (1 + greatest(coalesce(r.claimed, 0) - c.odds * c.left_room, 0)) as right_room
        from contests as c
        left join totals as l on l._rid = c.left_rid and l.source = c.right_source
        left join totals as r on r._rid = c.right_rid and r.source = c.left_source"""
