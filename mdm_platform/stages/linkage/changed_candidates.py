"""Follows changed records through blocking: to their blocks, those blocks' pairs, and those pairs' shortlists.

A pair's rarity is a sum over the blocks that it shares. So the disturbed blocks propose their pairs twice, as they were
and as they are, and the difference is added to the stored sums.
"""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import names
from mdm_platform.stages.increments import PAIR, Increment, ends_of, touching, within
from mdm_platform.stages.linkage.blocking import Pool, allowed_pairs, pools_for, propose, shortlist
from mdm_platform.stages.linkage.features import features_of, order_features_of, raw_features_sql
from mdm_platform.stages.linkage.stage import Linkage

_NO_PROPOSALS = "select _rid as left_rid, _rid as right_rid, 0 as rarity from rekeyed where false"


def revise_candidates(increment: Increment, entity: EntityType, linkage: Linkage) -> dict[str, int]:
    """Store `blocks` and `proposed`, and create `paired_anew`: the records with a new, lost or changed candidate.

    Returns how many pairs each key now proposes.
    """
    engine, by_key = increment.engine, dict(increment.summary["pairs_by_key"])
    if not engine.count("changed_rids"):
        for table in ("blocks", "proposed"):
            increment.keep(table)
        engine.view("paired_anew", "select _rid from changed_rids")
        return by_key
    pools = pools_for(linkage.recipe, linkage.model.size, entity.matching.max_block_size)
    _find_rekeyed(increment, linkage, pools)
    _gather_blocks(increment, pools)
    _gather_order(increment, linkage, pools)
    proposals = {}
    for side, sign in (("old", -1), ("new", 1)):
        engine.view("features", f"select * from {side}_order")
        for number, pool in enumerate(pools):
            engine.view("keyed", f"select _rid, value from {side}_members where pool = {number}")
            propose(engine, table := f"{side}_proposals_{number}", "keyed", pool, linkage.recipe.order)
            by_key[pool.name] += sign * engine.count(table)
        proposals[side] = " union all ".join(
            [_NO_PROPOSALS, *(f"select * from {side}_proposals_{number}" for number in range(len(pools)))]
        )
    # The stored pairs of a changed record all go, so their old proposals need not be taken off.
    differences = f"""
        select left_rid, right_rid, cast(sum(rarity) as integer) as rarity from (
            {proposals["new"]} union all
            select left_rid, right_rid, -rarity from ({proposals["old"]}) as taken where not {touching("changed_rids")}
        ) as signed group by left_rid, right_rid having sum(rarity) <> 0"""
    engine.create("reproposed", allowed_pairs(differences, entity.unique_sources, increment.whole("standardized")))
    # Every block of a changed record is disturbed, so these include all of its stored pairs.
    engine.create("lost", f"select * from ({proposals['old']}) as earlier where {touching('changed_rids')}")
    _revise_shortlists(increment, entity.matching.max_block_size)
    return by_key


def _find_rekeyed(increment: Increment, linkage: Linkage, pools: list[Pool]) -> None:
    """Create `rekeyed`, and the `features` of those that are live.

    Only the first few records with one name have the keys that are made from it. So a changed record's namesakes may
    gain or lose keys too.
    """
    engine, recipe, earlier = increment.engine, linkage.recipe, increment.earlier("standardized")
    engine.create("rekeyed", "select _rid from changed_rids")
    named_by = {key.once_per for pool in pools for key in pool.keys if key.once_per}
    assert len(named_by) <= 1, "The namesakes by one feature would bring in only some of those by another."
    for feature in named_by:
        before, after = (
            f"select _rid, source, coalesce({feature}, '') as named from ({raw_features_sql(recipe, table)}) as raw"
            for table in (earlier, "changed_standardized")
        )
        engine.create("changed_names", f"{before} where {within('changed_rids')} union all {after}")
        namesakes = f"select _rid from ({before}) as everyone semi join changed_names using (source, named)"
        engine.create("rekeyed", f"select _rid from rekeyed union {namesakes}")
    rows = "select * from changed_standardized"
    if engine.count("rekeyed") > engine.count("changed_rids"):
        rows += f" union all select * from {earlier} where {within('rekeyed')} and not {within('changed_rids')}"
    features_of(engine, recipe, linkage.model.size, f"({rows}) as standardized")


def _gather_blocks(increment: Increment, pools: list[Pool]) -> None:
    """Store `blocks`, and name the `old_members` and `new_members` of those that are disturbed."""
    engine = increment.engine
    engine.create("old_keys", increment.earlier_rows("blocks", within("rekeyed")))
    keyed = (f"select *, {number} from ({pool.values_sql()}) as keyed" for number, pool in enumerate(pools))
    engine.create("new_keys", " union all ".join(["select * from old_keys where false", *keyed]))
    members = increment.earlier_rows("blocks", "value in (select value from old_keys union select value from new_keys)")
    engine.create("other_members", f"select * from ({members}) as members where not {within('rekeyed')}")
    for side in ("old", "new"):
        engine.view(f"{side}_members", f"select * from other_members union all select * from {side}_keys")
    increment.amend("blocks", "select * from new_keys", "rekeyed")


def _gather_order(increment: Increment, linkage: Linkage, pools: list[Pool]) -> None:
    """Create `old_order` and `new_order`: the features by which the members of over-full blocks are sorted."""
    engine, recipe = increment.engine, linkage.recipe
    tests = [f"pool = {number} and count(*) > {pool.cut_off}" for number, pool in enumerate(pools) if pool.is_refined]
    over_full = " union ".join(
        f"select value from {side}_members group by value, pool having {' or '.join(['false', *tests])}"
        for side in ("old", "new")
    )
    engine.create("sorted", f"select distinct _rid from old_members where value in ({over_full})")
    wanted = within("sorted") if engine.count("sorted") else "false"
    rows = f"({increment.earlier_rows('standardized', wanted)}) as standardized"
    order_features_of(engine, recipe, rows, into="old_order")
    engine.create("new_order", f"""
        select * from old_order where not {within("rekeyed")}
        union all select {names(["_rid", *recipe.order])} from features""")  # fmt: skip


def _revise_shortlists(increment: Increment, cut_off: int) -> None:
    """A pair is judged by all the pairs of both its ends, so this looks one step further than it revises."""
    engine = increment.engine
    engine.create("relisted", f"{ends_of('lost')} union {ends_of('reproposed')}")
    former = increment.cut("proposed", touching("relisted"))
    engine.create("consulted", f"{ends_of(former)} union select _rid from relisted")
    stored = increment.earlier_rows("proposed", touching("consulted"))
    engine.create("stored_proposals", f"select left_rid, right_rid, rarity from ({stored}) as stored")
    standing = f"select * from stored_proposals where not {touching('changed_rids')}"
    shortlist(engine, f"{standing} union all select * from reproposed", cut_off)
    engine.create("proposed", f"select * from proposed where {touching('relisted')}")
    increment.replace("proposed", PAIR)
    old, new = (f"select left_rid, right_rid from {table} where is_candidate" for table in (former, "proposed"))
    engine.create("turned", f"""
        select * from ({old} except {new}) as dropped union all select * from ({new} except {old}) as added
        union all {new} and {touching("changed_rids")}""")  # fmt: skip
    engine.create("paired_anew", f"{ends_of('turned')} union select _rid from changed_rids")
