"""Chooses the pairs worth comparing. Their number grows in step with the records, whatever the values."""

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text, texts
from mdm_platform.stages.linkage.recipe import Key, Recipe

#: Past this many records nearly every block of a weak key is over-full, and the rest are mostly chance.
WEAK_KEYS_UP_TO = 100_000

#: There too, a word or a spelling that dozens of names share is chance, so its blocks must be this much smaller.
_LOOSE_KEYS_SHRINK = 6

#: In an over-full block, each record meets this many of its neighbours in sorted order.
_WINDOW = 2

#: How many records with one name stand for it in the keys that are made from names.
_STAND_INS = 2


def keys_for(recipe: Recipe, model_size: int) -> list[Key]:
    lean = [key for key in recipe.keys if key.strength != "weak"]
    return lean if model_size > WEAK_KEYS_UP_TO and len(lean) >= 4 else recipe.keys


def key_values_sql(key: Key, features: str = "features") -> str:
    """Rows of (_rid, value). Two records are in one block when they have the same value."""
    value = f"unnest(list_distinct({key.sql}))" if key.many else key.sql
    return f"""
        select _rid, hash({text(key.pool or key.name)}, value) as value
        from (select _rid, {value} as value from {features}) where value is not null"""


def find_candidates(engine: Engine, recipe: Recipe, model_size: int, cut_off: int, unique: list[str]) -> dict[str, int]:
    """Create `candidates` (left_rid < right_rid), and return how many pairs each key proposed."""
    pools: dict[str, list[Key]] = {}
    for key in keys_for(recipe, model_size):
        pools.setdefault(key.pool or key.name, []).append(key)
    proposals = ["select _rid as left_rid, _rid as right_rid, 0 as rarity from features where false"]
    counts = {}
    for number, members in enumerate(pools.values()):
        is_loose = members[0].once_per is not None and model_size > WEAK_KEYS_UP_TO
        fullest = max(cut_off // _LOOSE_KEYS_SHRINK, 2) if is_loose else cut_off
        _propose(engine, f"proposed_{number}", members, fullest, recipe.order)
        counts[members[0].name] = engine.count(f"proposed_{number}")
        proposals.append(f"select * from proposed_{number}")
    _keep_best(engine, allowed_pairs(" union all ".join(proposals), unique), neighbours=max(cut_off // 2, 1))
    engine.drop("keyed", "blocks", *(f"proposed_{number}" for number in range(len(pools))))
    return counts


def allowed_pairs(pairs: str, unique: list[str]) -> str:
    """Two records of a unique source are never one entity, so they are not compared."""
    if not unique:
        return pairs
    return f"""
        select p.* from ({pairs}) as p
        join features as l on l._rid = p.left_rid join features as r on r._rid = p.right_rid
        where l.source <> r.source or l.source not in ({texts(unique)})"""


def _propose(engine: Engine, table: str, keys: list[Key], cut_off: int, order: list[str]) -> None:
    values = " union all ".join(key_values_sql(key, _takers(key)) for key in keys)
    engine.create("keyed", values)
    engine.create("blocks", """
        select k._rid, k.value, b.size
        from keyed as k join (select value, count(*) as size from keyed group by value having count(*) > 1) as b
            on b.value = k.value""")  # fmt: skip
    pairs = f"""
        select l._rid as left_rid, r._rid as right_rid, cast(round(1000 / sqrt(l.size)) as integer) as rarity
        from (select * from blocks where size <= {cut_off}) as l
        join (select * from blocks where size <= {cut_off}) as r on l.value = r.value and l._rid < r._rid"""
    if keys[0].strength == "strong" and engine.scalar(f"select count(*) from blocks where size > {cut_off}"):
        pairs += f" union all select * from ({_sorted_neighbours(cut_off, order)})"
    engine.create(table, pairs)


def _takers(key: Key) -> str:
    if key.once_per is None:
        return "features"
    return f"""(select * from features where _rid in (
        select _rid from (
            select _rid, row_number() over (partition by source, {key.once_per} order by _rid) as place from features)
        where place <= {_STAND_INS}))"""


def _sorted_neighbours(cut_off: int, order: list[str]) -> str:
    """Refine over-full blocks: sorted, a large entity's records lie side by side and form a chain."""
    ordering = ", ".join(f"f.{feature} nulls last" for feature in order)
    leads = ", ".join(
        f"lead(b._rid, {step}) over (partition by b.value order by {ordering}, b._rid)"
        for step in range(1, _WINDOW + 1)
    )
    return f"""
        with followed as (
            select b._rid, [{leads}] as followers
            from blocks as b join features as f on f._rid = b._rid where b.size > {cut_off})
        select least(_rid, follower) as left_rid, greatest(_rid, follower) as right_rid, 1000 as rarity
        from (select _rid, unnest(followers) as follower from followed) where follower <> _rid"""


def _keep_best(engine: Engine, proposals: str, neighbours: int) -> None:
    """A pair stays if, by the rare keys that it shares, it is among the best of either of its records."""
    engine.create("proposed", f"""
        select left_rid, right_rid, sum(rarity) as rarity
        from ({proposals}) group by left_rid, right_rid""")  # fmt: skip
    engine.create("crowded", f"""
        select _rid from (select left_rid as _rid from proposed union all select right_rid from proposed)
        group by _rid having count(*) > {neighbours}""")  # fmt: skip
    engine.create("unwanted", f"""
        with ends as (
            select left_rid as _rid, right_rid as other, rarity from proposed
            union all select right_rid, left_rid, rarity from proposed),
        ranked as (
            select _rid, other, row_number() over (partition by _rid order by rarity desc, other) as place
            from ends where _rid in (select _rid from crowded))
        select least(_rid, other) as left_rid, greatest(_rid, other) as right_rid
        from ranked where place > {neighbours} group by 1, 2 having count(*) = 2""")  # fmt: skip
    engine.create("candidates", """
        select left_rid, right_rid from proposed anti join unwanted using (left_rid, right_rid)""")  # fmt: skip
    engine.drop("proposed", "crowded", "unwanted")
