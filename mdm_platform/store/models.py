"""Trained models: for each entity type's key, folders numbered from 1. The highest is the one in use."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from mdm_platform.engines import Engine
from mdm_platform.store import checksums, files
from mdm_platform.store.catalogue import Catalogue
from mdm_platform.store.derived import Derived
from mdm_platform.store.labels import ENTITIES, Labels, Renaming
from mdm_platform.store.locks import Lock
from mdm_platform.store.translation import rename_model, translated_rows

#: The names that the model was stored under, where they differ from the keys.
_LABELS_FILE = "labels.json"
_MODEL_FILE = "model.json"
_CACHE = "models"


class Models:
    def __init__(self, folder: Path, writer_lock: Lock, catalogue: Catalogue, derived: Derived) -> None:
        self._writer_lock, self._catalogue, self._derived = writer_lock, catalogue, derived
        self.folder = folder

    def folders(self) -> list[Path]:
        """Those of every entity type."""
        if mirror := checksums.mirrors.get(self.folder.parent):
            return mirror.folders(self.folder)
        return sorted(folder for folder in self.folder.glob("*/*") if folder.name.isdecimal())

    def all(self, entity: str) -> dict[int, Path]:
        """As they are stored, by number."""
        return dict(sorted((int(each.name), each) for each in self.folders() if each.parent == self._home(entity)))

    def get(self, entity: str, number: int) -> Path:
        """With today's names for the sources."""
        stored = checksums.intact(self._home(entity) / str(number))
        names = json.loads((stored / _LABELS_FILE).read_bytes()) if (stored / _LABELS_FILE).exists() else {}
        renaming = Labels(names).renaming_to(self._catalogue.labels)
        if not renaming.feeds or not (stored / _MODEL_FILE).exists():
            return stored
        return self._derived.folder(
            _CACHE, renaming.feeds, [stored], lambda engine, folder: _translate(engine, stored, folder, renaming)
        )

    def latest(self, entity: str) -> Path | None:
        return self.get(entity, max(numbers)) if (numbers := self.all(entity)) else None

    def add(self, entity: str, folder: Path) -> Path:
        """Store a model that was built in scratch, where it stays. The new folder's name is its number."""
        with self._writer_lock:
            destination = self._home(entity) / str(max(self.all(entity), default=0) + 1)
            copy = folder.with_name(f"{folder.name}.storing")
            files.share(folder, copy)
            files.write_text(copy / _LABELS_FILE, json.dumps(self._catalogue.labels.names))
            files.remove(copy / checksums.LIST_FILE)
            checksums.place(copy, destination)
        return destination

    def prune(self, pinned: Sequence[Mapping[str, int]]) -> None:
        """Keep each entity type's latest model, and those that these snapshots' pins name."""
        for entity in {self._catalogue.labels.name(ENTITIES, folder.parent.name) for folder in self.folders()}:
            stored = self.all(entity)
            for number in stored.keys() - {*(pins.get(entity) for pins in pinned), max(stored)}:
                checksums.discard(stored[number])
        files.remove(self._derived.root / "cache" / _CACHE)

    def _home(self, entity: str) -> Path:
        return self.folder / self._catalogue.labels.key(ENTITIES, entity)


def _translate(engine: Engine, stored: Path, folder: Path, renaming: Renaming) -> None:
    files.share(stored, folder)
    files.remove(folder / checksums.LIST_FILE)
    model = rename_model(json.loads((stored / _MODEL_FILE).read_bytes()), renaming)
    files.write_text(folder / _MODEL_FILE, json.dumps(model))
    for table in (path for path in stored.iterdir() if path.is_dir()):
        engine.read("stored", table)
        if query := translated_rows(engine.schema("stored"), "", renaming):
            files.remove(folder / table.name)
            engine.write(query, folder / table.name)
