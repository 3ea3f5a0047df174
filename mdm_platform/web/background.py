"""What pages show beyond the live index, read straight from a snapshot's Parquet."""

from collections.abc import Collection
from typing import Any

from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.sql import name
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.store import Snapshot

_TABLES = ("standardized", "crosswalk", "golden", "golden_history", "id_events", "links", "changes", "pending")


class Background:
    """One entity type's tables. Safe to share between threads, and every answer is bounded."""

    def __init__(self, snapshot: Snapshot, entity_name: str) -> None:
        self._snapshot = snapshot
        self._engine = DuckDBEngine()
        snapshot.read(self._engine, entity_name, *_TABLES)

    def links_among(self, rids: Collection[int]) -> list[Row]:
        among = _integers(rids)
        return self._rows(f"select * from links where left_rid in {among} and right_rid in {among} order by all")

    def cleaned(self, rid: int, fields: Collection[str]) -> Row:
        """A record's comparable values, by field."""
        columns = "".join(f", {name(f'{field}__clean')} as {name(field)}" for field in fields)
        return self._rows(f"select _rid{columns} from standardized where _rid = ?", rid)[0]

    def versions(self, entity_id: str, limit: int) -> list[Row]:
        query = "select * from golden_history where entity_id = ? order by valid_from desc limit ?"
        return self._rows(query, entity_id, limit)

    def events(self, entity_id: str, limit: int) -> list[Row]:
        query = "select * from id_events where entity_id = $1 or other_entity_id = $1 order by all desc limit $2"
        return self._rows(query, entity_id, limit)

    def latest_events(self, limit: int) -> list[Row]:
        """What this snapshot did to IDs that existed before."""
        query = "select * from id_events where snapshot = ? and event <> 'created' order by all limit ?"
        return self._rows(query, self._snapshot.number, limit)

    def event_counts(self) -> dict[str, int]:
        query = "select event, count(*) as times from id_events where snapshot = ? group by event"
        return {row["event"]: row["times"] for row in self._rows(query, self._snapshot.number)}

    def change_counts(self) -> Row:
        query = """
            select count(*) filter (where old_entity_id is null) as added,
                count(*) filter (where new_entity_id is null) as deleted,
                count(*) filter (where old_entity_id <> new_entity_id) as moved,
                (select count(*) from golden_history where valid_from = ?) as new_versions
            from changes
        """
        return self._rows(query, self._snapshot.created_at)[0]

    def referring(self, column: str, entity_id: str, limit: int) -> list[str]:
        query = f"select entity_id from golden where {name(column)} = ? order by entity_id limit ?"
        return [row["entity_id"] for row in self._rows(query, entity_id, limit)]

    def sharing(self, field: str, cleaned: str, limit: int) -> list[str]:
        query = f"""
            select distinct entity_id from crosswalk
            where _rid in (select _rid from standardized where {name(f"{field}__clean")} = ?)
            order by entity_id limit ?
        """
        return [row["entity_id"] for row in self._rows(query, cleaned, limit)]

    def pending(self, *, besides: Collection[Record], offset: int, limit: int) -> list[Row]:
        """Oldest first, each with the `_total` that are waiting."""
        query = """
            select *, count(*) over () as _total from pending
            where source || ':' || source_id not in (select unnest(cast(? as varchar[])))
            order by _created_at, source, source_id limit ? offset ?
        """
        return self._rows(query, [str(record) for record in besides], limit, offset)

    def pending_record(self, record: Record) -> Row | None:
        return next(iter(self._rows("select * from pending where source = ? and source_id = ?", *record)), None)

    def _rows(self, query: str, *parameters: Any) -> list[Row]:
        with self._engine.connection.cursor() as cursor:
            return list(cursor.sql(query, params=parameters).to_arrow_table().to_pylist())


def _integers(numbers: Collection[int]) -> str:
    return f"({', '.join(f'{number:d}' for number in numbers) or 'null'})"
