"""One snapshot, opened for reading."""

from typing import NamedTuple

from fastapi import HTTPException

from mdm_platform.config.base import not_one_of
from mdm_platform.config.project import Settings
from mdm_platform.errors import InputError
from mdm_platform.realtime import Index
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.store import Snapshot, Store
from mdm_platform.web.background import Background


class Version(NamedTuple):
    snapshot: int
    erasure: int
    """Erasure rewrites a snapshot and leaves its number."""


class View:
    """Uses the settings that the snapshot was made with, whatever mdm.yaml says now."""

    def __init__(self, store: Store, snapshot: Snapshot, version: Version) -> None:
        self.snapshot = snapshot
        self.version = version
        self.settings = Settings.model_validate(snapshot.manifest.pins.settings)
        names = [name for name in self.settings.entities if snapshot.has(name, "golden")]
        self.indexes = {name: Index.open(store, snapshot, name) for name in names}
        self.background = {name: Background(snapshot, name, self.settings.entities[name]) for name in names}
        self.bases = {name: Basis.of(store, snapshot, name) for name in names}
        self._owners = {source: name for source, name in self.settings.owners.items() if name in names}

    def type_of(self, source: str) -> str:
        if source not in self._owners:
            raise InputError(not_one_of(source, self._owners, "a source of the current snapshot"))
        return self._owners[source]

    def types(self, name: str | None) -> list[str]:
        """The entity type with that name, or with None all of them."""
        if name is not None and name not in self.indexes:
            raise InputError(not_one_of(name, self.indexes, "an entity type of the current snapshot"))
        return [name] if name else list(self.indexes)

    def follow(self, entity_id: str) -> tuple[str, str]:
        """The type and the ID of the live entity that an ID leads to."""
        for name, index in self.indexes.items():
            successors = index.successors(entity_id)
            if successors:
                return name, successors[0]
            if successors is not None:
                raise HTTPException(410, "That ID is retired: all its records were deleted.")
        raise HTTPException(404, "No entity has ever had that ID.")

    def record(self, record: Record) -> Row:
        """A live or submitted record, else a pending one. Only a live one has an `entity_id`."""
        if name := self._owners.get(record.source):
            if found := self.indexes[name].record(*record):
                return found
            if found := self.background[name].pending_record(record):
                return found | {"entity_id": None, "pending": True}
        raise HTTPException(404, "The current snapshot has no such record.")
