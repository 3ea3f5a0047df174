"""Ranks compared pairs by what an answer would be worth, and picks a varied few.

What is in doubt is whether two entities are one, or whether a record belongs in its entity. Each such doubt is put
as the pair of records that is most typical of it, so that the answer is also a fair example for training.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.tables import PAIR_KEYS, from_tuples

#: Weights overstate how sure the model is, so they are divided by this to judge doubt.
_HUMILITY = 2

#: Pairs this far below the threshold are asked about only when no others are left.
_REACH = 20

#: Entities that were kept apart despite their score, as when a record fits two, rank as if they had this margin.
_UNSETTLED = 2

#: A link inside one source tidies it, whereas one between sources brings their knowledge together.
_WITHIN_SOURCE = 0.25

_LEAST_POOL = 3000

#: Each pick takes so many bits of worth from the questions that are like it. That fades with later picks.
_SAME_ENTITY = _SAME_LEVELS = 0.5
_SAME_MARGIN = 0.15
_SAME_STATE = 0.1
_FADING = 0.99

_RULED = pa.schema([*PAIR_KEYS, ("left_group", pa.int64()), ("right_group", pa.int64())])


class Question(NamedTuple):
    left: Record
    right: Record
    probability: float | None
    """None for a pair that the model never compared."""


def choose(engine: Engine, rulings: Rulings, count: int) -> list[Question]:
    """From `contested`, `crosswalk` and `exclusive` (_rid, rule, value), the values of which an entity holds one."""
    _find_open_pairs(engine, rulings)
    chosen = _varied(engine.arrow(_doubts_sql(max(_LEAST_POOL, 3 * count))), count)
    if len(chosen) < count:
        nearest = f"select * from open_pairs order by abs(margin), left_rid, right_rid limit {count}"
        chosen += engine.rows(nearest)
    pairs = list({(row["left_rid"], row["right_rid"]): row["probability"] for row in chosen}.items())[:count]
    records = _records(engine, [rid for pair, _ in pairs for rid in pair])
    return [Question(records[left], records[right], chance) for (left, right), chance in pairs]


def _find_open_pairs(engine: Engine, rulings: Rulings) -> None:
    """Name `open_pairs`, those that no decision settles. Records that stewards have matched are one `party`."""
    groups: dict[Record, int] = {}
    rows = [
        (*left, *right, *(-groups.setdefault(rulings.group_of(record), len(groups) + 1) for record in (left, right)))
        for left, right in rulings.pairs
    ]
    engine.register("ruled", from_tuples(_RULED, rows))
    engine.create("members", """
        with grouped as (
            select left_source as source, left_id as source_id, left_group as party from ruled
            union select right_source, right_id, right_group from ruled)
        select c._rid, c.source, coalesce(g.party, c._rid) as party,
            min(c._rid) over (partition by c.entity_id) as entity, count(*) over (partition by c.entity_id) as size
        from crosswalk as c left join grouped as g using (source, source_id)""")  # fmt: skip
    engine.create("ruled_entities", """
        select distinct least(l.entity, r.entity) as one, greatest(l.entity, r.entity) as other
        from ruled join members as l on l.party = left_group join members as r on r.party = right_group
        where l.entity <> r.entity""")  # fmt: skip
    levels = ", ".join(["0", *(name for name in engine.schema("contested").names if name.startswith("level_"))])
    engine.view("open_pairs", f"""
        select p.left_rid, p.right_rid, p.probability, p.margin, hash({levels}) as levels,
            least(l.entity, r.entity) as one, greatest(l.entity, r.entity) as other,
            l.source <> r.source as across,
            case when l.entity = r.entity then l.size - 1 else l.size * r.size end as stake
        from contested as p join members as l on l._rid = p.left_rid join members as r on r._rid = p.right_rid
        anti join ruled on least(l.party, r.party) = least(left_group, right_group)
            and greatest(l.party, r.party) = greatest(left_group, right_group)
        where l.party <> r.party""")  # fmt: skip


def _doubts_sql(limit: int) -> str:
    """Worth is in bits: the variance of the answer, times the root of the pairs of records that hang on it.

    Entities that a rule or a decision keeps apart are in no doubt.
    """
    odds = f"pow(2, abs(case when one = other then mean else least(mean, {_UNSETTLED}) end) / {_HUMILITY})"
    return f"""
        with near as materialized (
            select *, unnest(case when one = other then [left_rid, right_rid] else [0] end) as member
            from open_pairs anti join ruled_entities using (one, other) where margin > -{_REACH}),
        held as (select entity, rule, min(value) as value from exclusive join members using (_rid) group by all),
        forbidden as (
            select one, other from (select distinct one, other from near where one <> other)
            join held as a on a.entity = one join held as b on b.entity = other and b.rule = a.rule
            where a.value <> b.value),
        doubts as (
            select one, other, member,
                max(stake) * case when bool_or(across) then 1 else {_WITHIN_SOURCE} end as stake,
                round(coalesce(avg(margin) filter (where across), avg(margin)), 3) as mean
            from near anti join forbidden using (one, other) group by one, other, member),
        worthiest as (
            select *, log2({odds} / pow(1 + {odds}, 2) * sqrt(stake)) as worth
            from doubts order by worth desc, one, other, member limit {limit}),
        typical as (
            select left_rid, right_rid, probability, levels, one, other, mean, worth
            from near join worthiest using (one, other, member)
            qualify row_number() over (
                partition by one, other, member order by across desc, abs(margin - mean), left_rid, right_rid) = 1)
        select * from typical
        qualify row_number() over (partition by left_rid, right_rid order by worth desc, mean) = 1
        order by worth desc, left_rid, right_rid"""


def _varied(doubts: pa.Table, count: int) -> list[dict[str, Any]]:
    one, other, levels, mean, worth = (doubts[n].to_numpy() for n in ("one", "other", "levels", "mean", "worth"))
    worth, band, together = worth.copy(), np.floor(mean / 2), one == other
    likeness, picks = np.zeros(len(doubts)), []
    for _ in range(min(count, len(doubts))):
        picks.append(pick := int((worth - likeness).argmax()))
        worth[pick] = -np.inf
        entities = [one[pick], other[pick]]
        likeness = (
            _FADING * likeness
            + _SAME_ENTITY * (np.isin(one, entities) | np.isin(other, entities))
            + _SAME_LEVELS * (levels == levels[pick])
            + _SAME_MARGIN * (band == band[pick])
            + _SAME_STATE * (together == together[pick])
        )
    return list(doubts.take(pa.array(picks, pa.int64())).to_pylist())


def _records(engine: Engine, rids: list[int]) -> dict[int, Record]:
    engine.register("wanted", pa.table({"_rid": pa.array(rids, pa.int64())}))
    rows = engine.rows("select _rid, source, source_id from crosswalk semi join wanted using (_rid)")
    return {row["_rid"]: Record.of(row) for row in rows}
