"""Finds the entities whose golden records must be made again. The rows of the others are carried over."""

from collections.abc import Sequence

from mdm_platform.config.entities import EntityType
from mdm_platform.digests import digest_of, rules_digest
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.tables import TableFinder

#: The IDs of the entities that are new, changed or gone since the last snapshot.
OUTDATED = "outdated_entities"

#: The tables of `survive` that a snapshot keeps.
STORED = ("golden", "golden_clean", "lineage", "golden_signatures")


def sign_entities(
    engine: Engine, entity: EntityType, related: Sequence[str], basis: object, opt_outs: str | None
) -> None:
    """Create `golden_signatures`: for each entity, a hash of everything that its golden record is made from.

    An entity with an override, or an opt-out that no live record holds, has none, and so is always made again.
    """
    rules = rules_digest("mdm_platform.stages.survivorship")
    stamp = digest_of([entity.model_dump(mode="json"), list(related), basis, rules], 12)
    # The order of `_rid` follows from the first three, so it counts although the numbers themselves shift.
    member = ["r._created_at", "r.source", "r.source_id", "r._updated_at", "r._hash", "chosen.sequence"]
    member += ["r._dated_at"] if "_dated_at" in engine.schema("standardized").names else []
    member += [f"related.{name(column)}" for column in related]
    # A hash of several values ends in an exclusive or, so without the outer one two members could swap a value unseen.
    signature = f"bit_xor(hash(hash('{stamp}', {', '.join(member)})))"
    remembering = f"select distinct entity_id from {opt_outs} where not is_held"
    unsigned = "count(overridden.source)" + (" + count(remembering.entity_id)" if opt_outs else "")
    engine.create(
        "golden_signatures",
        f"""
        select crosswalk.entity_id, case when {unsigned} = 0 then {signature} end as signature
        from standardized r
        join crosswalk on crosswalk._rid = r._rid
        left join (select distinct source, source_id, sequence from primaries) chosen
            on chosen.source = r.source and chosen.source_id = r.source_id
        left join overrides overridden on overridden.source = r.source and overridden.source_id = r.source_id
        {"left join related on related._rid = r._rid" if related else ""}
        {f"left join ({remembering}) remembering on remembering.entity_id = crosswalk.entity_id" if opt_outs else ""}
        group by crosswalk.entity_id
        """,
    )


def find_outdated(engine: Engine, previous: TableFinder) -> int:
    """Create OUTDATED, and return the number of entities that can be carried over."""
    for table in STORED:
        if (folder := previous(table)) is None:
            return 0
        engine.read(f"earlier_{table}", folder)
    engine.create(
        OUTDATED,
        """
        select coalesce(latest.entity_id, earlier.entity_id) as entity_id, latest.entity_id is not null as is_live
        from golden_signatures latest
        full outer join earlier_golden_signatures earlier on earlier.entity_id = latest.entity_id
        where coalesce(latest.signature <> earlier.signature, true)
        """,
    )
    return engine.count("golden_signatures") - int(engine.scalar(f"select count(*) from {OUTDATED} where is_live"))


def carried(table: str) -> str:
    """SQL for the rows of the last snapshot's table that still hold."""
    return f"select * from earlier_{table} anti join {OUTDATED} using (entity_id)"
