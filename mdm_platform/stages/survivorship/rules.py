"""Turns rules into scores: numbers, never null, of which the lowest wins. Later scores break ties."""

import math
from dataclasses import dataclass

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FieldType
from mdm_platform.config.ordering import ordering_sql
from mdm_platform.config.survivorship import CustomOrder, DecayingTrust, Rule, SourcePriority
from mdm_platform.engines.sql import text
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.stages.survivorship.contests import Contest

_UPDATED = "epoch_us(_updated_at)"
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class Score:
    rule: str
    """What lineage reports when this score decides."""
    sql: str


def scores(contest: Contest, entity: EntityType) -> list[Score]:
    """A total order of an entity's records. It reads `_votes`, the sum of the counts of `ballots`."""
    return [
        Score("primary", "-_primary"),
        *(_score(rule, contest, entity) for rule in contest.chain),
        *([Score("mixed_case", _single_case(contest))] if contest.is_name else []),
        Score("oldest_record", "_rid"),
    ]


def ballots(contest: Contest) -> list[str]:
    """What `most_frequent` counts. A name is counted by its parts, however its source divides it into fields."""
    if contest.is_name:
        return [_given_name(contest), _family_name(contest)]
    return [comparable(contest.cells)]


def comparable(cells: tuple[Cell, ...]) -> str:
    if len(cells) == 1:
        return cells[0].comparable
    joined = " || '|' || ".join(f"coalesce({cell.comparable}, '')" for cell in cells)
    return f"case when {any_present(cells)} then {joined} end"


def any_present(cells: tuple[Cell, ...]) -> str:
    return f"({' or '.join(cell.present for cell in cells)})"


def _score(rule: Rule, contest: Contest, entity: EntityType) -> Score:
    match rule:
        case SourcePriority(source_priority=sources):
            places = " ".join(f"when {text(source)} then {place}" for place, source in enumerate(sources))
            return Score("source_priority", f"case source {places} else {len(sources)} end")
        case DecayingTrust():
            return Score("trust", _distrust(rule))
        case CustomOrder(order_by=order_by):
            return Score("order_by", _place(ordering_sql(order_by, entity.fields)))
        case "min" | "max":
            direction = "asc" if rule == "min" else "desc"
            terms = [f"{term} {direction} nulls last" for cell in contest.cells for term in cell.magnitudes]
            return Score(rule, _place(", ".join(terms)))
    length = " + ".join(f"coalesce(length(trim({cell.value})), 0)" for cell in contest.cells)
    named = {
        "valid": _faults(contest),
        "most_recent": f"-{_UPDATED}",
        "oldest": _UPDATED,
        "most_frequent": "-_votes",
        "most_complete": f"-({_completeness(contest)})",
        "longest": f"-({length})",
        "shortest": length,
    }
    return Score(rule, named[rule])


def _distrust(rule: DecayingTrust) -> str:
    """Minus the logarithm of trust * 0.5 ** (age / half-life), less a term that all records share.

    That term holds the present time, so the order is the same on whatever day it is computed.
    """
    freshness = f"cast({_UPDATED} as double) / {rule.half_life_days * _MICROSECONDS_A_DAY:.17e}"
    trust = " ".join(
        f"when {text(source)} then cast({math.log2(weight):.17e} as double)" for source, weight in rule.trust.items()
    )
    return f"coalesce(-round(case source {trust} end + {freshness}, 9), cast('infinity' as double))"


def _place(ordering: str) -> str:
    return f"rank() over (partition by _entity order by {ordering})"


def _faults(contest: Contest) -> str:
    """The number of invalid cells. An address without a street is worse than any that has one."""
    faults = [f"cast({cell.invalid} as integer)" for cell in contest.cells]
    if streets := _of_type(contest, "address", "street"):
        faults.append(f"case when {any_present(streets)} then 0 else {len(contest.cells) + 1} end")
    return " + ".join(faults)


def _completeness(contest: Contest) -> str:
    if contest.is_name:
        # An initial counts for half a name.
        return " + ".join(f"least(length(coalesce({part}, '')), 2)" for part in ballots(contest))
    return " + ".join(f"cast({cell.present} as integer)" for cell in contest.cells)


def _single_case(contest: Contest) -> str:
    spelling = f"concat_ws(' ', {', '.join(cell.value for cell in contest.cells)})"
    return f"case when regexp_matches({spelling}, '[A-Z][a-z]') then 0 else 1 end"


def _given_name(contest: Contest) -> str:
    return _first([cell.part("given") for cell in _of_type(contest, "given_name", "person_name")])


def _family_name(contest: Contest) -> str:
    parts = [cell.part("clean") for cell in _of_type(contest, "family_name")]
    return _first(parts + [cell.part("family") for cell in _of_type(contest, "person_name")])


def _first(parts: list[str]) -> str:
    return f"coalesce({', '.join([*parts, 'cast(null as varchar)'])})"


def _of_type(contest: Contest, *types: FieldType) -> tuple[Cell, ...]:
    return tuple(cell for cell in contest.cells if cell.field.type in types)
