"""Chooses the pairs worth comparing. Their number grows in step with the records, whatever the values."""

from dataclasses import dataclass

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text, texts
from mdm_platform.stages.linkage.recipe import Key, Recipe

#: Past this many records nearly every block of a weak key is over-full, and the rest are mostly chance.
WEAK_KEYS_UP_TO = 100_000
#: Well before that, their larger blocks give five times the pairs for a thousandth of F1. So they shrink first.
_WEAK_KEYS_WHOLE_UP_TO = 60_000
_WEAK_KEYS_SHRINK = 10

#: There too, a word or a spelling that dozens of names share is chance, so its blocks must be this much smaller.
_LOOSE_KEYS_SHRINK = 6

#: In an over-full block, each record meets this many of its neighbours in sorted order.
_WINDOW = 2

#: How many records with one name stand for it in the keys that are made from names.
_STAND_INS = 2


def keys_for(recipe: Recipe, model_size: int) -> list[Key]:
    lean = [key for key in recipe.keys if key.strength != "weak"]
    return lean if model_size > WEAK_KEYS_UP_TO and _can_spare_weak_keys(recipe) else recipe.keys


def _can_spare_weak_keys(recipe: Recipe) -> bool:
    return sum(key.strength != "weak" for key in recipe.keys) >= 4


@dataclass(frozen=True)
class Pool:
    """Keys that share their values. The records with one value are a block."""

    keys: list[Key]
    cut_off: int
    """The size of its fullest block that is compared pair by pair."""

    @property
    def name(self) -> str:
        return self.keys[0].name

    @property
    def is_refined(self) -> bool:
        """In its over-full blocks, neighbours are compared."""
        return self.keys[0].strength == "strong"

    def values_sql(self) -> str:
        """Rows of (_rid, value), from `features`."""
        return " union all ".join(_key_values_sql(key) for key in self.keys)


def pools_for(recipe: Recipe, model_size: int, cut_off: int) -> list[Pool]:
    pooled: dict[str, list[Key]] = {}
    for key in keys_for(recipe, model_size):
        pooled.setdefault(key.pool or key.name, []).append(key)

    def fullest(key: Key) -> int:
        if key.strength == "weak" and model_size > _WEAK_KEYS_WHOLE_UP_TO and _can_spare_weak_keys(recipe):
            return max(cut_off // _WEAK_KEYS_SHRINK, 2)
        is_loose = key.once_per is not None and model_size > WEAK_KEYS_UP_TO
        return max(cut_off // _LOOSE_KEYS_SHRINK, 2) if is_loose else cut_off

    return [Pool(keys, fullest(keys[0])) for keys in pooled.values()]


def find_candidates(engine: Engine, recipe: Recipe, model_size: int, cut_off: int, unique: list[str]) -> dict[str, int]:
    """Create `candidates` (left_rid < right_rid), and return how many pairs each key proposed.

    `blocks` and `proposed` say how they were chosen, so that a later run can follow a change.
    """
    pools, counts = pools_for(recipe, model_size, cut_off), {}
    blocks = ["select cast(0 as bigint) as _rid, hash(0) as value, 0 as pool where false"]
    proposals = ["select _rid as left_rid, _rid as right_rid, 0 as rarity from features where false"]
    for number, pool in enumerate(pools):
        engine.create(f"keyed_{number}", pool.values_sql())
        propose(engine, f"proposed_{number}", f"keyed_{number}", pool, recipe.order)
        counts[pool.name] = engine.count(f"proposed_{number}")
        blocks.append(f"select *, {number} from keyed_{number}")
        proposals.append(f"select * from proposed_{number}")
    engine.view("blocks", " union all ".join(blocks))
    shortlist(engine, allowed_pairs(" union all ".join(proposals), unique), cut_off)
    engine.drop(*(f"proposed_{number}" for number in range(len(pools))))
    engine.create("candidates", "select left_rid, right_rid from proposed where is_candidate")
    return counts


def forget_keys(engine: Engine, recipe: Recipe) -> None:
    """Free the tables behind `blocks`, once that is stored."""
    engine.drop(*(f"keyed_{number}" for number in range(len(recipe.keys))))


def allowed_pairs(pairs: str, unique: list[str], records: str = "features") -> str:
    """Two records of a unique source are never one entity, so they are not compared."""
    if not unique:
        return pairs
    return f"""
        select p.* from ({pairs}) as p
        join {records} as l on l._rid = p.left_rid join {records} as r on r._rid = p.right_rid
        where l.source <> r.source or l.source not in ({texts(unique)})"""


def propose(engine: Engine, table: str, keyed: str, pool: Pool, order: list[str]) -> None:
    """From some whole blocks as (_rid, value), create (left_rid, right_rid, rarity) for each block that a pair shares.

    Over-full blocks are sorted by the `order` in `features`.
    """
    engine.create("shared", f"""
        select k._rid, k.value, b.size
        from {keyed} as k join (select value, count(*) as size from {keyed} group by value having count(*) > 1) as b
            on b.value = k.value""")  # fmt: skip
    pairs = f"""
        select l._rid as left_rid, r._rid as right_rid, cast(round(1000 / sqrt(l.size)) as integer) as rarity
        from (select * from shared where size <= {pool.cut_off}) as l
        join (select * from shared where size <= {pool.cut_off}) as r on l.value = r.value and l._rid < r._rid"""
    if pool.is_refined and engine.scalar(f"select count(*) from shared where size > {pool.cut_off}"):
        pairs += f" union all select * from ({_sorted_neighbours(pool.cut_off, order)})"
    engine.create(table, pairs)
    engine.drop("shared")


def _key_values_sql(key: Key) -> str:
    value = f"unnest(list_distinct({key.sql}))" if key.many else key.sql
    return f"""
        select _rid, hash({text(key.pool or key.name)}, value) as value
        from (select _rid, {value} as value from {_takers(key)}) where value is not null"""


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
            from shared as b join features as f on f._rid = b._rid where b.size > {cut_off})
        select least(_rid, follower) as left_rid, greatest(_rid, follower) as right_rid, 1000 as rarity
        from (select _rid, unnest(followers) as follower from followed) where follower <> _rid"""


def shortlist(engine: Engine, proposals: str, cut_off: int) -> None:
    """Create `proposed`. A pair `is_candidate` if, by the rare keys that it shares, it is among either end's best."""
    neighbours = max(cut_off // 2, 1)
    engine.create("proposed", f"""
        select left_rid, right_rid, cast(sum(rarity) as integer) as rarity
        from ({proposals}) group by left_rid, right_rid having sum(rarity) > 0""")  # fmt: skip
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
    engine.create("proposed", """
        select p.*, u.left_rid is null as is_candidate from proposed as p
        left join unwanted as u on u.left_rid = p.left_rid and u.right_rid = p.right_rid""")  # fmt: skip
    engine.drop("crowded", "unwanted")
