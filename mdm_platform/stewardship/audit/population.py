"""The two lists of pairs that an audit draws from, neither of which is ever written out.

A row of `cells` stands for a run of pairs in one list, from its `start` on: a record with each firmer record of its
entity, or each record of one entity with each of another. So the lists also hold pairs that were never scored
themselves, as long as some pair between their entities was.
"""

from typing import NamedTuple

import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Pair, pair_of
from mdm_platform.tables import from_tuples

_PLACES = pa.schema([("turn", pa.int64()), ("is_merged", pa.bool_()), ("place", pa.int64())])

_MEMBERS = """
with ends as (
    select unnest([left_rid, right_rid]) as _rid, weight from entity_pairs where one = other),
support as (select _rid, round(avg(weight), 3) as support from ends group by _rid)
select _rid, source, source_id, entity, support,
    row_number() over (partition by entity order by support desc nulls first, _rid) - 1 as rank
from entities left join support using (_rid)"""

_CELLS = """
with spans as (
    select true as is_merged, entity as one, entity as other, rank as first_rank, rank as width, rank as pairs,
        coalesce(support, 'infinity') as sureness
    from members where rank > 0
    union all
    select false, one, other, 0, max(other_size), max(one_size * other_size), -max(weight)
    from entity_pairs where one <> other group by one, other)
select *, cast(sum(pairs) over so_far - pairs as bigint) as start from spans
window so_far as (partition by is_merged order by sureness, one, other, first_rank rows unbounded preceding)"""


class Population(NamedTuple):
    merged: int
    apart: int
    entities: int
    records: int
    unreached: int
    """Records that are alone in their entity, and were compared with nothing."""

    @property
    def uncompared(self) -> int:
        """The pairs that are in neither list."""
        return self.records * (self.records - 1) // 2 - self.merged - self.apart


def list_pairs(engine: Engine) -> Population:
    """Create `members` and `cells` from `crosswalk` and `scored`."""
    engine.create("entities", """
        select _rid, source, source_id, min(_rid) over whole as entity, count(*) over whole as size
        from crosswalk window whole as (partition by entity_id)""")  # fmt: skip
    engine.create("entity_pairs", """
        select left_rid, right_rid, weight, least(l.entity, r.entity) as one, greatest(l.entity, r.entity) as other,
            case when l.entity < r.entity then l.size else r.size end as one_size,
            case when l.entity < r.entity then r.size else l.size end as other_size
        from scored join entities as l on l._rid = left_rid join entities as r on r._rid = right_rid""")  # fmt: skip
    engine.create("members", _MEMBERS)
    engine.create("cells", _CELLS)
    [counts] = engine.rows("""
        select (select coalesce(sum(pairs), 0) from cells where is_merged) as merged,
            (select coalesce(sum(pairs), 0) from cells where not is_merged) as apart,
            count(distinct entity) as entities, count(*) as records,
            count(*) filter (where size = 1 and _rid not in (select unnest([one, other]) from cells)) as unreached
        from entities""")
    return Population(**{name: int(count) for name, count in counts.items()})


def pairs_at(engine: Engine, places: list[tuple[bool, int]]) -> list[Pair]:
    """The pairs at these places in the merged list, or in the other, in the order given."""
    engine.register("places", from_tuples(_PLACES, [(turn, *place) for turn, place in enumerate(places)]))
    rows = engine.rows("""
        with found as materialized (
            select turn, one, other, first_rank + (place - start) // width as one_rank,
                (place - start) % width as other_rank
            from places asof join cells on places.is_merged = cells.is_merged and place >= start)
        select l.source as left_source, l.source_id as left_id, r.source as right_source, r.source_id as right_id
        from found
        join members as l on l.entity = one and l.rank = one_rank
        join members as r on r.entity = other and r.rank = other_rank
        order by turn""")
    return [
        pair_of(Record(row["left_source"], row["left_id"]), Record(row["right_source"], row["right_id"]))
        for row in rows
    ]
