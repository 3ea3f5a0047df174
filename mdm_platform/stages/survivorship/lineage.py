"""Queries for `lineage`. They keep an entity's rows side by side, so the stored table is a quarter of the size."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mdm_platform.engines.sql import name, text
from mdm_platform.stages.survivorship.replacements import APPLIED, REMEMBERED

#: The columns that one query turns into rows. Its work grows with their square.
_SLOTS = 12


class Supplier(NamedTuple):
    """SQL for where a golden cell came from."""

    source: str
    source_id: str
    rule: str


def lineage_of_rows(table: str, column: str, *, rule: str, where: str) -> str:
    """For one golden column, from a table of the records that supplied it."""
    return f"""
        select entity_id, {text(column)} as field, source, source_id, {text(rule)} as rule
        from {table} where {where}
    """


def lineage_of_cells(table: str, suppliers: Mapping[str, Supplier]) -> list[str]:
    """For golden columns in a table that has one row for each entity."""
    cells = list(suppliers.items())
    return [_unpivot(table, dict(cells[start : start + _SLOTS])) for start in range(0, len(cells), _SLOTS)]


def _unpivot(table: str, suppliers: Mapping[str, Supplier]) -> str:
    slots = list(range(len(suppliers)))
    parts = {sql: f"part_{n}" for n, sql in enumerate(dict.fromkeys(sql for s in suppliers.values() for sql in s))}
    held = [f"{sql} as {alias}" for sql, alias in parts.items()]
    held += [f"{name(column)} is not null as filled_{slot}" for slot, column in enumerate(suppliers)]
    source, source_id, rule = (_by_slot(map(parts.__getitem__, sqls)) for sqls in zip(*suppliers.values(), strict=True))
    return f"""
        select entity_id, {_by_slot(map(text, suppliers))} as field,
            {source} as source, {source_id} as source_id, {rule} as rule
        from (select entity_id, {", ".join(held)}, unnest({slots}) as slot from {table}) cells
        where {_by_slot(f"filled_{slot}" for slot in slots)}
    """


def whole_lineage(queries: Iterable[str], *, has_opt_outs: bool) -> str:
    """Puts remembered opt-outs, and then overrides, in the place of what they replaced."""
    supplied = " union all ".join(queries)
    if has_opt_outs:
        supplied = f"""{_unless_replaced(supplied, REMEMBERED)}
            union all select entity_id, field, source, source_id, 'opt_out' from {REMEMBERED}"""
    return f"""
        select kept.*, cast(null as varchar) as replaced from ({_unless_replaced(supplied, APPLIED)}) kept
        union all
        select entity_id, field, cast(null as varchar), cast(null as varchar), 'override', replaced from {APPLIED}
    """


def _unless_replaced(supplied: str, replacements: str) -> str:
    return f"""
        select entity_id, field, source, source_id, rule from ({supplied}) supplied
        where not exists (
            select 1 from {replacements} replaced
            where replaced.entity_id = supplied.entity_id and replaced.field = supplied.field
        )
    """


def _by_slot(values: Iterable[str]) -> str:
    first, *others = values
    if set(others) <= {first}:
        return first
    return f"case slot {' '.join(f'when {slot} then {value}' for slot, value in enumerate([first, *others]))} end"
