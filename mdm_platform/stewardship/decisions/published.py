"""What a snapshot says about the records that a decision names."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stages.staging.spellings import spellings_of
from mdm_platform.store import Snapshot
from mdm_platform.tables import RECORD_KEYS, from_tuples, referring_column

#: A record that a steward moves is kept out of the other entities that it is at least this likely to belong to.
LOOKALIKE_PROBABILITY = 0.1

#: A row of `pending`, by field.
Values = dict[str, str | None]


def spelt_otherwise(record: Record) -> list[Record]:
    return [Record(record.source, key) for key in sorted(spellings_of(record.id) - {record.id})]


class Published:
    def __init__(self, engine: Engine, snapshot: Snapshot, entity_name: str) -> None:
        self._engine = engine
        self._read = partial(snapshot.read, engine, entity_name)
        self._read("crosswalk", "pending")

    def as_stored(self, records: Collection[Record]) -> dict[Record, Record]:
        """Each record under the spelling of its key that the snapshot has, or else unchanged."""
        spellings = {record: spelt_otherwise(record) for record in records}
        named = {other for record, others in spellings.items() if others for other in (record, *others)}
        known = {*self.entity_ids(named), *self.waiting(named)} if named else set()
        return {
            record: next((one for one in (record, *others) if one in known), record)
            for record, others in spellings.items()
        }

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
        self._read("pairs")
        query = " union all ".join(
            f"""
            select {far}_source, {far}_id from pairs
            where {near}_source = {text(record.source)} and {near}_id = {text(record.id)}
                and probability >= {LOOKALIKE_PROBABILITY}
            """
            for near, far in (("left", "right"), ("right", "left"))
        )
        return [Record(*row.values()) for row in self._engine.rows(query)]

    def linked_by_key(self, record: Record, values: Values) -> list[Record]:
        """The live records that a pending one refers to, is referred to by, or shares an adopted ID with."""
        self._read("standardized")
        tests = [
            f"(source = {text(column.removeprefix(referring_column('')))} and source_id = {text(key)})"
            for column, key in values.items()
            if key and column.startswith(referring_column(""))
        ]
        if referring_column(record.source) in values:
            tests.append(f"{name(referring_column(record.source))} = {text(record.id)}")
        if adopted := values.get("_adopted"):
            tests.append(f"_adopted = {text(adopted)}")
        query = f"select source, source_id from standardized where {' or '.join(tests)} order by _rid"
        return [Record.of(row) for row in self._engine.rows(query)] if tests else []

    def sourced_value(self, entity_id: str, field: str) -> str | None:
        """What the sources give for a golden cell, even while an override covers it."""
        self._read("golden", "lineage")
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
        self._read("lineage")
        rows = self._engine.rows("select entity_id, field from lineage where rule = 'override'")
        return {(row["entity_id"], row["field"]) for row in rows}

    def _name(self, records: Iterable[Record]) -> None:
        self._engine.register("named", from_tuples(RECORD_KEYS, set(records)))
