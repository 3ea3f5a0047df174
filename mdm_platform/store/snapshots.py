"""Published results. A snapshot exists once its row is in the control database; a folder without one is debris."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import checksums, files, schema
from mdm_platform.store.catalogue import Catalogue
from mdm_platform.store.derived import Derived
from mdm_platform.store.labels import Labels
from mdm_platform.store.locks import Lock
from mdm_platform.store.manifest import MANIFEST_FILE, Manifest, Pins
from mdm_platform.store.snapshot import Draft, Salvaged, Snapshot, Translated
from mdm_platform.times import now

_ROWS = schema.snapshots


class Snapshots:
    """They come under today's names, whichever they were published with."""

    def __init__(
        self, database: sa.Engine, folder: Path, writer_lock: Lock, catalogue: Catalogue, derived: Derived
    ) -> None:
        self._database, self._catalogue, self._derived = database, catalogue, derived
        self._writer_lock = writer_lock
        self.folder = folder

    def current(self) -> Snapshot | None:
        # Every process asks for this before it reads, and a server does so each second.
        if mirror := checksums.mirrors.get(self.folder.parent):
            mirror.catch_up()
        return self._latest(sa.true())

    def all(self) -> list[Snapshot]:
        """Those that have not been pruned, oldest first."""
        return [self._translated(snapshot) for snapshot in self.as_stored()]

    def as_stored(self) -> list[Snapshot]:
        """`all`, each under the names of its own day."""
        with self._database.connect() as connection:
            rows = connection.execute(sa.select(_ROWS).where(~_ROWS.c.pruned).order_by(_ROWS.c.number))
            return [self._snapshot(row) for row in rows]

    def get(self, number: int | None = None, *, as_of: datetime | None = None) -> Snapshot:
        """The snapshot with that number, or the one that was current at that time, or else the current one.

        A time before the project's first run goes by the loads' dates, so backfilled history can be read too.
        """
        current = self.current()
        if current is None:
            raise InputError("Nothing has been published yet. Run `mdm run` first.")
        if number is not None and as_of is not None:
            raise InputError("Give either a snapshot or a time, and not both.")
        if as_of is not None:
            found = self._latest(_ROWS.c.created_at <= as_of) or self._latest(_ROWS.c.data_as_of <= as_of)
            if found is None:
                raise InputError(f"No snapshot is as old as {as_of.isoformat(' ')} UTC. `mdm snapshots` lists them.")
            return found
        if number is None:
            return current
        if not 1 <= number <= current.number or (found := self._latest(_ROWS.c.number == number)) is None:
            raise InputError(f"There is no snapshot {number}. The latest is {current.number}.")
        return found

    def published_loads(self) -> Iterator[list[int]]:
        """Each snapshot's, newest first. One whose manifest is damaged is left out, so that a run gets past it."""
        for snapshot in reversed(self.as_stored()):
            try:
                loads = snapshot.manifest.pins.loads
            except checksums.DamageError:
                continue
            yield loads

    def time_before(self, time: datetime) -> datetime:
        """When the last snapshot before a time was made, even if it has been pruned."""
        query = sa.select(sa.func.max(_ROWS.c.created_at)).where(_ROWS.c.created_at < time)
        with self._database.connect() as connection:
            return connection.scalar(query) or datetime.min

    def draft(self, scratch: Path) -> Draft:
        """Begin the successor of the current snapshot, inside a folder from `Store.scratch`."""
        parent = self.current()
        if parent and next(checksums.damage_in(parent.folder), None):
            candidates = self.all()[::-1]
            parent = Salvaged(parent.number, parent.created_at, parent.folder, candidates, self._derived)
        folder = scratch / "draft"
        folder.mkdir()
        # History needs rising times even when the clock is set back.
        created_at = max(now(), parent.created_at + timedelta(microseconds=1)) if parent else now()
        return Draft(parent.number + 1 if parent else 1, created_at, folder, parent, self._last(schema.erasures.c.id))

    def publish(
        self,
        draft: Draft,
        pins: Pins,
        *,
        summaries: dict[str, dict[str, Any]] | None = None,
        checks: list[dict[str, Any]] | None = None,
        restores: int | None = None,
        erasure: int | None = None,
    ) -> Snapshot:
        """Make a draft current, unless its parent no longer is.

        A rollback withdraws the loads that it does not pin, in the same transaction. Only an erasure's snapshot
        leaves a hold in place.
        """
        manifest = Manifest(
            number=draft.number,
            created_at=draft.created_at,
            pins=pins,
            summaries=summaries or {},
            checks=checks or [],
            restores=restores,
            erasure=erasure,
        )
        (draft.folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        checksums.seal(draft.folder)
        labels = self._catalogue.labels
        published = Snapshot(draft.number, draft.created_at, self.folder / str(draft.number), labels=labels)
        with self._writer_lock:
            if self._last(_ROWS.c.number) != draft.number - 1 or self._last(schema.erasures.c.id) != draft.last_erasure:
                raise MdmError("Another run or an erasure finished first, so this run published nothing. Run again.")
            self._commit(draft.folder, manifest, labels)
        return published

    def prune(self, numbers: Collection[int]) -> None:
        with self._writer_lock:
            with self._database.begin() as connection:
                connection.execute(_ROWS.update().where(_ROWS.c.number.in_(numbers)).values(pruned=True))
                places = [f"{self.folder.name}/{number}" for number in numbers]
                connection.execute(schema.bucket_folders.delete().where(schema.bucket_folders.c.folder.in_(places)))
            self.sweep()

    def sweep(self) -> None:
        with self._writer_lock:
            files.keep_only(self.folder, {snapshot.number for snapshot in self.all()})

    def _commit(self, built: Path, manifest: Manifest, labels: Labels) -> None:
        pinned = schema.loads.c.id.in_(sa.bindparam("pinned", manifest.pins.loads, literal_execute=True))
        newest = sa.select(sa.func.max(schema.loads.c.as_of)).where(pinned).scalar_subquery()
        with self._database.begin() as connection:
            # First, because SQLite keeps stewards waiting from a transaction's first write.
            checksums.place(built, self.folder / str(manifest.number), connection)
            row = {"number": manifest.number, "created_at": manifest.created_at, "labels": labels.names}
            connection.execute(_ROWS.insert().values(**row, data_as_of=newest))
            self._catalogue.save(connection)
            if not manifest.erasure:
                connection.execute(schema.held_run.delete())
            if manifest.restores:
                connection.execute(schema.loads.update().values(withdrawn=~pinned & ~schema.IS_SUBMITTED))

    def _last(self, column: sa.Column[int]) -> int:
        with self._database.connect() as connection:
            return connection.scalar(sa.select(sa.func.max(column))) or 0

    def _latest(self, condition: sa.ColumnElement[bool]) -> Snapshot | None:
        query = sa.select(_ROWS).where(condition).order_by(_ROWS.c.number.desc()).limit(1)
        with self._database.connect() as connection:
            row = connection.execute(query).first()
        if row and row.pruned:
            raise InputError(f"Snapshot {row.number} has been pruned. `mdm snapshots` lists those that are left.")
        return self._translated(self._snapshot(row)) if row else None

    def _snapshot(self, row: sa.Row[Any]) -> Snapshot:
        return Snapshot(row.number, row.created_at, self.folder / str(row.number), labels=Labels(row.labels or {}))

    def _translated(self, stored: Snapshot) -> Snapshot:
        today = self._catalogue.labels
        if stored.labels == today:
            return stored
        return Translated(stored.number, stored.created_at, stored.folder, stored, self._derived, labels=today)
