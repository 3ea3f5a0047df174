"""Trained models: for each entity type, folders numbered from 1. The highest is the one in use."""

from pathlib import Path

from filelock import BaseFileLock

from mdm_platform.store import files


class Models:
    def __init__(self, folder: Path, writer_lock: BaseFileLock) -> None:
        self._writer_lock = writer_lock
        self.folder = folder

    def get(self, entity: str, number: int) -> Path:
        return self.folder / entity / str(number)

    def latest(self, entity: str) -> Path | None:
        return next(reversed(files.numbered(self.folder / entity).values()), None)

    def add(self, entity: str, folder: Path) -> Path:
        """Store a model that was built in scratch, where it stays. The new folder's name is its number."""
        with self._writer_lock:
            destination = self.get(entity, max(files.numbered(self.folder / entity), default=0) + 1)
            copy = folder.with_name(f"{folder.name}.storing")
            files.share(folder, copy)
            files.move_into_place(copy, destination)
        return destination
