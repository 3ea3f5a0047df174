"""Marks each record with the decisions that lie on it, so that the next run can tell whose have changed."""

from mdm_platform.engines import Engine

_MARKS = """
with pairs as (
    select l._rid as left_rid, r._rid as right_rid, d.decision from decided_pairs as d
    join decided_records as l on l.source = d.left_source and l.source_id = d.left_id
    join decided_records as r on r.source = d.right_source and r.source_id = d.right_id
),
own as (
    select source, source_id, hash('primary', sequence) as mark from primaries
    union all select source, source_id, hash('moved') from moved
    union all select source, source_id, hash(field, value, replaced, until_changed, sequence) from overrides
)
select _rid, mark from own join decided_records using (source, source_id)
union all select left_rid, hash(right_rid, decision) from pairs
union all select right_rid, hash(left_rid, decision) from pairs
"""

_NAMED = """
select left_source as source, left_id as source_id from decided_pairs
union all select right_source, right_id from decided_pairs
union all select source, source_id from primaries
union all select source, source_id from moved
union all select source, source_id from overrides
"""


def mark_records(engine: Engine) -> None:
    """Create `decision_marks` (_rid, mark), from `records` and the tables of the decisions in force."""
    engine.create("decided_records", _NAMED)
    engine.create(
        "decided_records",
        "select _rid, source, source_id from records semi join decided_records using (source, source_id)",
    )
    engine.create("decision_marks", _MARKS)
    engine.drop("decided_records")
