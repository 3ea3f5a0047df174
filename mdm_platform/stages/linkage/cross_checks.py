"""Chooses further pairs to score, so that clustering sees what speaks against a bridge and not just the bridge."""

from mdm_platform.engines import Engine
from mdm_platform.stages.components import connected_components
from mdm_platform.stages.linkage.blocking import allowed_pairs

#: Sparse records can add up to a match though no two of them make one, so clustering looks this far below it.
REACH = 3

#: A record is compared with this many of the best matches of each of its matches.
_FRIENDS = 4

#: In a component of more records than this, each is also compared with a few from elsewhere in it.
_LARGE = 12


def find_cross_checks(engine: Engine, weight: float, unique: list[str], *, graded: bool) -> None:
    """Replace `candidates` by unscored pairs among records that matches of at least `weight` connect.

    Graded names shade into each other, so the pairs near a bridge between them say little about the far ends.
    """
    engine.create("matches", f"select left_rid as a, right_rid as b, weight from scored where weight >= {weight}")
    reached = [_friends_of_friends()]
    if graded:
        engine.view(
            "near_matches", f"select left_rid as a, right_rid as b from scored where weight >= {weight - REACH}"
        )
        connected_components(engine, "near_matches", "match_components")
        reached.append(_far_pairs())
    unscored = f"""
        select distinct r.left_rid, r.right_rid from (
            select least(a, b) as left_rid, greatest(a, b) as right_rid
            from ({" union all ".join(f"select * from ({sql})" for sql in reached)}) where a <> b) as r
        left join scored as s on s.left_rid = r.left_rid and s.right_rid = r.right_rid
        where s.left_rid is null"""
    engine.create("candidates", allowed_pairs(unscored, unique))
    engine.drop("matches", "near_matches", "match_components")


def _friends_of_friends() -> str:
    return f"""
        with ends as (select a as _rid, b as other, weight from matches union all select b, a, weight from matches),
        hubs as (select _rid, count(*) as matches from ends group by _rid having count(*) > 1),
        spokes as (select e._rid, e.other, e.weight, h.matches from ends as e join hubs as h on h._rid = e._rid),
        ranked as (
            select _rid, other, true as best from spokes where matches <= {_FRIENDS}
            union all
            select _rid, other, row_number() over (partition by _rid order by weight desc, other) <= {_FRIENDS}
            from spokes where matches > {_FRIENDS})
        select s.other as a, b.other as b from ranked as s join ranked as b on b._rid = s._rid
        where b.best and (s.other < b.other or not s.best)"""


def _far_pairs() -> str:
    return f"""
        with members as (
            select node, component, row_number() over (partition by component order by node) - 1 as place,
                count(*) over (partition by component) as size
            from match_components),
        aims as (
            select node, component, unnest([(place * 7919 + 1) % size, (place * 104729 + 5) % size]) as place
            from members where size > {_LARGE})
        select a.node as a, m.node as b from aims as a
        join members as m on m.component = a.component and m.place = a.place"""
