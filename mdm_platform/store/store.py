"""A project's stored state: a folder of immutable Parquet, and a control database that says which of it counts."""

import os
import secrets
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from uuid import uuid4

import sqlalchemy as sa

from mdm_platform.config.engine import Limits
from mdm_platform.config.project import Project, Settings
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.store import checksums, files, schema, scratch
from mdm_platform.store.catalogue import Catalogue
from mdm_platform.store.database import ID_FILE, URL_VARIABLE, open_database, require_pair, state_row
from mdm_platform.store.decisions import Decisions
from mdm_platform.store.derived import Derived
from mdm_platform.store.drafts import Drafts
from mdm_platform.store.erasures import Erasures
from mdm_platform.store.held import Held
from mdm_platform.store.locks import Lock, SharedLock
from mdm_platform.store.mirror import RESTORING, Mirror
from mdm_platform.store.models import Models
from mdm_platform.store.snapshots import Snapshots
from mdm_platform.store.submissions import Submissions

if TYPE_CHECKING:
    from mdm_platform.store.loads import Loads

_ELSEWHERE_FILE = "elsewhere"


class Store:
    """Safe to share between threads, and to open in several processes. Reading takes no lock."""

    def __init__(self, root: Path, database: sa.Engine, settings: Settings | None = None) -> None:
        self.root = root
        self.database = database
        #: With state in a bucket, `root` holds only what this machine has fetched from there.
        self.mirror = open_mirror(root, database, settings)
        self._writer_lock = self.lock("writer")
        self.id, erasure_key = self._pair_with_bucket(self.mirror) if self.mirror else _pair_up(root, database)
        self.catalogue = Catalogue(database, settings)
        derived = Derived(root, settings.limits if settings else Limits())
        self.snapshots = Snapshots(database, root / "snapshots", self._writer_lock, self.catalogue, derived)
        self.models = Models(root / "models", self._writer_lock, self.catalogue, derived)
        self.drafts = Drafts(root / "drafts")
        self.decisions = Decisions(database, self.lock("decisions"))
        self.submissions = Submissions(database)
        self.held = Held(database)
        self.erasures = Erasures(database, erasure_key)
        #: For whatever can be built again, as cache/<snapshot>/<anything>. Erasure and pruning delete from it.
        self.cache = root / "cache"

    @classmethod
    def open(cls, project: Project, *, pooled: bool = False) -> Self:
        """For a server, `pooled` keeps connections to SQLite open between requests."""
        return cls(*open_places(project, pooled=pooled), project.settings)

    @cached_property
    def loads(self) -> "Loads":
        from mdm_platform.store.loads import Loads

        return Loads(self.database, self.root / "loads")

    def lock(self, name: str) -> Lock:
        """Among all who share this state."""
        path = self.root / f"{name}.lock"
        return SharedLock(path, self.database) if self.mirror else files.lock(path)

    def writer_lock(self) -> Lock:
        """Held to load, run, train, roll back, prune or erase. Others wait, and its holder may take it again."""
        return self._writer_lock

    def scratch(self) -> AbstractContextManager[Path]:
        """A private folder on the state's own disk, removed afterwards."""
        return scratch.working_folder(self.root / "scratch")

    @contextmanager
    def folder_elsewhere(self, folder: Path) -> Iterator[Path]:
        """A place for work outside the state, under the writer lock. After a kill, the next sweep removes it."""
        files.write_text(self.root / _ELSEWHERE_FILE, str(folder))
        try:
            files.remove(folder)
            yield folder
        finally:
            self._sweep_elsewhere()

    @contextmanager
    def reader(self, limits: Limits) -> Iterator[DuckDBEngine]:
        """An engine for work outside a run, which spills to a scratch folder of its own."""
        with self.scratch() as folder, DuckDBEngine(folder, limits) as engine:
            yield engine

    def sweep(self) -> None:
        """Remove what interrupted processes left behind."""
        with self._writer_lock:
            scratch.sweep(self.root / "scratch")
            self._sweep_elsewhere()
            self.snapshots.sweep()
            with self.database.connect() as connection:
                catalogued = set(connection.scalars(sa.select(schema.loads.c.id)))
            files.keep_only(self.root / "loads", catalogued)
            if self.mirror:
                self.mirror.catch_up()
                self.mirror.sweep()

    def prune(self, numbers: Collection[int]) -> None:
        """Delete snapshots, with what was derived from them and the models that only they used."""
        with self._writer_lock:
            self.snapshots.prune(numbers)
            left = self.snapshots.all()
            files.keep_only(self.cache, {snapshot.number for snapshot in left})
            self.models.prune([snapshot.manifest.pins.models for snapshot in left])
            self.sweep()

    def _pair_with_bucket(self, mirror: Mirror) -> tuple[str, str]:
        """The state's ID and erasure key. With the wrong database, a sweep would take every object for debris."""
        if (row := state_row(self.database)) is None:
            with self.lock("setup"):
                if (row := state_row(self.database)) is None and mirror.is_empty() and RESTORING not in mirror.owners():
                    row = uuid4().hex, secrets.token_hex(32)
                    mirror.claim(row[0])
                    with self.database.begin() as connection:
                        connection.execute(schema.state.insert().values(id=row[0], erasure_key=row[1]))
        if row is None or mirror.owners() != [row[0]]:
            raise InputError(
                f"The control database belongs to another state than {mirror.uri}. Check `state` and {URL_VARIABLE}. "
                "To move a project, back it up, and restore it with the new settings and an empty database."
            )
        if not (file := self.root / ID_FILE).exists() or file.read_text() != row[0]:
            with files.lock(self.root / "mirror.lock"):
                files.keep_out_of_git(self.root)
                files.write_text(file, row[0])
        mirror.catch_up()
        return row

    def _sweep_elsewhere(self) -> None:
        if (note := self.root / _ELSEWHERE_FILE).exists():
            if (folder := Path(note.read_text(encoding="utf-8"))).suffix == ".partial":
                files.remove(folder)
            note.unlink()


