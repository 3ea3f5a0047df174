"""Entities and records of a snapshot, by ID."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mdm_platform.realtime.overlay import IndexFiles
from mdm_platform.realtime.results import Duplicate
from mdm_platform.realtime.search import Words
from mdm_platform.realtime.storage import Rows
from mdm_platform.records import Record
from mdm_platform.stages.staging.spellings import spellings_of

Row = dict[str, Any]

#: The pages show this much of an entity's ID.
_SHORT_ID = 8


class Lookups:
    def __init__(self, files: IndexFiles) -> None:
        self.stored = files.rows("records")
        #: For each record's position, that of its entity's first record.
        self.entities = files.rows("entities").numbers("_entity")
        self.words = Words(files, self.entities)
        self._keys = files.rows("record_keys")
        self._folded_keys = files.rows("folded_keys")
        self._golden = files.rows("golden")
        # Snapshots of the first release have neither.
        self._golden_clean = files.rows("golden_clean") if (files.latest / "golden_clean").exists() else None
        self._merged_keys = Rows(files.latest / "merged_keys") if (files.latest / "merged_keys").exists() else None
        self._lineage = files.rows("lineage")
        self._former_ids = Rows(files.latest / "former_ids")
        self._duplicates = Rows(files.latest / "duplicates")
        firsts = self.entities == np.arange(len(self.entities), dtype=np.int32)
        self.sizes = len(self.entities), int(np.count_nonzero(firsts))

    def position(self, record: Record) -> int | None:
        found = self._keys.find(str(record))
        return found["_position"][0].as_py() if len(found) and ":" not in record.source else None

    def entity_of(self, record: Record) -> str | None:
        position = self.position(record)
        return None if position is None else self.identify(position)[0]

    def leads_to(self, record: Record) -> Record | None:
        """The published record that a key means, in any spelling, even if its source has merged it into another."""
        for key in [record.id, *sorted(spellings_of(record.id) - {record.id})]:
            if self.position(spelt := Record(record.source, key)) is not None:
                return spelt
            if self._merged_keys and len(merged := self._merged_keys.find(str(spelt))):
                return Record(record.source, merged["survivor_id"][0].as_py())
        return None

    def named_by(self, text: str, limit: int) -> list[str]:
        """Live entities, by an ID of any age or its start, or by a key with or without its source, in any case."""
        source, _, key = text.partition(":")
        with_source = [found for found in self._keyed(key.strip(), limit) if found[1].lower() == source.lower()]
        spellings = dict.fromkeys([text, text.lower(), text.upper()])
        named = [found for spelling in spellings for found in self.successors(spelling) or []]
        named += [entity_id for entity_id, _, _ in [*with_source, *self._keyed(text, limit)]]
        for start in spellings if len(text) >= _SHORT_ID else ():
            for ids in (self._golden, self._former_ids):
                begun = ids.starting_with(start)["entity_id"][:limit].to_pylist()
                named += [found for entity_id in begun for found in self.successors(entity_id) or []]
        return list(dict.fromkeys(named))

    def _keyed(self, key: str, limit: int) -> list[tuple[str, str, str]]:
        """Those with the key in the same case come first."""
        positions = self._folded_keys.find(key.lower())["_position"][: limit + 100].to_pylist()
        return sorted(map(self.identify, positions), key=lambda found: found[2] != key)

    def identify(self, position: int) -> tuple[str, str, str]:
        """A record's entity ID, source and key."""
        cell = self.stored.cell
        return cell("entity_id", position), cell("source", position), cell("source_id", position)

    def record(self, record: Record) -> Row | None:
        position = self.position(record)
        return None if position is None else dict(self.stored.take([position]).to_pylist()[0])

    def golden(self, entity_ids: Iterable[str]) -> list[Row]:
        return [row for entity_id in entity_ids for row in self._golden.find(entity_id).to_pylist()]

    def golden_clean(self, entity_id: str) -> Row | None:
        return next(iter(self._golden_clean.find(entity_id).to_pylist()), None) if self._golden_clean else None

    def records(self, entity_id: str, limit: int | None) -> list[Row]:
        return list(self.stored.find(entity_id).slice(0, limit).to_pylist())

    def lineage(self, entity_id: str) -> list[Row]:
        cells = self._lineage.find(entity_id).to_pylist()
        return sorted(cells, key=lambda cell: (cell["field"], cell["source"] or "", cell["source_id"] or ""))

    def successors(self, entity_id: str) -> list[str] | None:
        for former in self._former_ids.find(entity_id).to_pylist():
            return (self.successors(former["successor"]) or []) if former["successor"] else []
        return [entity_id] if len(self._golden.find(entity_id)) else None

    def duplicates(self, entity_id: str, limit: int, of: Record | None) -> list[Duplicate]:
        best: dict[str, Duplicate] = {}
        for pair in self._duplicates.find(entity_id).drop_columns("own_entity_id").to_pylist():
            if of is None or of == (pair["own_source"], pair["own_id"]):
                best.setdefault(pair["entity_id"], Duplicate(**pair))
        return list(best.values())[:limit]
