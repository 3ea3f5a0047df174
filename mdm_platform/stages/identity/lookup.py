"""Follows an ID that was published at any time, or a record that is gone, to where it leads now."""

from collections import defaultdict
from collections.abc import Collection

from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import text
from mdm_platform.records import Record
from mdm_platform.tables import RECORD_KEYS, TableFinder, from_tuples


def successors(engine: Engine, entity_id: str) -> list[str] | None:
    """From `id_registry`: itself if live, its survivor if merged, nothing if retired, and None if never published."""
    found = engine.rows(f"select status, successor from id_registry where entity_id = {text(entity_id)}")
    if not found:
        return None
    if found[0]["status"] == "merged":
        return successors(engine, found[0]["successor"])
    return [entity_id] if found[0]["status"] == "live" else []


def last_companions(engine: Engine, tables: TableFinder, records: Collection[Record]) -> dict[Record, list[Record]]:
    """For each of these records, those of a snapshot, oldest first, that hold the ID which it holds or last held."""
    folders = {table: tables(table) for table in ("id_members", "id_registry", "crosswalk")}
    for table, folder in folders.items():
        if not folder or not records:
            return {}
        engine.read(f"_last_{table}", folder)
    engine.register("_sought", from_tuples(RECORD_KEYS, set(records)))
    rows = engine.rows("""
        select distinct s.source, s.source_id, c.source as other_source, c.source_id as other_id, c._rid
        from _sought as s
        join _last_id_members as m on m.source = s.source and m.source_id = s.source_id
        join _last_id_registry as r on r.entity_id = m.entity_id
        join _last_crosswalk as c on c.entity_id = coalesce(r.successor, r.entity_id)
        order by c._rid
    """)
    companions = defaultdict(list)
    for row in rows:
        companions[Record.of(row)].append(Record(row["other_source"], row["other_id"]))
    return dict(companions)
