"""Published results. A snapshot exists once its row is in the control database; a folder without one is debris."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import sqlalchemy as sa
from filelock import BaseFileLock

from mdm_platform.engines import Engine
from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import files, schema
from mdm_platform.store.manifest import MANIFEST_FILE, Manifest, Pins
from mdm_platform.tables import CHANGES
from mdm_platform.times import now

_ROWS = schema.snapshots


@dataclass(frozen=True)
class Snapshot:
    number: int
    created_at: datetime
    folder: Path

    def table(self, entity: str, name: str) -> Path:
        return self.folder / entity / name

    def has(self, entity: str, name: str) -> bool:
        return self.table(entity, name).is_dir()

    def find(self, entity: str, name: str) -> Path | None:
        return self.table(entity, name) if self.has(entity, name) else None

    def read(self, engine: Engine, entity: str, *names: str) -> None:
        """Give an engine these tables, under their own names."""
        for name in names:
            engine.read(name, self.table(entity, name))

    def entities(self) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir() if path.is_dir() and path.name[0].isalpha())

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate_json((self.folder / MANIFEST_FILE).read_bytes())


@dataclass(frozen=True)
class Draft(Snapshot):
    """A snapshot being built in scratch. It has no manifest until it is published."""

    parent: Snapshot | None
    last_erasure: int

    def previous(self, entity: str, name: str) -> Path | None:
        return self.parent.find(entity, name) if self.parent else None

    def inherit(self, entity: str) -> None:
        """Take the tables of an entity type that was not run again from the parent. None of its records changed."""
        assert self.parent is not None
        files.share(self.parent.folder / entity, self.folder / entity)
        if changes := self.find(entity, "changes"):
            files.remove(changes)
            changes.mkdir()
            pq.write_table(CHANGES.empty_table(), changes / "part-0.parquet")


class Snapshots:
    def __init__(self, database: sa.Engine, folder: Path, writer_lock: BaseFileLock) -> None:
        self._database = database
        self._writer_lock = writer_lock
        self.folder = folder

    def current(self) -> Snapshot | None:
        return self._latest(sa.true())

    def all(self) -> list[Snapshot]:
        """Those that have not been pruned, oldest first."""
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

    def time_before(self, time: datetime) -> datetime:
        """When the last snapshot before a time was made, even if it has been pruned."""
        query = sa.select(sa.func.max(_ROWS.c.created_at)).where(_ROWS.c.created_at < time)
        with self._database.connect() as connection:
            return connection.scalar(query) or datetime.min

    def draft(self, scratch: Path) -> Draft:
        """Begin the successor of the current snapshot, inside a folder from `Store.scratch`."""
        parent = self.current()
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
        ends_hold: bool = True,
    ) -> Snapshot:
        """Make a draft current, unless its parent no longer is.

        A rollback withdraws the loads that it does not pin, in the same transaction.
        """
        manifest = Manifest(
            number=draft.number,
            created_at=draft.created_at,
            pins=pins,
            summaries=summaries or {},
            checks=checks or [],
            restores=restores,
        )
        (draft.folder / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        published = Snapshot(draft.number, draft.created_at, self.folder / str(draft.number))
        with self._writer_lock:
            if self._last(_ROWS.c.number) != draft.number - 1 or self._last(schema.erasures.c.id) != draft.last_erasure:
                raise MdmError("Another run or an erasure finished first, so this run published nothing. Run again.")
            files.remove(published.folder)
            files.move_into_place(draft.folder, published.folder)
            self._commit(manifest, ends_hold)
        return published

    def prune(self, numbers: Collection[int]) -> None:
        with self._writer_lock:
            with self._database.begin() as connection:
                connection.execute(_ROWS.update().where(_ROWS.c.number.in_(numbers)).values(pruned=True))
            self.sweep()

    def sweep(self) -> None:
        with self._writer_lock:
            files.keep_only(self.folder, {snapshot.number for snapshot in self.all()})

    def _commit(self, manifest: Manifest, ends_hold: bool) -> None:
        pinned = schema.loads.c.id.in_(sa.bindparam("pinned", manifest.pins.loads, literal_execute=True))
        newest = sa.select(sa.func.max(schema.loads.c.as_of)).where(pinned).scalar_subquery()
        with self._database.begin() as connection:
            connection.execute(
                _ROWS.insert().values(number=manifest.number, created_at=manifest.created_at, data_as_of=newest)
            )
            if ends_hold:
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
        return self._snapshot(row) if row else None

    def _snapshot(self, row: sa.Row[Any]) -> Snapshot:
        return Snapshot(row.number, row.created_at, self.folder / str(row.number))
