"""Splits the work into connected components, and merges within each. One output row is one record."""

import math
from functools import partial
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.stages.clustering.agglomeration import CLUSTERS, Policy, agglomerate
from mdm_platform.stages.components import connected_components
from mdm_platform.stages.increments import PAIR, Increment, within
from mdm_platform.stages.linkage import Linkage
from mdm_platform.stages.linkage.cross_checks import REACH
from mdm_platform.stages.linkage.learning.teaching import DECIDED_SQL
from mdm_platform.stages.linkage.mixture import Mixture
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipes import exclusive

#: Components are dealt into batches of about this many records.
_BATCH_RECORDS = 20_000

#: As a plain equality, the planner may join on it first, and pair every two records of a huge component.
_ONE_COMPONENT = "least(l.component, r.component) = greatest(l.component, r.component)"

_METHOD = settings("clustering")
_DISAGREEMENT = _METHOD["disagreement"]


def cluster(engine: Engine, entity: EntityType, linkage: Linkage) -> dict[str, Any]:
    """Create `clusters`, `links` and `cluster_health`. Nothing outside a record's `component` affects its cluster."""
    _cluster(engine, entity, linkage)
    return _count(engine, "clusters")


def cluster_changes(increment: Increment, entity: EntityType, linkage: Linkage) -> dict[str, Any]:
    """`cluster` for the records in `disturbed`, which are whole components."""
    engine, inside = increment.engine, within("disturbed", *PAIR)
    for table in ("standardized", "scored"):
        engine.view(table, f"select * from disturbed_{table}")
    increment.narrow("exact_links", inside)
    _cluster(engine, entity, linkage)
    for table, key in (("clusters", ["_rid"]), ("links", list(PAIR))):
        increment.cut(table, within("disturbed", *key))
        increment.replace(table, key)
    total, old, new = increment.summary, _count(engine, "former_clusters"), _count(engine, "clusters")
    if new["largest_cluster"] < old["largest_cluster"] == total["largest_cluster"]:
        return _count(engine, increment.whole("clusters"))
    counts = {count: total[count] - old[count] + new[count] for count in ("clusters", "singletons")}
    return counts | {"largest_cluster": max(total["largest_cluster"], new["largest_cluster"])}


def _cluster(engine: Engine, entity: EntityType, linkage: Linkage) -> None:
    engine.create("decided", DECIDED_SQL)
    engine.view("attractions", f"""
        select left_rid as a, right_rid as b from scored where weight >= {linkage.merge_weight - REACH}
        union all select left_rid, right_rid from exact_links
        union all select left_rid, right_rid from decided where decision = 'match'""")  # fmt: skip
    connected_components(engine, "attractions", "components")
    values = exclusive_values(entity, linkage.recipe.exclusive)
    _find_contested(engine, values, linkage.merge_weight)
    batches = engine.count("contested") // _BATCH_RECORDS + 1
    merge = partial(agglomerate, _policy(entity, linkage))
    engine.map_groups("agglomerated", _edges_sql(linkage, len(values), batches), "batch", merge, CLUSTERS)
    engine.create("merged", """
        select c.node as _rid, coalesce(a.cluster, c.component) as cluster, c.component
        from components as c left join agglomerated as a on a._rid = c.node""")  # fmt: skip
    engine.create("clusters", """
        select s._rid, coalesce(m.cluster, s._rid) as cluster, coalesce(m.component, s._rid) as component
        from standardized as s left join merged as m on m._rid = s._rid""")  # fmt: skip
    _explain_clusters(engine, linkage.merge_weight)
    engine.drop(
        "attractions", "components", "contested", "agglomerated", "merged", "decided", "component_pairs", "inner_pairs"
    )


def _count(engine: Engine, clusters: str) -> dict[str, Any]:
    return engine.rows(f"""
        select count(*) as clusters, count(*) filter (where size = 1) as singletons,
            coalesce(max(size), 0) as largest_cluster
        from (select count(*) as size from {clusters} group by cluster)""")[0]


def _policy(entity: EntityType, linkage: Linkage) -> Policy:
    """Graded names tell near-equal choices apart, and only organizations come in every size."""
    # Log2 of the matches that a record has on average.
    duplicates = linkage.model.prior + math.log2(linkage.model.size + 1)
    crowding = min(max(duplicates - 1, 0), 2)
    return Policy(
        Mixture.of(linkage.recipe, linkage.model.lookalike_priors),
        linkage.merge_weight,
        entity.quality.max_disagreement,
        margin=_METHOD["graded_margin" if linkage.recipe.graded else "margin"],
        size_bonus=crowding * _METHOD["size_bonus"] if entity.kind == "organization" else 0,
        loner_bonus=crowding if entity.kind == "person" else 0,
    )


