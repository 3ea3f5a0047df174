"""What a snapshot says about the records that a decision names."""

from collections import defaultdict
from collections.abc import Iterable

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.store import Snapshot
from mdm_platform.tables import RECORD_KEYS, from_tuples

#: A record that a steward moves is kept out of the other entities that it is at least this likely to belong to.
LOOKALIKE_PROBABILITY = 0.1

#: A row of `pending`, by field.
Values = dict[str, str | None]


class Published:
    def __init__(self, engine: Engine, snapshot: Snapshot, entity_name: str) -> None:
        self._engine = engine
        snapshot.read(engine, entity_name, "crosswalk", "pending", "pairs", "golden", "lineage")

    def entity_ids(self, records: Iterable[Record]) -> dict[Record, str]:
        """Of those records that are live."""
        self._name(records)
        rows = self._engine.rows("select source, source_id, entity_id from crosswalk natural join named")
        return {Record.of(row): row["entity_id"] for row in rows}

    def waiting(self, records: Iterable[Record]) -> dict[Record, Values]:
        """Those records that are pending."""
        self._name(records)
        return {Record.of(row): row for row in self._engine.rows("select pending.* from pending natural join named")}

    def all_waiting(self) -> list[Record]:
        return [Record.of(row) for row in self._engine.rows("select source, source_id from pending order by _rid")]

    def entities_of(self, records: Iterable[Record]) -> list[list[Record]]:
        """All the records, oldest first, of each entity that holds one of these."""
        self._name(records)
        rows = self._engine.rows(
            """
            select entity_id, source, source_id from crosswalk
            where entity_id in (select entity_id from crosswalk natural join named) order by _rid
            """
        )
        entities = defaultdict(list)
        for row in rows:
            entities[row["entity_id"]].append(Record.of(row))
        return list(entities.values())

    def oldest_record(self, entity_id: str) -> Record | None:
        query = f"select source, source_id from crosswalk where entity_id = {text(entity_id)} order by _rid limit 1"
        return next((Record(*row.values()) for row in self._engine.rows(query)), None)

    def lookalikes(self, record: Record) -> list[Record]:
        query = " union all ".join(
            f"""
            select {far}_source, {far}_id from pairs
            where {near}_source = {text(record.source)} and {near}_id = {text(record.id)}
                and probability >= {LOOKALIKE_PROBABILITY}
            """
            for near, far in (("left", "right"), ("right", "left"))
        )
        return [Record(*row.values()) for row in self._engine.rows(query)]

    def sourced_value(self, entity_id: str, field: str) -> str | None:
        """What the sources give for a golden cell, even while an override covers it."""
        if field not in self._engine.schema("golden").names:
            raise InputError(f"The field '{field}' has not been published yet. Run `mdm run` first.")
        entity = f"entity_id = {text(entity_id)}"
        cell = f"{entity} and field = {text(field)} and rule = 'override'"
        covered = self._engine.rows(f"select replaced from lineage where {cell}")
        value = (
            covered[0]["replaced"]
            if covered
            else self._engine.scalar(f"select {name(field)} from golden where {entity}")
        )
        return "; ".join(value) if isinstance(value, list) else value

    def overridden_cells(self) -> set[tuple[str, str]]:
        """Each as an entity ID and a field."""
        rows = self._engine.rows("select entity_id, field from lineage where rule = 'override'")
        return {(row["entity_id"], row["field"]) for row in rows}

    def _name(self, records: Iterable[Record]) -> None:
        self._engine.register("named", from_tuples(RECORD_KEYS, set(records)))
