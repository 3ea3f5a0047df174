"""Who belongs to the entity, and who once did, by the current snapshot."""

from dataclasses import dataclass, field
from datetime import datetime

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.records import Record
from mdm_platform.stewardship.erase.scope import is_one_of
from mdm_platform.store import Snapshot


@dataclass(frozen=True)
class Members:
    entity_id: str | None = None
    live: list[Record] = field(default_factory=list)
    deleted: list[Record] = field(default_factory=list)
    left: dict[Record, datetime] = field(default_factory=dict)
    """When each record that went to another entity did so."""


def members_with(engine: Engine, snapshot: Snapshot | None, entity: str, record: Record) -> Members:
    """The record may itself be live or deleted."""
    if snapshot is None or entity not in snapshot.entities():
        return Members()
    snapshot.read(engine, entity, "crosswalk", "id_members", "id_registry", "golden_history")
    engine.view("homes", "select entity_id, coalesce(successor, entity_id) as home from id_registry")
    found = engine.rows(f"""
        select home from id_members join homes using (entity_id) where {is_one_of([record])} order by since desc, home
    """)
    if not found:
        return Members()
    entity_id = found[0]["home"]
    engine.create("own_ids", f"select entity_id from homes where home = {text(entity_id)}")
    own = "entity_id in (select entity_id from own_ids)"
    live = _records(engine, f"crosswalk where {own}")
    deleted = _records(engine, f"id_members where {own} and _hash is null")
    periods = engine.rows(f"""
        select member, max(valid_to) as left_at
        from (select unnest(source_ids) as member, valid_to from golden_history where {own})
        group by member
    """)
    ended = {Record.parse(row["member"]): row["left_at"] for row in periods}
    return Members(entity_id, live, deleted, {r: ended[r] for r in ended.keys() - {*live, *deleted}})


def _records(engine: Engine, rows: str) -> list[Record]:
    return [Record.of(row) for row in engine.rows(f"select distinct source, source_id from {rows} order by all")]
