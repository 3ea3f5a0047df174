"""The project as the server sees it: always one whole snapshot, and the decisions made since."""

import logging
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from threading import Lock
from typing import Any, TypeVar, cast

from fastapi import HTTPException
from sqlalchemy.exc import SQLAlchemyError

from mdm_platform.config.loading import load_project
from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.errors import InputError, MdmError
from mdm_platform.stewardship.decisions import lists_digest, rulings_in_force
from mdm_platform.stewardship.decisions.journal import LoggedDecision, read_journal
from mdm_platform.stewardship.decisions.log import standing
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.stewardship.review import Queue
from mdm_platform.store import Snapshot, Store, runs
from mdm_platform.web.runs import Runs
from mdm_platform.web.view import Version, View

T = TypeVar("T")

#: Requests wait this long for a new snapshot to open, and after that the old one answers them.
_PATIENCE_SECONDS = 3
_RETRY_SECONDS = 30
CANNOT_OPEN = "The current snapshot could not be opened. The server's log says why."
_log = logging.getLogger("uvicorn.mdm")


class Master:
    """Safe to share between threads."""

    def __init__(self, project: Project, first_type: str | None = None) -> None:
        self._project = project
        self.first_type = first_type
        self.store = Store.open(project, pooled=True)
        self.run_log = runs.Runs(self.store.database)
        self.runs = Runs(project.root, self.store)
        self._lock = Lock()
        self._queue_lock = Lock()
        self._settings_lock = Lock()
        self._settings_written: list[int] = []
        self._opener = ThreadPoolExecutor(1, "open-snapshot")
        self._opening: tuple[Version, float, Future[View]] | None = None
        self._view: View | None = None
        self._remembered: dict[Hashable, tuple[Hashable, Any]] = {}

    @property
    def project(self) -> Project:
        """mdm.yaml as it is now, or as it last was while it holds a mistake."""
        self._follow_settings()
        return self._project

    def view(self, *, block: bool = True) -> View | None:
        """None if nothing is published, or if nothing is open yet and the caller will not wait."""
        self._follow_settings()
        snapshot = self.store.snapshots.current()
        if snapshot is None:
            return None
        version = Version(snapshot.number, self.store.erasures.last_finished())
        with self._lock:
            if self._view and self._view.version >= version:
                return self._view
            if self._view and self._view.version.erasure != version.erasure:
                self._view = None
            if self._needs_opening(version):
                self._opening = version, time.monotonic(), self._opener.submit(self._open, snapshot, version)
            assert self._opening is not None
            _, started, opening = self._opening
        if block:
            wait([opening], max(0, started + _PATIENCE_SECONDS - time.monotonic()) if self._view else None)
        with self._lock:
            is_latest = self._opening is not None and self._opening[2] is opening
            if is_latest and opening.done() and not opening.exception():
                self._view = opening.result()
            elif is_latest and opening.done() and block and self._view is None:
                raise HTTPException(500, CANNOT_OPEN)
            if self._view or is_latest or not block:
                return self._view
        return self.view()

    @property
    def cannot_open(self) -> bool:
        """The last attempt to open a snapshot failed."""
        opening = self._opening
        return opening is not None and opening[2].done() and opening[2].exception() is not None

    def look(self) -> None:
        """Begin to open the current snapshot, if it is new."""
        try:
            self.view(block=False)
        except (SQLAlchemyError, MdmError, OSError) as error:
            _log.warning("The project's state could not be read (%s).", type(error).__name__)

    def rulings(self, entity_name: str) -> Rulings:
        """For display. A faulty list stops runs and decisions, and must not stop lookups too."""
        project, store = self.project, self.store
        try:
            state = self._log_state(), lists_digest(project, project.entity_name(entity_name))
            return self.remember(("rulings", entity_name), state, lambda: rulings_in_force(store, project, entity_name))
        except InputError:
            return Rulings(standing(store.decisions.all(entity_name)))

    def queue(self, view: View, entity_name: str) -> Queue:
        """Its doubts are found when the first caller needs them, which takes time in step with the compared pairs."""
        find = partial(Queue.of, self.store, view.snapshot, entity_name, view.indexes[entity_name].entity_of)
        with self._queue_lock:
            return self.remember(("doubts", entity_name), view.version, find)

    def journal(self) -> list[LoggedDecision]:
        snapshot = self.store.snapshots.current()
        state = self._log_state(), snapshot and snapshot.number
        return self.remember("journal", state, lambda: read_journal(self.store))

    def remember(self, subject: Hashable, state: Hashable, compute: Callable[[], T]) -> T:
        """Keeps one result for each subject, until the state that it depends on changes."""
        known = self._remembered.get(subject)
        if known is None or known[0] != state:
            known = self._remembered[subject] = state, compute()
        return cast(T, known[1])

    def _follow_settings(self) -> None:
        """Read the settings again if they have changed. After a rename, what was read before is dropped."""
        with self._settings_lock, suppress(InputError, OSError):
            watched = (self._project.root / file for file in (CONFIG_FILE, *self._project.map_files))
            written = [file.stat().st_mtime_ns for file in watched if file.exists()]
            if written == self._settings_written:
                return
            self._settings_written, names = written, self.store.catalogue.version
            project = load_project(self._project.root)
            self.store.catalogue.follow(project.settings)
            self._project = project
            if self.store.catalogue.version != names:
                with self._lock:
                    self._view = self._opening = None
                    self._remembered.clear()

    def _open(self, snapshot: Snapshot, version: Version) -> View:
        try:
            return View(self.store, snapshot, version)
        except Exception:
            _log.exception("Snapshot %d could not be opened. It will be tried again.", snapshot.number)
            raise

    def _log_state(self) -> tuple[int, int]:
        return self.store.decisions.last_id(), self.store.erasures.last_finished()

    def _needs_opening(self, version: Version) -> bool:
        if self._opening is None or self._opening[0] < version:
            return True
        return self.cannot_open and time.monotonic() > self._opening[1] + _RETRY_SECONDS
