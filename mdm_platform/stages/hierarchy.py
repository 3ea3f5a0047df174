"""Turns records' parents into a tree of entities.

Each entity gets at most one parent: a steward's, or else the one that the entity type's survivorship rules choose among
its records'. Then each cycle loses its weakest link. What these two rules settled is listed in `hierarchy_conflicts`.
"""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.stages.survivorship import choose_reference

STORED = ("hierarchy", "hierarchy_conflicts")

# One row for each record that names a parent. `_parent_entity` is null if no live record has that key.
_CLAIMS = """
select child._rid, own.entity_id, child._dated_at, parent.entity_id as _parent_entity
from standardized as child
join crosswalk as own on own._rid = child._rid
left join crosswalk as parent on parent.source = child.source and parent.source_id = child._parent
where child._parent is not null
"""

# A decision lapses while its parent is deleted, or has been merged with the child.
_DECIDED = """
with placed as (
    select own.entity_id, parent.entity_id as parent_entity_id, parents.sequence,
        row_number() over (partition by own.entity_id order by parents.sequence desc, own._rid) as place
    from parents
    join crosswalk as own on own.source = parents.source and own.source_id = parents.source_id
    left join crosswalk as parent on parent.source = parents.parent_source and parent.source_id = parents.parent_id
    where parents.parent_id is null or parent.entity_id <> own.entity_id
)
select entity_id, parent_entity_id, sequence from placed where place = 1
"""

_CANDIDATES = """
select entity_id, _parent_entity as parent_entity_id, max(_dated_at) as dated_at, min(_rid) as first_rid,
    count(*) over (partition by entity_id) as candidates
from hierarchy_offers anti join hierarchy_decided using (entity_id)
group by entity_id, _parent_entity
"""

# The columns after the two IDs order the links from the weakest: sources' before stewards', then the stalest.
_LINKS = """
select offered.entity_id, offered.parent_entity_id, cast(-1 as bigint) as sequence,
    coalesce(epoch_us(dated_at), -9223372036854775807) as dated, first_rid
from hierarchy_candidates as offered
left join hierarchy_chosen as chosen on chosen.entity_id = offered.entity_id
where candidates = 1 or chosen._parent_entity = offered.parent_entity_id
union all
select entity_id, parent_entity_id, sequence, 0, 0 from hierarchy_decided where parent_entity_id is not null
"""

_HIERARCHY = """
select entities.entity_id, paths.parent_entity_id,
    coalesce(paths.ancestor, entities.entity_id) as ultimate_parent_entity_id,
    cast(coalesce(paths.depth, 0) as bigint) as depth
from (select distinct entity_id from crosswalk) as entities
left join hierarchy_paths as paths on paths.entity_id = entities.entity_id
"""

# A steward who turned a link round has already said what becomes of the sources' link.
_CONFLICTS = """
select offered.entity_id, 'parents' as kind, offered.parent_entity_id,
    coalesce(hierarchy.parent_entity_id = offered.parent_entity_id, false) as chosen
from hierarchy_candidates as offered join hierarchy on hierarchy.entity_id = offered.entity_id
where candidates > 1
union all
select entity_id, 'cycle', parent_entity_id, false from hierarchy_cut as cut
where not exists (
    select 1 from hierarchy_decided as decided
    where decided.entity_id = cut.parent_entity_id and decided.parent_entity_id = cut.entity_id
)
"""


def applies(entity: EntityType) -> bool:
    return any(source.parent for source in entity.sources.values())


def build_hierarchy(engine: Engine, entity: EntityType) -> dict[str, int]:
    """Creates `hierarchy`, with one row for each entity, and `hierarchy_conflicts`.

    Reads `standardized`, `crosswalk`, `primaries` and `parents`.
    """
    engine.create("hierarchy_claims", _CLAIMS)
    # Many systems make a root its own parent.
    engine.create("hierarchy_offers", "select * from hierarchy_claims where _parent_entity <> entity_id")
    engine.create("hierarchy_decided", _DECIDED)
    engine.create("hierarchy_candidates", _CANDIDATES)
    engine.create("hierarchy_disputed", "select distinct entity_id from hierarchy_candidates where candidates > 1")
    choose_reference(engine, entity, "hierarchy_chosen", "hierarchy_offers", "_parent_entity", "hierarchy_disputed")
    engine.number(
        "hierarchy_links", _LINKS, order_by=["sequence", "dated", "first_rid", "entity_id"], column="strength"
    )
    _climb(engine)
    # A path that never ends leads into a cycle, and has gone round it by now.
    engine.create(
        "hierarchy_cut",
        """
        with on_cycles as (select distinct ancestor as entity_id from hierarchy_paths where not is_whole)
        select entity_id, parent_entity_id from hierarchy_paths semi join on_cycles using (entity_id)
        where strength = weakest
        """,
    )
    if engine.count("hierarchy_cut"):
        engine.create("hierarchy_links", "select * from hierarchy_links anti join hierarchy_cut using (entity_id)")
        _climb(engine)
    engine.create("hierarchy", _HIERARCHY)
    engine.create("hierarchy_conflicts", _CONFLICTS)
    return {
        "children": engine.count("hierarchy_links"),
        "deepest": engine.scalar("select coalesce(max(depth), 0) from hierarchy"),
        "conflicting_parents": engine.count("hierarchy_disputed"),
        "cycles": engine.count("hierarchy_conflicts where kind = 'cycle'"),
        "orphaned_parents": engine.count("hierarchy_claims where _parent_entity is null"),
    }


def _climb(engine: Engine) -> None:
    """Creates `hierarchy_paths`: for each link, the path upwards, which `is_whole` if its `ancestor` is a root.

    Each round joins every path to the one that starts where it ends, so a tree of depth d takes log d rounds.
    """
    engine.create(
        "hierarchy_paths",
        """
        select entity_id, parent_entity_id, strength, parent_entity_id as ancestor, cast(1 as bigint) as depth,
            strength as weakest, false as is_whole
        from hierarchy_links
        """,
    )
    length, before, unfinished = 1, None, engine.count("hierarchy_paths")
    # Outside cycles every round finishes some path, and no cycle is longer than the number that are left.
    while unfinished and (unfinished != before or length < unfinished):
        engine.create(
            "hierarchy_paths",
            """
            select below.entity_id, below.parent_entity_id, below.strength,
                coalesce(above.ancestor, below.ancestor) as ancestor, below.depth + coalesce(above.depth, 0) as depth,
                least(below.weakest, coalesce(above.weakest, below.weakest)) as weakest,
                coalesce(above.is_whole, true) as is_whole
            from hierarchy_paths as below left join hierarchy_paths as above on above.entity_id = below.ancestor
            """,
        )
        length, before, unfinished = 2 * length, unfinished, engine.count("hierarchy_paths where not is_whole")
