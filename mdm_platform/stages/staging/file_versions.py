"""Knows a file by its path and its content, so that a copy of it is the same file and a correction is not.

Sizes and times only spare reading it again.
"""

import hashlib
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Self

from mdm_platform.errors import InputError
from mdm_platform.store import Store
from mdm_platform.store.loads import FileVersion, Load, Stamp

#: File systems keep times coarsely, so a file that was written so lately can be written again and look the same.
_TICK_SECONDS = 2


@dataclass(frozen=True)
class LocalFile:
    """A file as it was at one moment."""

    path: Path
    place: str
    """Its path within the project, or its absolute path if it lies outside."""
    status: os.stat_result
    is_at_rest: bool
    """Any further write would change its times."""

    @classmethod
    def at(cls, path: Path, root: Path | None) -> Self:
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        absolute, top = Path(os.path.normpath(path.absolute())), root and os.path.normpath(root.absolute())
        place = absolute.relative_to(top) if top and absolute.is_relative_to(top) else absolute
        return cls(path, place.as_posix(), status, time.time() - status.st_ctime > _TICK_SECONDS)

    @property
    def signature(self) -> str:
        return f"{self.status.st_size}:{self.status.st_mtime_ns}:{self.status.st_ctime_ns}"

    @property
    def digest(self) -> str | None:
        """None if it cannot be opened, which its reader then explains."""
        try:
            return _remembered_digest(self.path.absolute(), self.signature) if self.is_at_rest else _digest(self.path)
        except OSError:
            return None

    def stamp(self, store: Store) -> Stamp:
        path = os.path.relpath(self.path.resolve(), store.root)
        return Stamp(path=path, size=self.status.st_size, modified_ns=self.status.st_mtime_ns)

    def version(self) -> FileVersion:
        return FileVersion(place=self.place, digest=self.digest, signature=self.signature if self.is_at_rest else None)


def joint_hash(digests: Iterable[str | None]) -> str | None:
    """Of a load's files, in order."""
    whole = hashlib.sha256()
    for digest in digests:
        if digest is None:
            return None
        whole.update(bytes.fromhex(digest))
    return whole.hexdigest()


class FileHistory:
    """Which of a feed's loads were made from some files' paths, and whether from their present content."""

    def __init__(self, store: Store, loads: Sequence[Load], files: Sequence[LocalFile]) -> None:
        names: dict[str, LocalFile] = {}
        for file in files:
            stamp = file.stamp(store)
            names |= dict.fromkeys([file.place, stamp.path, _old_name(stamp)], file)
        self._loads: dict[Path, list[Load]] = defaultdict(list)
        self._files: dict[int, list[LocalFile | None]] = {}
        for load in sorted(loads, key=lambda load: load.id):
            self._files[load.id] = [
                names.get(version.place if version else _old_name(stamp)) or names.get(stamp.path)
                for stamp, version in _versions(load)
            ]
            for file in filter(None, self._files[load.id]):
                self._loads[file.path].append(load)

    def loads_of(self, file: LocalFile) -> list[Load]:
        """In the order in which they were made."""
        return self._loads.get(file.path, [])

    def files_of(self, load: Load) -> list[LocalFile | None]:
        """What is now at the path of each of its files."""
        return self._files[load.id]

    def is_unchanged(self, file: LocalFile, load: Load) -> bool:
        files = self._files[load.id]
        position = next(position for position, other in enumerate(files) if other and other.path == file.path)
        stamp, version = _versions(load)[position]
        if stamp.size != file.status.st_size:
            return False
        if version and version.digest:
            return version.signature == file.signature or version.digest == file.digest
        # A load of format 1 has one hash for all its files. If some are gone, the size is all that is left to go by.
        return not all(files) or joint_hash(other.digest for other in filter(None, files)) == load.details.file_hash

    def refreshed(self, load: Load) -> list[FileVersion] | None:
        """The load's files with today's places and times, if those that are unchanged have other ones, as in a copy."""
        versions = [
            file.version()
            if file and (not version or version.signature != file.signature) and self.is_unchanged(file, load)
            else version or FileVersion(place=stamp.path)
            for file, (stamp, version) in zip(self._files[load.id], _versions(load), strict=True)
        ]
        return versions if versions != load.details.files else None


def _versions(load: Load) -> list[tuple[Stamp, FileVersion | None]]:
    stamps, versions = load.details.stamps, load.details.files
    return list(zip(stamps, versions, strict=True)) if versions else [(stamp, None) for stamp in stamps]


def _old_name(stamp: Stamp) -> str:
    """Format 1 has only the path from the state folder, which changes if the project moves and the file stays."""
    return f"{PurePath(stamp.path).name}\0{stamp.size}\0{stamp.modified_ns}"


def _digest(path: Path) -> str:
    with path.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


@lru_cache(maxsize=10_000)
def _remembered_digest(path: Path, _signature: str) -> str:
    return _digest(path)
