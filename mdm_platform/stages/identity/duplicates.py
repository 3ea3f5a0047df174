"""What each source should merge, and what it has merged."""

from mdm_platform.engines.base import Engine

SOURCE_MERGES = ("duplicates", "merged_keys")

# Of an entity's records in one source, a steward's primary record survives, or else the oldest.
_DUPLICATES = """
with crowded as (select entity_id, source from crosswalk group by entity_id, source having count(*) > 1),
preferred as (select source, source_id, max(sequence) as sequence from primaries group by source, source_id),
ranked as (
    select c.source, c.source_id, c.entity_id,
        first_value(c.source_id) over (
            partition by c.entity_id, c.source order by p.sequence is null, coalesce(p.sequence, 0) desc, c._rid
        ) as survivor_id
    from crosswalk as c
    join crowded as d on d.entity_id = c.entity_id and d.source = c.source
    left join preferred as p on p.source = c.source and p.source_id = c.source_id
)
select source, source_id, survivor_id, entity_id from ranked where source_id <> survivor_id
"""

_MERGED_KEYS = """
select m.source, m.source_id, m.survivor_id, c.entity_id
from merged_away as m join crosswalk as c on c.source = m.source and c.source_id = m.survivor_id
"""


def list_duplicates(engine: Engine) -> dict[str, int]:
    """From `crosswalk`, `primaries` and `merged_away`, make the tables in `SOURCE_MERGES`."""
    engine.create("duplicates", _DUPLICATES)
    engine.create("merged_keys", _MERGED_KEYS)
    return {"duplicates": engine.count("duplicates")}
