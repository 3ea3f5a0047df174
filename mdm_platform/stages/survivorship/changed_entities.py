"""Survivorship for a run that follows a change."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.increments import Increment, of_entities
from mdm_platform.stages.survivorship.golden import count_unformatted, survive
from mdm_platform.standardizers.conventions import Conventions

#: The IDs of the entities whose golden record may be new, changed or gone.
OUTDATED = "outdated_entities"
#: Those IDs, with their rows as they were and as they are.
REMADE = (OUTDATED, "former_golden", "former_golden_clean", "remade_golden", "remade_golden_clean", "remade_crosswalk")


def survive_changes(
    increment: Increment, entity: EntityType, related: Sequence[str], conventions: Conventions
) -> dict[str, Any]:
    """Store what `survive` makes, with `related` and `opt_outs`, for the entities whose inputs differ in any way."""
    engine = increment.engine
    referring, opting = increment.replace("related", ["_rid"]), increment.replace("opt_outs", ["entity_id"])
    records = " union ".join(f"select _rid from {table}" for table in ("changed_rids", "redecided", referring))
    engine.create(OUTDATED, f"""
        select entity_id from crosswalk where _rid in ({records})
        union select old_entity_id from changes where old_entity_id is not null
        union select new_entity_id from changes where new_entity_id is not null
        union select entity_id from {opting}""")  # fmt: skip
    increment.narrow("crosswalk", of_entities(OUTDATED))
    increment.narrow_to_records("standardized", "crosswalk")
    made = survive(engine, entity, related=related, conventions=conventions, opt_outs="opt_outs")
    engine.view("remade_crosswalk", "select * from crosswalk")
    for table in ("golden", "golden_clean"):
        engine.create(f"remade_{table}", f"select * from {table}")
        engine.view(table, f"select * from remade_{table}")
        increment.cut(table, of_entities(OUTDATED))
        increment.replace(table, ["entity_id"])
    increment.amend("lineage", "select * from lineage", OUTDATED)
    before = increment.summary
    unformatted = Counter(before["unformatted"]) + Counter(made["unformatted"])
    unformatted -= Counter(count_unformatted(engine, entity, related, "former_"))
    overridden = f"select count(*) from {increment.whole('lineage')} where rule = 'override'"
    return {
        "entities": before["entities"] + made["entities"] - engine.count("former_golden"),
        "overridden_cells": engine.scalar(overridden) if engine.count("overrides") else 0,
        "unformatted": dict(unformatted),
        "outdated": engine.count(OUTDATED),
    }
