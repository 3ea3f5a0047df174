"""Ranks compared pairs by what an answer would be worth, and picks a varied few."""

from typing import NamedTuple

from mdm_platform.engines import Engine
from mdm_platform.stewardship.decisions.kinds import Record
from mdm_platform.stewardship.decisions.rulings import Rulings


class Question(NamedTuple):
    left: Record
    right: Record
    probability: float


def choose(engine: Engine, merge_weight: float, rulings: Rulings, count: int) -> list[Question]:
    """From `scored` and `crosswalk`."""
    rows = engine.rows(f"""
        select l.source as left_source, l.source_id as left_id, r.source as right_source, r.source_id as right_id,
            probability
        from scored join crosswalk as l on l._rid = left_rid join crosswalk as r on r._rid = right_rid
        order by abs(weight - {merge_weight}), left_rid, right_rid limit {count + 3 * len(rulings.pairs)}""")
    questions = [
        Question(Record(r["left_source"], r["left_id"]), Record(r["right_source"], r["right_id"]), r["probability"])
        for r in rows
    ]
    return [question for question in questions if rulings.verdict(question.left, question.right) is None][:count]
