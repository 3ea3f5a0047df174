"""Takes a reused key away from the claims of its former holder, which then count as those of a deleted record."""

from mdm_platform.engines.base import Engine
from mdm_platform.records import former_key_sql
from mdm_platform.tables import TableFinder

_RENAMED = f"""
select m.entity_id, m.source,
    case
        when leaving.source is not null then {former_key_sql("m.source_id", "leaving.old_holder")}
        else coalesce(back.source_id, m.source_id)
    end as source_id,
    m.since, m.anchor, m._hash
from {{members}} as m
left join id_handovers as leaving on leaving.source = m.source and leaving.source_id = m.source_id
left join id_handovers as back
    on back.source = m.source and {former_key_sql("back.source_id", "back.new_holder")} = m.source_id
"""

_BETWEEN = """
with holdings as (
    select source, source_id, holder as old_holder, 0 as new_holder from current_holders where last_load is null
    union all select source, source_id, 0, holder from target_holders where last_load is null
)
select source, source_id, max(old_holder) as old_holder, max(new_holder) as new_holder
from holdings group by source, source_id having max(old_holder) <> max(new_holder)
"""

_NO_HOLDERS = "select source, source_id, since as holder, since as last_load from previous_id_members limit 0"


def hand_over(engine: Engine, members: str) -> None:
    """Apply `id_handovers` to a table of claims."""
    if engine.count("id_handovers"):
        engine.create(members, _RENAMED.format(members=members))


def hand_over_nothing(engine: Engine) -> None:
    engine.view("id_handovers", "select source, source_id from previous_crosswalk limit 0")


def find_handovers_between(engine: Engine, current: TableFinder, target: TableFinder) -> None:
    """Make `id_handovers` for a return to an earlier snapshot."""
    for table, folder in (("current_holders", current("holders")), ("target_holders", target("holders"))):
        if folder:
            engine.read(table, folder)
        else:
            engine.view(table, _NO_HOLDERS)
    engine.create("id_handovers", _BETWEEN)
