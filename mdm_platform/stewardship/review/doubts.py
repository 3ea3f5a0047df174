"""What a snapshot is unsure of. One doubt is one question, however many pairs of records it concerns.

| Doubt | Asked as |
|---|---|
| Two entities have a pair above the review threshold, and no rule parts them | Their best pair |
| Part of an entity hangs on the rest by nothing but scores close to the merge threshold | That part's best link |
"""

from dataclasses import dataclass

from mdm_platform.engines import Engine
from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record
from mdm_platform.stages.clustering.stage import exclusive_values
from mdm_platform.stages.components import connected_components
from mdm_platform.stewardship.decisions.rulings import Pair, pair_of

#: A link this many bits above the merge threshold is firm: by default, a probability of about 95%.
_FIRM = 4

#: Entities that were kept apart despite their score rank as if they were this close to the threshold.
_UNSETTLED = 2

#: A run keeps a record apart from so many generations above it.
_GENERATIONS = 6

#: No record merges with its ancestor. So each ancestor is a rule, in which it and its descendants differ.
_ANCESTRY = f"""
with recursive children as (
    select child._rid, parent._rid as ancestor from standardized as child
    join standardized as parent on parent.source = child.source and parent.source_id = child._parent),
descendants as (
    select *, 1 as generation from children
    union select below._rid, children.ancestor, generation + 1
    from descendants as below join children on children._rid = below.ancestor where generation < {_GENERATIONS})
select _rid, -ancestor, 'below' from descendants where _rid <> ancestor
union select ancestor, -ancestor, 'above' from children"""


@dataclass(frozen=True, slots=True)
class Doubt:
    pair: Pair
    entities: tuple[str, str]
    """The IDs of the two records' entities, which may be one."""


@dataclass(frozen=True)
class Doubts:
    ranked: list[Doubt]
    """First those that are closest to the threshold and concern the most records."""
    exclusive: dict[str, dict[int, str]]
    """For their entities, by rule, the values of which an entity holds only one."""


def exclusive_sql(basis: Basis) -> str:
    """Rows of (_rid, rule, value) from `standardized`. An entity holds only one value of each rule."""
    of_recipe = basis.recipe.exclusive if basis.can_match else []
    values = ["cast(null as varchar)", *exclusive_values(basis.entity, of_recipe)]
    held = [f"select _rid, {rule} as rule, {value} as value from standardized" for rule, value in enumerate(values)]
    if any(source.parent for source in basis.entity.sources.values()):
        held.append(f"({_ANCESTRY})")
    return f"select * from ({' union all '.join(held)}) where value is not null"


def find_doubts(engine: Engine, merge_weight: float, review_weight: float) -> Doubts:
    """From `scored`, `links`, `crosswalk` and `exclusive`."""
    engine.create("members", """
        select _rid, source, source_id, entity_id, count(*) over (partition by entity_id) as size
        from crosswalk""")  # fmt: skip
    engine.create("weighed", f"""
        select left_rid, right_rid, weight - ({merge_weight}) as margin, l.entity_id = r.entity_id as together,
            least(l.entity_id, r.entity_id) as one, greatest(l.entity_id, r.entity_id) as other,
            case when l.entity_id = r.entity_id then l.size - 1 else l.size * r.size end as stake
        from scored join members as l on l._rid = left_rid join members as r on r._rid = right_rid
        where weight >= {review_weight}""")  # fmt: skip
    engine.create("held", """
        select entity_id, rule, min(value) as value from exclusive join members using (_rid)
        where entity_id in (select unnest([one, other]) from weighed where not together) group by all""")  # fmt: skip
    _find_firm_parts(engine)
    rows = engine.arrow(_RANKED)
    held = engine.arrow("select entity_id, rule, value from held")
    exclusive: dict[str, dict[int, str]] = {}
    for entity_id, rule, value in zip(*held.to_pydict().values(), strict=True):
        exclusive.setdefault(entity_id, {})[rule] = value
    ranked = [
        Doubt(pair_of(Record(*row[:2]), Record(*row[2:4])), (row[4], row[5]))
        for row in zip(*rows.to_pydict().values(), strict=True)
    ]
    return Doubts(ranked, exclusive)


def _find_firm_parts(engine: Engine) -> None:
    """Create `firm_parts`: the records that firm scores, rules and decisions join, in entities with a weak pair."""
    engine.create("unsure", f"select distinct one as entity_id from weighed where together and margin < {_FIRM}")
    engine.create("firm_links", f"""
        select left_rid as a, right_rid as b from weighed
        where together and margin >= {_FIRM} and one in (select entity_id from unsure)
        union all
        select left_rid, right_rid from links join members on _rid = left_rid
        where reason <> 'model' and entity_id in (select entity_id from unsure)""")  # fmt: skip
    connected_components(engine, "firm_links", "firm_parts")


_RANKED = f"""
with forbidden as (
    select one, other from (select distinct one, other from weighed where not together)
    join held as a on a.entity_id = one join held as b on b.entity_id = other and b.rule = a.rule
    where a.value <> b.value),
between_entities as (
    select left_rid, right_rid, least(margin, {_UNSETTLED}) as margin, stake
    from weighed anti join forbidden using (one, other) where not together
    qualify row_number() over (partition by one, other order by weighed.margin desc, left_rid, right_rid) = 1),
weak_links as (
    select left_rid, right_rid, margin, stake,
        coalesce(l.component, left_rid) as left_part, coalesce(r.component, right_rid) as right_part
    from weighed left join firm_parts as l on l.node = left_rid left join firm_parts as r on r.node = right_rid
    where together and margin < {_FIRM}),
within_entities as (
    select left_rid, right_rid, margin, stake
    from (select *, unnest([left_part, right_part]) as part from weak_links where left_part <> right_part)
    qualify row_number() over (partition by part order by margin desc, left_rid, right_rid) = 1)
select l.source as left_source, l.source_id as left_id, r.source as right_source, r.source_id as right_id,
    l.entity_id as left_entity_id, r.entity_id as right_entity_id
from (select * from between_entities union select * from within_entities)
join members as l on l._rid = left_rid join members as r on r._rid = right_rid
order by abs(margin) - log2(stake) / 2, left_rid, right_rid"""
