"""Survivorship for a run that follows a change."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import names
from mdm_platform.stages.increments import Increment, of_entities, within
from mdm_platform.stages.survivorship.golden import count_unformatted, survive
from mdm_platform.standardizers.conventions import Conventions

#: The IDs of the entities whose golden record may be new, changed or gone.
OUTDATED = "outdated_entities"
#: Those IDs, with their rows as they were and as they are.
REMADE = (
    OUTDATED,
    "outdated_history",
    "former_golden",
    "former_golden_clean",
    "remade_golden",
    "remade_golden_clean",
    "remade_crosswalk",
)


def survive_changes(
    increment: Increment, entity: EntityType, related: Sequence[str], conventions: Conventions
) -> dict[str, Any]:
    """Store what `survive` makes, with `related`, for the entities whose inputs differ in any way."""
    engine = increment.engine
    referring = increment.replace("related", ["_rid"])
    # Each snapshot gets a file of its own, so that damage to one cannot lose an opt-out.
    opting = increment.compare("opt_outs", ["entity_id"])
    referrers = within(referring) if engine.count(referring) else "false"
    engine.create(OUTDATED, f"""
        select entity_id from disturbed_crosswalk where {within("changed_rids")} or {within("redecided")}
        union select entity_id from crosswalk where {referrers}
        union select old_entity_id from changes where old_entity_id is not null
        union select new_entity_id from changes where new_entity_id is not null
        union select entity_id from {opting}""")  # fmt: skip
    beyond = engine.scalar(f"""
        select count(*) from {OUTDATED} anti join disturbed_crosswalk using (entity_id)
        anti join ended_ids using (entity_id)""")  # fmt: skip
    crosswalk = increment.whole("crosswalk") if beyond else "disturbed_crosswalk"
    engine.create("crosswalk", f"select * from {crosswalk} where {of_entities(OUTDATED)}")
    increment.narrow_to_records("standardized", "crosswalk")
    made = survive(engine, entity, related=related, conventions=conventions, opt_outs="opt_outs")
    # The open versions are the parent's golden records, so one scan gives both.
    history, columns = increment.cut("golden_history", of_entities(OUTDATED)), names(engine.schema("golden").names)
    engine.view("outdated_history", f"select * from {history}")
    increment.recall("golden", f"select {columns} from {history} where valid_to is null")
    increment.cut("golden_clean", of_entities(OUTDATED))
    engine.view("remade_crosswalk", "select * from crosswalk")
    for table in ("golden", "golden_clean"):
        engine.create(f"remade_{table}", f"select * from {table}")
        engine.view(table, f"select * from remade_{table}")
        increment.replace(table, ["entity_id"])
    increment.amend("lineage", "select * from lineage", OUTDATED)
    before = increment.summary
    unformatted = Counter(before["unformatted"]) + Counter(made["unformatted"])
    unformatted -= Counter(count_unformatted(engine, entity, related, "former_"))
    overridden = f"select count(*) from {increment.whole('lineage')} where rule = 'override'"
    return {
        "entities": before["entities"] + increment.growth("golden"),
        "overridden_cells": engine.scalar(overridden) if engine.count("overrides") else 0,
        "unformatted": dict(unformatted),
        "outdated": engine.count(OUTDATED),
    }