def exclusive_values(entity: EntityType, linkage_exclusive: list[str]) -> list[str]:
    """SQL over a standardized record for each value of which an entity holds at most one."""
    return [
        *(f"case when source = {text(name)} then source_id end" for name in entity.unique_sources),
        *(exclusive(entity, field) for field in entity.never_differing),
        *linkage_exclusive,
    ]


def _code(value: str) -> str:
    return f"case when {value} is null then 0 else cast(abs(hash({value}) % {2**62}) as bigint) + 1 end"


def _find_contested(engine: Engine, values: list[str], merge_weight: float) -> None:
    """Create `contested`, the records of components in which anything speaks against a merge.

    Most components are not, and each of those is a cluster as it stands.
    """
    engine.create("component_pairs", f"""
        select l.component, p.left_rid, p.right_rid, p.reason, p.weight, p.probability from (
            select left_rid, right_rid, 'model' as reason, weight, probability from scored
            union all select left_rid, right_rid, rule, null, null from exact_links
            union all select left_rid, right_rid, case when decision = 'match' then 'steward' end, null, null
            from decided) as p
        join components as l on l.node = p.left_rid
        join components as r on r.node = p.right_rid
        where {_ONE_COMPONENT}""")  # fmt: skip
    codes = "".join(f", {_code(value)} as x{number}" for number, value in enumerate(values))
    clashes = " or ".join(f"min(nullif(x{number}, 0)) <> max(x{number})" for number in range(len(values)))
    engine.create("contested", f"""
        with nodes as (
            select c.node, c.component, s.source{codes} from components as c join standardized as s on s._rid = c.node),
        doubts as (
            select component from component_pairs where weight < {merge_weight} or reason is null
            union select component from nodes group by component having {clashes or "false"})
        select n.* from nodes as n join doubts as d on d.component = n.component""")  # fmt: skip


def _edges_sql(linkage: Linkage, exclusives: int, batches: int) -> str:
    """Everything known about pairs in one contested component. A pair may have a row from each kind of evidence."""
    names = [comparison.name for comparison in linkage.recipe.comparisons]
    evidence = "".join(f", level_{name}, weight_{name}" for name in names)
    blank = ", false, cast(0 as double)" + ", cast(-1 as tinyint), cast(0 as float)" * len(names)
    sides = "".join(f", l.x{n} as exclusive{n}_l, r.x{n} as exclusive{n}_r" for n in range(exclusives))
    bonuses = {pair: f"cast({bits} as double)" for pair, bits in linkage.model.source_bonuses.items()}
    bonus = _looked_up("least(l.source, r.source) || ':' || greatest(l.source, r.source)", bonuses, "cast(0 as double)")
    bits = {source: str(1 << place % 62) for place, source in enumerate(linkage.model.records)}
    sides += "".join(f", cast({_looked_up(f'{s}.source', bits, '0')} as bigint) as source_{s}" for s in "lr")
    return f"""
        with edges as (
            select left_rid, right_rid, true as scored, false as ruled, false as decided, false as veto,
                weight < {linkage.merge_weight - _DISAGREEMENT} as opposed, weight{evidence}
            from scored
            union all select left_rid, right_rid, false, true, false, false{blank} from exact_links
            union all select left_rid, right_rid, false, false, decision = 'match', decision <> 'match'{blank}
            from decided)
        select e.*, l.component, l.component % {batches} as batch,
            case when e.scored then {bonus} else 0 end as bonus{sides}
        from edges as e join contested as l on l.node = e.left_rid join contested as r on r.node = e.right_rid
        where {_ONE_COMPONENT}"""


def _looked_up(key: str, values: dict[str, str], otherwise: str) -> str:
    cases = " ".join(f"when {text(found)} then {value}" for found, value in values.items())
    return f"case {key} {cases} else {otherwise} end" if values else otherwise


def _explain_clusters(engine: Engine, merge_weight: float) -> None:
    engine.create("inner_pairs", """
        select coalesce(l.cluster, p.component) as cluster, p.left_rid, p.right_rid, p.reason, p.weight, p.probability
        from component_pairs as p
        left join agglomerated as l on l._rid = p.left_rid left join agglomerated as r on r._rid = p.right_rid
        where l.cluster is null or l.cluster = r.cluster""")  # fmt: skip
    engine.create("links", f"""
        select left_rid, right_rid, reason, probability from inner_pairs
        where weight is null or weight >= {merge_weight - REACH}""")  # fmt: skip
    engine.create("cluster_health", f"""
        with sizes as (select cluster, count(*) as size from merged group by cluster having count(*) > 2),
        opinions as (
            select cluster, count(*) filter (where weight is null) as ruled,
                avg(case when weight < {merge_weight - _DISAGREEMENT} then 1.0 else 0.0 end) as disagreement
            from inner_pairs group by cluster)
        select s.cluster, s.size, cast(case when o.ruled > 0 then 0 else o.disagreement end as double) as disagreement
        from sizes as s join opinions as o on o.cluster = s.cluster""")  # fmt: skip
