"""Finds everything that keeps two records in different entities. The sentences hold keys, and never values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.keys import exclusives_of
from mdm_platform.records import Record
from mdm_platform.stages.linkage.recipes import comparable
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.stewardship.explain.surroundings import Side

#: Two entities fit equally if their mean weights lie this close.
_EVEN_BITS = 2

Cause = Literal["decision", "rule", "no rule", "never compared", "scored too low", "fits two entities", "outweighed"]


@dataclass(frozen=True)
class Reason:
    cause: Cause
    sentence: str


def bans(engine: Engine, basis: Basis, rulings: Rulings, left: Side, right: Side) -> Iterator[Reason]:
    """The decisions and rules that forbid joining the two entities, whatever the score."""
    if entry := rulings.keeping_apart(left.members.values(), right.members.values()):
        subjects = " and ".join(map(str, entry.decision.subjects))
        yield Reason("decision", f"A steward forbade it: {entry.origin} ({entry.decision.kind} {subjects}).")
    for name in basis.entity.unique_sources:
        held = [next((r for r in side.members.values() if r.source == name), None) for side in (left, right)]
        if all(held):
            yield Reason("rule", f"A rule forbade it: {name} is unique, so {held[0]} and {held[1]} cannot be joined.")
    if "_parent" in left.values:
        for row in engine.rows("""
            select c.source, c.source_id, p.source_id as parent_id from standardized as c
            join standardized as p on p.source = c.source and p.source_id = c._parent and p._entity_id <> c._entity_id
            order by c._rid limit 1"""):
            child, parent = Record.of(row), Record(row["source"], row["parent_id"])
            yield Reason("rule", f"A rule forbade it: {parent} is the parent of {child}, and never merges with it.")
    for exclusive in exclusives_of(basis):
        entities, values = engine.rows(f"""
            select count(distinct entity_id) as entities, count(distinct key) as held
            from ({exclusive.held}) join members using (_rid)""")[0].values()  # fmt: skip
        if entities > 1 and values > 1:
            yield Reason(
                "rule", f"A rule forbade it: the two entities have {exclusive.reason}, which may never differ."
            )


def unlinked(engine: Engine, basis: Basis, left: Side, right: Side) -> Iterator[Reason]:
    """The `always_link` rules that look as if they should have applied."""
    for rule in basis.entity.matching.always_link:
        value = " || '|' || ".join(comparable(basis.entity, field) for field in rule.fields)
        both = f"select {value} as value from standardized where _rid in ({left.rid}, {right.rid})"
        if engine.scalar(f"select count(value) = 2 and min(value) = max(value) from ({both})"):
            late = f", or they were changed over {rule.within_days} days apart" if rule.within_days else ""
            fields = " + ".join(rule.fields)
            yield Reason("no rule", f"They have the same {fields}, but that value is generic or invalid{late}.")


def shortfall(engine: Engine, left: Side, right: Side, weight: float | None, threshold: float) -> Reason:
    """Why the model did not join them, where nothing forbade it. `weight` is None if they were not compared."""
    if weight is None:
        return Reason("never compared", "They were never compared: they share no blocking key that is rare enough.")
    if weight < threshold:
        return Reason("scored too low", f"They scored too low: {weight:+.1f} bits, and merging needs {threshold:+.1f}.")
    fits = [{row["entity_id"]: row for row in _fits(engine, side)} for side in (left, right)]
    between = fits[0][right.entity_id]
    for side, other, own in ((left, right, fits[0]), (right, left, fits[1])):
        for rival in own.values():
            even = rival["best"] >= threshold and abs(rival["mean"] - between["mean"]) <= _EVEN_BITS
            if even and rival["entity_id"] != other.entity_id and between["mean"] >= threshold - _EVEN_BITS:
                return Reason(
                    "fits two entities",
                    f"{side.record} fits two entities equally, that of {other.record} and that of {rival['example']}, "
                    "so it joins neither and waits for review.",
                )
    return Reason(
        "outweighed",
        f"The pair alone scores enough, but their entities as a whole do not: the {between['pairs']:,} pairs compared "
        f"between them weigh {between['mean']:+.1f} bits on average, and {between['worst']:+.1f} at worst.",
    )


def _fits(engine: Engine, side: Side) -> list[dict[str, Any]]:
    """How well each other entity fits this one."""
    return engine.rows(f"""
        with ends as (
            select left_rid as own, right_rid as other, weight from near
            union all select right_rid, left_rid, weight from near)
        select c.entity_id, count(*) as pairs, avg(weight) as mean, min(weight) as worst, max(weight) as best,
            min(c.source || ':' || c.source_id) as example
        from ends join members as m on m._rid = ends.own join crosswalk as c on c._rid = ends.other
        where m.entity_id = {text(side.entity_id)} and c.entity_id <> m.entity_id
        group by c.entity_id order by mean desc, example""")
