"""State in a bucket. Each machine works in a local mirror, which fetches files as they are needed.

An object is named after its table and its checksum, so it never changes, and snapshots share it. The control database
lists the files of each load, snapshot and model. Whatever it does not list is debris, so nothing rests on a rename.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from mdm_platform.config.cloud import Google
from mdm_platform.store import checksums, files, schema, scratch
from mdm_platform.store.buckets import Bucket, StoredObject, open_bucket, split_uri
from mdm_platform.store.checksums import KINDS, Damage, Listing
from mdm_platform.store.database import ID_FILE
from mdm_platform.store.locks import SharedLock

_ROWS = schema.bucket_folders
#: Holds one empty object, named after the state's ID.
_OWNER = "owner/"
#: Stands in for the ID while a backup is being restored.
RESTORING = "restoring"
_SEEN_FILE = "seen.json"
_OUR_NAME = re.compile(r"/[0-9a-f]{64}(\.\w+)?$")


class Mirror:
    def __init__(self, root: Path, database: sa.Engine, uri: str, google: Google) -> None:
        self.root, self.uri = root, uri
        self._database, self._google = database, google
        self._prefix = f"{split_uri(uri)[1].strip('/')}/".lstrip("/")
        self._writer_lock = SharedLock(root / "writer.lock", database)
        self._checked: dict[StoredObject, str] = {}

    def owners(self) -> list[str]:
        with self._open() as bucket:
            return [PurePosixPath(stored.name).name for stored in bucket.objects(self._prefix + _OWNER)]

    def is_empty(self) -> bool:
        with self._open() as bucket:
            return next(self._objects(bucket), None) is None

    def claim(self, state_id: str) -> None:
        """Tie the bucket's folder to a control database, in place of any other."""
        with self._open() as bucket, self._scratch() as work:
            earlier = {stored.name: stored for stored in bucket.objects(self._prefix + _OWNER)}
            if earlier.pop(name := self._prefix + _OWNER + state_id, None) is None:
                (work / ID_FILE).touch()
                bucket.upload(name, work / ID_FILE, {})
            for stored in earlier.values():
                bucket.delete(stored)

    def listing(self, folder: Path) -> Listing:
        with self._database.connect() as connection:
            listed = connection.scalar(sa.select(_ROWS.c.files).where(_ROWS.c.folder == self._place(folder)))
        return {name: [checksum] for name, checksum in (listed or {}).items()}

    def folders(self, parent: Path) -> list[Path]:
        """Those below a folder, at any depth."""
        with self._database.connect() as connection:
            folders = [self.root / place for place in connection.scalars(sa.select(_ROWS.c.folder))]
        return sorted(folder for folder in folders if parent in folder.parents)

    def fetch(self, folder: Path, listed: Listing, names: Collection[str]) -> None:
        """Bring these files of a folder up to date, as far as the bucket has them."""
        if stale := [name for name in names if not _has(folder / name, listed[name][0])]:
            with self._open() as bucket, self._scratch() as work:
                for name in stale:
                    if shared := _copy_beside(folder, name, listed[name][0]):
                        files.link(str(shared), str(work / "file"))
                        files.move_into_place(work / "file", folder / name)
                        continue
                    for stored in self._find(bucket, self._name(folder, name, listed[name][0])):
                        self._download(bucket, stored, work / "file")
                        files.move_into_place(work / "file", folder / name)
            # An erasure may have replaced one meanwhile, and this machine may already have tidied up after it.
            self._drop_outdated(folder, self.listing(folder))
        if folder.is_dir() and checksums.listing_on_disk(folder) != listed:
            self._drop_outdated(folder, listed)
            with self._scratch() as work:
                checksums.write_to_disk(work, listed)
                files.move_into_place(work / checksums.LIST_FILE, folder / checksums.LIST_FILE)

    def put(
        self, folder: Path, listed: Listing, new: Mapping[str, Path], connection: sa.Connection | None = None
    ) -> None:
        """Upload the `new` files, and make this the folder's list. The caller holds the writer lock."""
        with self._open() as bucket:
            for name, file in new.items():
                address = self._name(folder, name, wanted := listed[name][-1])
                found = self._find(bucket, address)
                sizes_fit = all(str(stored.size) == wanted.partition(":")[0] for stored in found)
                if found and sizes_fit and all(self._checked.get(stored, wanted) == wanted for stored in found):
                    continue
                for damaged in found:
                    bucket.delete(damaged)
                bucket.upload(address, file, {})
        # Without the lock, another machine's sweep may have taken these uploads for debris.
        self._writer_lock.require_held()
        row = {"folder": self._place(folder), "files": {name: versions[-1] for name, versions in listed.items()}}
        with nullcontext(connection) if connection else self._database.begin() as transaction:
            transaction.execute(_ROWS.delete().where(_ROWS.c.folder == row["folder"]))
            transaction.execute(_ROWS.insert().values(row))

    def unlist(self, folder: Path) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete().where(_ROWS.c.folder == self._place(folder)))

    def sweep(self) -> None:
        """Delete the objects that no list names. The caller holds the writer lock."""
        with self._open() as bucket:
            stored = list(self._objects(bucket))
            wanted = {self._name(folder, name, checksum) for folder, name, checksum in self._listed_files()}
            self._writer_lock.require_held()
            for debris in (each for each in stored if each.name not in wanted):
                bucket.delete(debris)
            for kind in KINDS:
                bucket.abort_uploads(f"{self._prefix}{kind}/")

    def damage(self) -> Iterator[tuple[Path, Damage]]:
        """To the objects themselves, of which this machine may have sound copies."""
        with self._open() as bucket, self._scratch() as work:
            objects = {stored.name: stored for stored in self._objects(bucket)}
            for folder, name, wanted in self._listed_files():
                stored = objects.get(address := self._name(folder, name, wanted))
                if stored and stored not in self._checked:
                    self._download(bucket, stored, work / "file")
                    files.remove(work / "file")
                if not stored or self._checked[stored] != wanted:
                    problem = f"is {'damaged' if stored else 'missing'} in the bucket, as {bucket.uri(address)}"
                    yield folder, Damage(folder / name, problem, wanted)

    def catch_up(self) -> None:
        """Remove what another machine has erased or pruned since this one last looked."""
        finished = sa.select(sa.func.max(schema.erasures.c.id)).where(schema.erasures.c.work.is_(None))
        pruned = sa.select(sa.func.count()).where(schema.snapshots.c.pruned)
        query = sa.select(schema.state.c.id, finished.scalar_subquery(), pruned.scalar_subquery())
        with self._database.connect() as connection:
            events = json.dumps(list(connection.execute(query).one()))
        if self._seen() == events:
            return
        with files.lock(self.root / "mirror.lock"):
            if self._seen() != events:
                for folder in checksums.sealed_folders(self.root):
                    self._drop_outdated(folder, self.listing(folder))
                for derived in ("cache", "drafts"):
                    files.remove(self.root / derived)
                scratch.sweep(self.root / "scratch")
                files.write_text(self.root / _SEEN_FILE, events)

    def _seen(self) -> str | None:
        return (self.root / _SEEN_FILE).read_text() if (self.root / _SEEN_FILE).exists() else None

    def _drop_outdated(self, folder: Path, listed: Listing) -> None:
        for name in checksums.contents(folder) if listed else ():
            if name not in listed or not _has(folder / name, listed[name][0]):
                files.remove(folder / name)
        if not listed:
            files.remove(folder)

    def _download(self, bucket: Bucket, stored: StoredObject, file: Path) -> None:
        bucket.download(stored, file)
        self._checked[stored] = checksums.hash_file(file)

    def _listed_files(self) -> list[tuple[Path, str, str]]:
        with self._database.connect() as connection:
            rows = connection.execute(sa.select(_ROWS).order_by(_ROWS.c.folder)).all()
        return [(self.root / row.folder, name, checksum) for row in rows for name, checksum in row.files.items()]

    def _objects(self, bucket: Bucket) -> Iterator[StoredObject]:
        """Anything else under the prefix is not ours to delete."""
        found = (stored for kind in KINDS for stored in bucket.objects(f"{self._prefix}{kind}/"))
        return (stored for stored in found if _OUR_NAME.search(stored.name))

    def _find(self, bucket: Bucket, name: str) -> list[StoredObject]:
        return [stored for stored in bucket.objects(name) if stored.name == name]

    def _name(self, folder: Path, file: str, checksum: str) -> str:
        kind, path = self._place(folder).partition("/")[0], PurePosixPath(file)
        return f"{self._prefix}{kind / path.parent / checksum.partition(':')[2]}{path.suffix}"

    def _place(self, folder: Path) -> str:
        return folder.relative_to(self.root).as_posix()

    def _open(self) -> AbstractContextManager[Bucket]:
        return open_bucket(self.uri, self._google)

    def _scratch(self) -> AbstractContextManager[Path]:
        return scratch.working_folder(self.root / "scratch")


def _copy_beside(folder: Path, name: str, checksum: str) -> Path | None:
    """A snapshot shares most of its files with the one before."""
    if folder.parent.name != "snapshots":
        return None
    copies = (other / name for other in reversed(files.numbered(folder.parent).values()))
    return next((copy for copy in copies if _has(copy, checksum)), None)


def _has(file: Path, checksum: str) -> bool:
    try:
        return checksums.checksum(file) == checksum
    except FileNotFoundError:
        return False
