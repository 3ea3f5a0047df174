"""Turns rules into scores: numbers, never null, of which the lowest wins. Later scores break ties."""

import math
from dataclasses import dataclass

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FieldType
from mdm_platform.config.ordering import ordering_sql
from mdm_platform.config.survivorship import CustomOrder, DecayingTrust, Rule, SourcePriority
from mdm_platform.engines.sql import text
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.stages.survivorship.field_groups import FieldGroup

#: Null for a record of unknown age.
_DATED = "epoch_us(_dated_at)"
#: Not SQL, but a marker. Ranking puts in its place minus the number of records with the same `ballots`.
VOTES = "votes"
_LAST = "9223372036854775807"
_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class Score:
    rule: str
    """What lineage reports when this score decides."""
    sql: str


def scores(group: FieldGroup, entity: EntityType) -> list[Score]:
    """A total order of an entity's records."""
    return [
        *(Score("opt_out", _consent(cell)) for cell in _of_type(group, "opt_out")),
        Score("primary", "-_primary"),
        *(_score(rule, group, entity) for rule in group.chain),
        *([Score("mixed_case", _single_case(group))] if group.is_name else []),
        Score("oldest_record", "_rid"),
    ]


def ballots(group: FieldGroup) -> list[str]:
    """What `most_frequent` counts. A name is counted by its parts, however its source divides it into fields."""
    if group.is_name:
        return [_given_name(group), _family_name(group)]
    return [comparable(group.cells)]


def comparable(cells: tuple[Cell, ...]) -> str:
    if len(cells) == 1:
        return cells[0].comparable
    joined = " || '|' || ".join(f"coalesce({cell.comparable}, '')" for cell in cells)
    return f"case when {any_present(cells)} then {joined} end"


def any_present(cells: tuple[Cell, ...]) -> str:
    return f"({' or '.join(cell.present for cell in cells)})"


def _score(rule: Rule, group: FieldGroup, entity: EntityType) -> Score:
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
            terms = [f"{term} {direction} nulls last" for cell in group.cells for term in cell.magnitudes]
            return Score(rule, _place(", ".join(terms)))
    length = " + ".join(f"coalesce(length(trim({cell.value})), 0)" for cell in group.cells)
    named = {
        "valid": _faults(group),
        "most_recent": f"coalesce(-{_DATED}, {_LAST})",
        "oldest": f"coalesce({_DATED}, epoch_us(_updated_at), {_LAST})",
        "most_frequent": VOTES,
        "most_complete": f"-({_completeness(group)})",
        "longest": f"-({length})",
        "shortest": length,
    }
    return Score(rule, named[rule])


def _consent(cell: Cell) -> str:
    """An unreadable value may be an opt-out, so it too comes before a false."""
    return f"case {cell.part('clean')} when 'true' then 0 when 'false' then 2 else 1 end"


def _distrust(rule: DecayingTrust) -> str:
    """Minus the logarithm of trust * 0.5 ** (age / half-life), less a term that all records share.

    That term holds the present time, so the order is the same on whatever day it is computed.
    A record of unknown age counts as no fresher than its oldest rival.
    """
    dated = f"coalesce({_DATED}, min({_DATED}) over (partition by _entity), 0)"
    freshness = f"cast({dated} as double) / {rule.half_life_days * _MICROSECONDS_A_DAY:.17e}"
    trust = " ".join(
        f"when {text(source)} then cast({math.log2(weight):.17e} as double)" for source, weight in rule.trust.items()
    )
    return f"coalesce(-round(case source {trust} end + {freshness}, 9), cast('infinity' as double))"


def _place(ordering: str) -> str:
    return f"rank() over (partition by _entity order by {ordering})"


def _faults(group: FieldGroup) -> str:
    """The number of invalid cells. An address without a street is worse than any that has one."""
    faults = [f"cast({cell.invalid} as integer)" for cell in group.cells]
    if streets := _of_type(group, "address", "street"):
        faults.append(f"case when {any_present(streets)} then 0 else {len(group.cells) + 1} end")
    return " + ".join(faults)


def _completeness(group: FieldGroup) -> str:
    if group.is_name:
        # An initial counts for half a name.
        return " + ".join(f"least(length(coalesce({part}, '')), 2)" for part in ballots(group))
    return " + ".join(f"cast({cell.present} as integer)" for cell in group.cells)


def _single_case(group: FieldGroup) -> str:
    spelling = f"concat_ws(' ', {', '.join(cell.value for cell in group.cells)})"
    return f"case when regexp_matches({spelling}, '[A-Z][a-z]') then 0 else 1 end"


def _given_name(group: FieldGroup) -> str:
    return _first([cell.part("given") for cell in _of_type(group, "given_name", "person_name")])


def _family_name(group: FieldGroup) -> str:
    parts = [cell.part("clean") for cell in _of_type(group, "family_name")]
    return _first(parts + [cell.part("family") for cell in _of_type(group, "person_name")])


def _first(parts: list[str]) -> str:
    return f"coalesce({', '.join([*parts, 'cast(null as varchar)'])})"


def _of_type(group: FieldGroup, *types: FieldType) -> tuple[Cell, ...]:
    return tuple(cell for cell in group.cells if cell.field.type in types)
