"""Finds the firmest chain of links between two records of one entity."""

import heapq
import math
from collections import defaultdict
from dataclasses import dataclass

from mdm_platform.engines import Engine
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Rulings, pair_of
from mdm_platform.stewardship.explain.surroundings import Side


@dataclass(frozen=True)
class Step:
    start: Record
    end: Record
    reason: str
    """`model`, a rule such as `same email`, or a decision such as `decision 7`."""
    probability: float | None


def path_between(engine: Engine, rulings: Rulings, left: Side, right: Side) -> list[Step]:
    """Weak pairs count too, since sparse records can add up to a match though no two of them make one."""
    rows = engine.rows("""
        select * from (
            select left_rid, right_rid, reason, probability from links where reason <> 'model'
            union all select left_rid, right_rid, 'model', probability from near)
        where left_rid in (select _rid from members) and right_rid in (select _rid from members)
        order by left_rid, right_rid, reason""")
    steps: dict[Record, list[Step]] = defaultdict(list)
    for row in rows:
        one, other = left.members[row["left_rid"]], left.members[row["right_rid"]]
        ruling = rulings.pairs.get(pair_of(one, other)) if row["reason"] == "steward" else None
        reason = ruling.entry.origin if ruling else row["reason"]
        steps[one].append(Step(one, other, reason, row["probability"]))
        steps[other].append(Step(other, one, reason, row["probability"]))
    return _cheapest(steps, left.record, right.record)


def _cheapest(steps: dict[Record, list[Step]], start: Record, end: Record) -> list[Step]:
    costs, arrivals, waiting = {start: 0.0}, {}, [(0.0, start)]
    while waiting and (nearest := heapq.heappop(waiting))[1] != end:
        for step in steps[nearest[1]]:
            if (cost := nearest[0] + _cost(step)) < costs.get(step.end, math.inf):
                costs[step.end], arrivals[step.end] = cost, step
                heapq.heappush(waiting, (cost, step.end))
    path = []
    while end in arrivals:
        path.append(arrivals[end])
        end = path[-1].start
    return path[::-1]


def _cost(step: Step) -> float:
    """A rule or a decision is preferred to any score, and one even chance costs as much as two sure steps."""
    return 0.9 if step.probability is None else 1 - math.log2(max(step.probability, 1e-18))
