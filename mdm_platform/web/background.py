"""What pages show beyond the live index, read straight from a snapshot's Parquet."""

from collections.abc import Collection
from typing import Any, NamedTuple

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.sql import name
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.store import Snapshot
from mdm_platform.web.captions import naming_fields

_TABLES = ("standardized", "crosswalk", "golden", "golden_history", "id_events", "links", "changes", "pending")
_HIERARCHY = ("hierarchy", "hierarchy_conflicts")
_MOST_ANCESTORS = 50
_MOST_CONFLICTS = 10_000


class Page(NamedTuple):
    offset: int
    size: int
    without: str = ""
    """An entity to leave out."""


class Background:
    """One entity type's tables. Safe to share between threads, and every answer is bounded."""

    def __init__(self, snapshot: Snapshot, entity_name: str, entity: EntityType) -> None:
        self._snapshot = snapshot
        spellings = "".join(f", cast({name(field)} as varchar)" for field in naming_fields(entity))
        self._by_name = f"lower(concat_ws(' ', ''{spellings}))"
        self._engine = DuckDBEngine()
        self.has_hierarchy = all(snapshot.has(entity_name, table) for table in _HIERARCHY)
        snapshot.read(self._engine, entity_name, *_TABLES, *(_HIERARCHY if self.has_hierarchy else ()))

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

    def referring(self, column: str, entity_id: str, page: Page) -> list[Row]:
        """The golden records that refer to an entity of another type."""
        return self._golden_page(f"{name(column)} = ?", entity_id, page)

    def sharing(self, field: str, cleaned: str, page: Page) -> list[Row]:
        """The golden records of the entities in which some record has this comparable value."""
        holders = f"select _rid from standardized where {name(f'{field}__clean')} = ?"
        return self._golden_page(
            f"entity_id in (select entity_id from crosswalk where _rid in ({holders}))", cleaned, page
        )

    def ancestry(self, entity_id: str) -> list[Row]:
        """The line from the ultimate parent down to this entity. Only the lower end of a very long one."""
        line = f"""
            with recursive line as (
                select entity_id, parent_entity_id, 0 as steps from hierarchy where entity_id = ?
                union all select above.entity_id, above.parent_entity_id, steps + 1
                from line join hierarchy as above on above.entity_id = line.parent_entity_id
                where steps < {_MOST_ANCESTORS})
            select entity_id from line
        """
        return self._nodes(f"entity_id in ({line}) order by depth", entity_id)

    def family(self, ultimate_parent_id: str, limit: int) -> list[Row]:
        return self._nodes("ultimate_parent_entity_id = ? order by depth, entity_id limit ?", ultimate_parent_id, limit)

    def children(self, entity_id: str, offset: int, limit: int) -> list[Row]:
        by_name = f"(select {self._by_name} from golden where golden.entity_id = hierarchy.entity_id)"
        return self._nodes(
            f"parent_entity_id = ? order by {by_name}, entity_id limit ? offset ?", entity_id, limit, offset
        )

    def parent_conflicts(self, entity_id: str | None) -> list[Row]:
        """Of one entity, or with None of all."""
        query = """
            select * from hierarchy_conflicts where entity_id = coalesce(?, entity_id)
            order by entity_id, kind, chosen desc, parent_entity_id limit ?
        """
        return self._rows(query, entity_id, _MOST_CONFLICTS)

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

    def _nodes(self, selection: str, *parameters: Any) -> list[Row]:
        """Rows of `hierarchy`, each with its number of `children`."""
        children = "select count(*) from hierarchy as below where below.parent_entity_id = hierarchy.entity_id"
        return self._rows(f"select *, ({children}) as children from hierarchy where {selection}", *parameters)

    def _golden_page(self, condition: str, value: str, page: Page) -> list[Row]:
        """In the order of their names, each with the `_total` that meet the condition."""
        query = f"""
            select *, count(*) over () as _total from golden where {condition} and entity_id <> ?
            order by {self._by_name}, entity_id limit ? offset ?
        """
        return self._rows(query, value, page.without, page.size, page.offset)

    def _rows(self, query: str, *parameters: Any) -> list[Row]:
        with self._engine.connection.cursor() as cursor:
            return list(cursor.sql(query, params=parameters).to_arrow_table().to_pylist())


def _integers(numbers: Collection[int]) -> str:
    return f"({', '.join(f'{number:d}' for number in numbers) or 'null'})"
