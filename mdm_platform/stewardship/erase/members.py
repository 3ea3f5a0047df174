"""Who belongs to the entity, and who once did, by the latest snapshot that has its type."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.erase.scope import is_one_of
from mdm_platform.store import Snapshot, Store

_HOMES = "select entity_id, coalesce(successor, entity_id) as home from id_registry"


@dataclass(frozen=True)
class Members:
    entity_id: str | None = None
    live: list[Record] = field(default_factory=list)
    deleted: list[Record] = field(default_factory=list)
    """Also the keys that their source merged into a live one."""
    left: dict[Record, datetime] = field(default_factory=dict)
    """When each record that went to another entity did so."""
    ids: list[str] = field(default_factory=list)
    """Its ID, and those that lead to it."""
    reused: list[Record] = field(default_factory=list)
    """Those of all these whose key has had more than one holder."""


def latest_with(store: Store, entity: str) -> Snapshot | None:
    return next((snapshot for snapshot in reversed(store.snapshots.all()) if entity in snapshot.entities()), None)


def members_with(engine: Engine, snapshot: Snapshot | None, entity: str, record: Record) -> Members:
    """The record may itself be live or deleted."""
    if snapshot is None:
        return Members()
    snapshot.read(engine, entity, "crosswalk", "id_members", "id_registry", "golden_history")
    engine.view("homes", _HOMES)
    if has_merges := snapshot.has(entity, "merged_keys"):
        snapshot.read(engine, entity, "merged_keys")
        winners = f"(select source, survivor_id as source_id from merged_keys where {is_one_of([record])})"
        record = next(iter(_records(engine, winners)), record)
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
    if has_merges:
        deleted += _records(engine, f"merged_keys where {is_one_of([*live, *deleted], key='survivor_id')}")
    periods = engine.rows(f"""
        select member, max(valid_to) as left_at
        from (select unnest(source_ids) as member, valid_to from golden_history where {own})
        group by member
    """)
    ended = {Record.parse(row["member"]): row["left_at"] for row in periods}
    left = {member: ended[member] for member in ended.keys() - {*live, *deleted}}
    reused = []
    if snapshot.has(entity, "holders"):
        snapshot.read(engine, entity, "holders")
        reused = _records(engine, f"holders where {is_one_of([*live, *deleted, *left])}")
    return Members(entity_id, live, deleted, left, engine.arrow("from own_ids")["entity_id"].to_pylist(), reused)


def emptied_ids(engine: Engine, snapshot: Snapshot, entity: str, records: Collection[Record]) -> list[str]:
    """The live and retired IDs that these records alone have a claim to."""
    snapshot.read(engine, entity, "id_members", "id_registry")
    found = engine.arrow(f"""
        with claims as (select home, {is_one_of(records)} as goes from id_members join ({_HOMES}) using (entity_id))
        select home from claims where home in (select home from claims where goes)
        group by home having bool_and(goes) order by home
    """)
    return list(found["home"].to_pylist())


def record_of_id(project: Project, store: Store, entity_id: str) -> Record:
    """A record, live or deleted, of the entity that an ID leads to."""
    current = store.snapshots.get()
    with store.reader(project.settings.limits) as engine:
        for entity in current.entities():
            current.read(engine, entity, "id_members", "id_registry")
            home = f"(select home from ({_HOMES}) where entity_id = {text(entity_id)})"
            for record in _records(engine, f"id_members where entity_id = {home}"):
                return record
    raise InputError(f"No record has the ID '{entity_id}'. It may have been erased already. A record is SOURCE:ID.")


def _records(engine: Engine, rows: str) -> list[Record]:
    return [Record.of(row) for row in engine.rows(f"select distinct source, source_id from {rows} order by all")]
