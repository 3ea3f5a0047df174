"""A project's stored state: a folder of immutable Parquet, and a control database that says which of it counts."""

import secrets
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from uuid import uuid4

import sqlalchemy as sa
from filelock import BaseFileLock

from mdm_platform.config.engine import Limits
from mdm_platform.config.project import Project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.store import files, schema, scratch
from mdm_platform.store.database import URL_VARIABLE, open_database
from mdm_platform.store.decisions import Decisions
from mdm_platform.store.erasures import Erasures
from mdm_platform.store.held import Held
from mdm_platform.store.models import Models
from mdm_platform.store.snapshots import Snapshots
from mdm_platform.store.submissions import Submissions

if TYPE_CHECKING:
    from mdm_platform.store.loads import Loads

ID_FILE = "state.id"


class Store:
    """Safe to share between threads, and to open in several processes. Reading takes no lock."""

    def __init__(self, root: Path, database: sa.Engine) -> None:
        self.root = root
        self.database = database
        self._writer_lock = files.lock(root / "writer.lock")
        self.id, erasure_key = _pair_up(root, database)
        self.snapshots = Snapshots(database, root / "snapshots", self._writer_lock)
        self.models = Models(root / "models", self._writer_lock)
        self.decisions = Decisions(database, files.lock(root / "decisions.lock"))
        self.submissions = Submissions(database)
        self.held = Held(database)
        self.erasures = Erasures(database, erasure_key)
        #: For whatever can be built again, as cache/<snapshot>/<anything>. Erasure and pruning delete from it.
        self.cache = root / "cache"

    @classmethod
    def open(cls, project: Project) -> Self:
        root = project.state.resolve()
        root.mkdir(parents=True, exist_ok=True)
        return cls(root, open_database(root))

    @cached_property
    def loads(self) -> "Loads":
        from mdm_platform.store.loads import Loads

        return Loads(self.database, self.root / "loads")

    def writer_lock(self) -> BaseFileLock:
        """Held to load, run, train, roll back, prune or erase. Others wait, and its holder may take it again."""
        return self._writer_lock

    def scratch(self) -> AbstractContextManager[Path]:
        """A private folder on the state's own disk, removed afterwards."""
        return scratch.working_folder(self.root / "scratch")

    @contextmanager
    def reader(self, limits: Limits) -> Iterator[DuckDBEngine]:
        """An engine for work outside a run, which spills to a scratch folder of its own."""
        with self.scratch() as folder, DuckDBEngine(folder, limits) as engine:
            yield engine

    def sweep(self) -> None:
        """Remove what interrupted processes left behind."""
        with self._writer_lock:
            scratch.sweep(self.root / "scratch")
            self.snapshots.sweep()
            with self.database.connect() as connection:
                catalogued = set(connection.scalars(sa.select(schema.loads.c.id)))
            files.keep_only(self.root / "loads", catalogued)

    def prune(self, numbers: Collection[int]) -> None:
        """Delete snapshots, with what was derived from them and the models that only they used."""
        with self._writer_lock:
            self.snapshots.prune(numbers)
            left = self.snapshots.all()
            files.keep_only(self.cache, {snapshot.number for snapshot in left})
            for folder in self.models.folder.glob("*"):
                pinned = [snapshot.manifest.pins.models.get(folder.name, 0) for snapshot in left]
                files.keep_only(folder, {*pinned, max(files.numbered(folder), default=0)})


def _pair_up(root: Path, database: sa.Engine) -> tuple[str, str]:
    """The state's ID and erasure key. With the wrong database, a sweep would take every snapshot for debris."""
    row = _state_row(database)
    if row is None:
        with files.lock(root / "setup.lock"):
            row = _state_row(database) or _begin_state(root, database)
    if not (root / ID_FILE).exists() or (root / ID_FILE).read_text().strip() != row[0]:
        raise InputError(
            f"The control database belongs to another state folder than {root}. "
            f"Each project needs a database of its own: check {URL_VARIABLE}, or restore a backup."
        )
    return row


def _state_row(database: sa.Engine) -> tuple[str, str] | None:
    with database.connect() as connection:
        row = connection.execute(sa.select(schema.state)).first()
    return (row.id, row.erasure_key) if row else None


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
