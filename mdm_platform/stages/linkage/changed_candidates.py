"""Follows changed records through blocking: to their blocks, to those blocks' pairs, and to the shortlists of their ends.

A pair's rarity is a sum over the blocks that it shares. So the disturbed blocks propose their pairs twice, as they were
and as they are, and the difference is added to the stored sums.
"""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.increments import PAIR, Increment, ends_of, touching, within
from mdm_platform.stages.linkage.blocking import Pool, allowed_pairs, pools_for, propose, shortlist
from mdm_platform.stages.linkage.features import features_of, raw_features_sql
from mdm_platform.stages.linkage.stage import Linkage

_NO_PROPOSALS = "select _rid as left_rid, _rid as right_rid, 0 as rarity from rekeyed where false"


def revise_candidates(increment: Increment, entity: EntityType, linkage: Linkage) -> dict[str, int]:
    """Store `blocks` and `proposed`, and create `paired_anew`: the records that have gained, lost or changed a candidate.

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
    _gather_blocks(increment, linkage, pools)
    proposals = {}
    for side, sign in (("old", -1), ("new", 1)):
        engine.view("features", f"select * from {side}_features union all select * from sorted_features")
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
    _revise_shortlists(increment, entity.matching.max_block_size)
    return by_key


def _find_rekeyed(increment: Increment, linkage: Linkage, pools: list[Pool]) -> None:
    """Create `rekeyed`, and its `old_features` and `new_features`.

    Only the first few records with one name have the keys that are made from it. So a changed record's namesakes may
    gain or lose keys too.
    """
    engine, recipe, whole = increment.engine, linkage.recipe, increment.whole("standardized")
    namesakes = "false"
    for feature in sorted({key.once_per for pool in pools for key in pool.keys if key.once_per}):
        named = f"select _rid, source, coalesce({feature}, '') as named from ({{}}) as raw"
        changed = (named.format(raw_features_sql(recipe, f"{side}_standardized")) for side in ("former", "changed"))
        engine.create(table := f"namesakes_by_{feature}", f"""
            select _rid from ({named.format(raw_features_sql(recipe, whole))}) as everyone
            semi join ({" union all ".join(changed)}) as changed using (source, named)""")  # fmt: skip
        namesakes += f" or {within(table)}"
    engine.create("namesakes", f"select * from {whole} where ({namesakes}) and not {within('changed_rids')}")
    engine.create("rekeyed", "select _rid from changed_rids union all select _rid from namesakes")
    for side, table in (("old", "former_standardized"), ("new", "changed_standardized")):
        rows = f"(select * from {table} union all select * from namesakes) as standardized"
        features_of(engine, recipe, linkage.model.size, rows, into=f"{side}_features")


def _gather_blocks(increment: Increment, linkage: Linkage, pools: list[Pool]) -> None:
    """Store `blocks`, and create `old_members` and `new_members` of the disturbed ones.

    `sorted_features` is for the other records in those that are over-full and have to be sorted.
    """
    engine, none = increment.engine, "select _rid, hash(_rid) as value, 0 as pool from rekeyed where false"
    for side in ("old", "new"):
        engine.view("features", f"select * from {side}_features")
        keyed = (f"select *, {number} from ({pool.values_sql()}) as keyed" for number, pool in enumerate(pools))
        engine.create(f"{side}_keys", " union all ".join([none, *keyed]))
    engine.create("other_members", f"""
        select b._rid, b.value, disturbed.pool from {increment.earlier("blocks")} as b
        join (select value, pool from old_keys union select value, pool from new_keys) as disturbed
            on disturbed.value = b.value
        where not {within("rekeyed", "b._rid")}""")  # fmt: skip
    for side in ("old", "new"):
        engine.view(f"{side}_members", f"select * from other_members union all select * from {side}_keys")
    increment.amend("blocks", "select _rid, value from new_keys", "rekeyed")
    refined = (f"pool = {number} and count(*) > {pool.cut_off}" for number, pool in enumerate(pools) if pool.is_refined)
    is_over_full = " or ".join(["false", *refined])
    over_full = (
        f"select value from {side}_members group by value, pool having {is_over_full}" for side in ("old", "new")
    )
    engine.create("sorted", f"select distinct _rid from other_members where value in ({' union '.join(over_full)})")
    if engine.count("sorted"):
        rows = f"(select * from {increment.whole('standardized')} where {within('sorted')}) as standardized"
        features_of(engine, linkage.recipe, linkage.model.size, rows, into="sorted_features")
    else:
        engine.create("sorted_features", "select * from new_features limit 0")


def _revise_shortlists(increment: Increment, cut_off: int) -> None:
    """A pair is judged by all the pairs of both its ends, so this looks one step further than it revises."""
    engine, earlier = increment.engine, increment.earlier("proposed")

    def proposals(records: str) -> str:
        return f"""
            select left_rid, right_rid, rarity from {earlier}
            where {touching(records)} and not {touching("changed_rids")}
            union all select * from reproposed where {touching(records)}"""

    engine.create("lost", f"select * from {earlier} where {touching('changed_rids')}")
    engine.create("relisted", f"{ends_of('lost')} union {ends_of('reproposed')}")
    former = increment.cut("proposed", touching("relisted"))
    engine.create("consulted", f"{ends_of(former)} union select _rid from relisted")
    shortlist(engine, proposals("consulted"), cut_off)
    engine.create("proposed", f"select * from proposed where {touching('relisted')}")
    increment.replace("proposed", PAIR)
    old, new = (f"select left_rid, right_rid from {table} where is_candidate" for table in (former, "proposed"))
    engine.create("turned", f"""
        select * from ({old} except {new}) as dropped union all select * from ({new} except {old}) as added
        union all {new} and {touching("changed_rids")}""")  # fmt: skip
    engine.create("paired_anew", f"{ends_of('turned')} union select _rid from changed_rids")