def open_places(project: Project, *, pooled: bool = False) -> tuple[Path, sa.Engine]:
    """The local state folder and the control database."""
    if project.settings.state_bucket and not os.environ.get(URL_VARIABLE):
        raise InputError(f"State in a bucket needs its control database on PostgreSQL. Set {URL_VARIABLE}.")
    root = project.state.resolve()
    root.mkdir(parents=True, exist_ok=True)
    return root, open_database(root, pooled=pooled)


def open_mirror(root: Path, database: sa.Engine, settings: Settings | None) -> Mirror | None:
    if settings is None or settings.state_bucket is None:
        return None
    checksums.mirrors[root] = Mirror(root, database, settings.state_bucket, settings.google)
    return checksums.mirrors[root]


def _pair_up(root: Path, database: sa.Engine) -> tuple[str, str]:
    """The state's ID and erasure key."""
    row = state_row(database)
    if row is None:
        with files.lock(root / "setup.lock"):
            row = state_row(database) or _begin_state(root, database)
    require_pair(root, row[0])
    return row


def _begin_state(root: Path, database: sa.Engine) -> tuple[str, str]:
    if files.numbered(root / "loads") or files.numbered(root / "snapshots"):
        raise InputError(
            f"{root} holds loads or snapshots that the control database does not know. "
            f"Set {URL_VARIABLE} as it was for the last run, or restore a backup. Nothing was removed."
        )
    state_id, erasure_key = uuid4().hex, secrets.token_hex(32)
    files.keep_out_of_git(root)
    files.write_text(root / ID_FILE, state_id)
    with database.begin() as connection:
        connection.execute(schema.state.insert().values(id=state_id, erasure_key=erasure_key))
    return state_id, erasure_key
