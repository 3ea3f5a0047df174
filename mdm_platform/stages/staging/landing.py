"""Finds the files that have landed at a feed's `path`, and loads those that are new."""

import glob
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError, MdmError
from mdm_platform.stages.staging.building import reading_of
from mdm_platform.stages.staging.file_names import group_by_time, is_delivery
from mdm_platform.stages.staging.file_versions import FileHistory, LocalFile
from mdm_platform.stages.staging.loading import future_problem, load_files, naming_origin, partly_replaced_problem
from mdm_platform.store import Store
from mdm_platform.store.loads import Load
from mdm_platform.times import now

#: A file counts as fully written once nothing has touched it for so long.
QUIET_SECONDS = 5.0

OnFailure = Callable[[MdmError], None]


@dataclass(frozen=True)
class Landing:
    """Files of one feed that make one load."""

    name: str
    as_of: datetime
    members: tuple[LocalFile, ...]
    is_dated: bool
    """Its time comes from its paths."""
    complete: bool
    problem: str | None = None
    """Why it cannot be loaded, where that shows without reading it."""

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(file.path for file in self.members)

    @property
    def fingerprint(self) -> str:
        """Changes whenever a file is added or written to."""
        return digest_of([self.name, self.problem, *((file.place, file.signature) for file in self.members)], 24)

    @property
    def settled(self) -> bool:
        """No file had been written to lately. Copying tools set the modification time back, but not that of change."""
        moment = time.time()
        times = (at for file in self.members for at in (file.status.st_ctime, file.status.st_mtime))
        return not any(0 <= moment - at < QUIET_SECONDS for at in times)


def discover(project: Project, name: str) -> list[Landing]:
    """All that is at a feed's local path, oldest first."""
    feed = feed_of(project, name)
    dated, undated = _by_date(name, feed, _files(project, feed), ())
    return sorted([*dated, *_by_time(name, feed, undated)], key=lambda landing: landing.as_of)


def unloaded(project: Project, store: Store, name: str) -> list[Landing]:
    """The landings with a file that differs from its path's last version, or was read under other settings."""
    return _Survey(project, store, name).unloaded()


def load_landed(
    project: Project,
    store: Store,
    name: str,
    *,
    day: date | None = None,
    settled_only: bool = False,
    on_failure: OnFailure | None = None,
) -> list[Load]:
    """Load what is new, or only what is of one day. Runs that nobody watches should wait for files to settle."""
    feed, loads = feed_of(project, name), []
    with store.writer_lock(), gathering_failures(on_failure) as fail:
        survey = _Survey(project, store, name)
        survey.refresh()
        for landing in survey.unloaded():
            if day in (None, landing.as_of.date()) and (landing.settled or not settled_only):
                try:
                    loads.append(_load(project, store, feed, landing))
                except InputError as error:
                    fail(error)
    return loads


@contextmanager
def gathering_failures(on_failure: OnFailure | None) -> Iterator[OnFailure]:
    """Gives `on_failure`, or else a function that keeps failures, to raise them together at the end."""
    failures: list[MdmError] = []
    yield on_failure or failures.append
    if failures:
        first = failures[0]
        first.message = "\n".join(dict.fromkeys(failure.message for failure in failures))
        first.args, first.keys = (first.message,), [key for failure in failures for key in failure.keys]
        raise first


def feed_of(project: Project, name: str) -> Feed:
    settings = project.settings
    return settings.facts.get(name) or settings.entities[project.entity_of(name)].sources[name]


def _load(project: Project, store: Store, feed: Feed, landing: Landing) -> Load:
    if landing.problem:
        with naming_origin(landing.name, feed, landing.members[0].place):
            raise InputError(landing.problem)
    return load_files(
        store,
        landing.name,
        feed,
        landing.files,
        landing.as_of,
        settings=project.settings,
        complete=landing.complete,
        root=project.root,
        is_dated=landing.is_dated,
    )


class _Survey:
    """One feed's files, held against its loads."""

    def __init__(self, project: Project, store: Store, name: str) -> None:
        self._store, self._name, self._feed = store, name, feed_of(project, name)
        self._files = _files(project, self._feed)
        self._loads = store.loads.all(name) if self._files else []
        self._history = FileHistory(store, self._loads, list(self._files.values()))
        self._reading: Mapping[str, Any] = reading_of(self._feed)

    def unloaded(self) -> list[Landing]:
        new = {file.path for file in self._files.values() if not self._is_loaded(file)}
        if not new:
            return []
        dated, undated = _by_date(self._name, self._feed, self._files, self._departed_places())
        changed = (landing for landing in dated if new.intersection(landing.files))
        landings = [self._after_earlier(self._without_withdrawn(landing, new)) for landing in changed]
        fresh, again = [], defaultdict(list)
        for file in (file for file in undated if file.path in new):
            earlier = self._history.loads_of(file)
            if earlier and self._history.is_unchanged(file, earlier[-1]):
                again[earlier[-1].id].append(file)
            else:
                fresh.append(file)
        landings += map(self._after_earlier, _by_time(self._name, self._feed, fresh))
        for files in again.values():
            landings.append(self._after_earlier(Landing(self._name, now(), tuple(files), False, self._is_full)))
        return sorted(landings, key=lambda landing: landing.as_of)

    def refresh(self) -> None:
        """Note unchanged files' present times, so that a copied project's are hashed only once."""
        last = {loads[-1].id: loads[-1] for file in self._files.values() if (loads := self._history.loads_of(file))}
        for load in last.values():
            if versions := self._history.refreshed(load):
                self._store.loads.note_files(load, versions)

    @property
    def _is_full(self) -> bool:
        return self._feed.mode == "full"

    def _is_loaded(self, file: LocalFile) -> bool:
        """Withdrawn loads count, or the next run would undo a rollback."""
        for load in reversed(self._history.loads_of(file)):
            if not self._history.is_unchanged(file, load):
                return False
            if load.details.settings == self._reading or not load.withdrawn:
                return load.details.settings == self._reading
        return False

    def _departed_places(self) -> Iterator[str]:
        for load in self._loads:
            if not load.withdrawn:
                pairs = zip(self._history.files_of(load), load.details.files, strict=False)
                yield from (version.place for file, version in pairs if not file)

    def _without_withdrawn(self, landing: Landing, new: set[Path]) -> Landing:
        """A further file of changes must not bring back that day's withdrawn ones. An extract needs all its parts."""

        def stays_out(file: LocalFile) -> bool:
            loads = self._history.loads_of(file)
            own = filter(None, self._history.files_of(loads[-1])) if loads else ()
            return bool(loads) and loads[-1].withdrawn and new.isdisjoint(other.path for other in own)

        members = tuple(file for file in landing.members if landing.complete or not stays_out(file))
        return replace(landing, members=members)

    def _after_earlier(self, landing: Landing) -> Landing:
        """Fits a landing to the last load that was made from any of its paths.

        Files that are read again under new settings keep their time, and what `mdm resolve` made of them. A file put in
        the place of a loaded one comes after it, even if it was written earlier.
        """
        history = self._history
        lasts = {file.path: loads[-1] for file in landing.members if (loads := history.loads_of(file))}
        if not lasts:
            return landing
        last = max(lasts.values(), key=lambda load: load.id)
        own = [file for file in landing.members if lasts.get(file.path) is last]
        is_changed = not all(history.is_unchanged(file, last) for file in own)
        is_whole = len(own) == len(last.details.stamps)
        was_extract = is_whole and last.complete and last.details.settings.get("mode") != "full"
        if not is_changed and len(own) == len(landing.members) and (is_whole or not landing.is_dated):
            return replace(landing, as_of=last.as_of, complete=landing.complete or was_extract)
        if not landing.is_dated:
            return replace(landing, as_of=max(landing.as_of, min(last.as_of, now())))
        if is_changed and not all(history.files_of(last)) and not (landing.complete or last.withdrawn):
            return replace(landing, problem=landing.problem or partly_replaced_problem(own[0].place, last))
        if is_whole and len(own) == len(landing.members):
            return replace(landing, as_of=max(landing.as_of, last.as_of), complete=landing.complete or was_extract)
        return landing


def _by_date(
    name: str, feed: Feed, files: Mapping[str, LocalFile], earlier: Iterable[str]
) -> tuple[list[Landing], list[LocalFile]]:
    """The landings of the files that have a date in their paths, and the other files."""
    is_full = feed.mode == "full"
    groups = group_by_time(files, is_full=is_full, earlier=earlier)
    landings = []
    for group in groups:
        members = tuple(files[path] for path in group.paths)
        problem = group.problem or future_problem(members[0].place, group.as_of)
        landings.append(Landing(name, group.as_of, members, True, is_full, problem))
    dated = {path for group in groups for path in group.paths}
    return landings, [file for path, file in files.items() if path not in dated]


def _by_time(name: str, feed: Feed, files: Sequence[LocalFile]) -> list[Landing]:
    """Files go by the time at which they were written, which a wrong clock cannot put in the future."""
    groups = defaultdict(list)
    for file in files:
        groups[datetime.fromtimestamp(file.status.st_mtime, UTC).replace(tzinfo=None)].append(file)
    return [
        Landing(name, min(written, now()), tuple(members), False, feed.mode == "full")
        for written, members in sorted(groups.items())
    ]


def _files(project: Project, feed: Feed) -> dict[str, LocalFile]:
    """Each data file at a local `path`, by the part of its path that may hold its date."""
    if not feed.path or "://" in feed.path:
        return {}
    written = Path(feed.path).expanduser()
    target = project.root / written
    if target.exists():
        base, found = target, sorted(target.rglob("*")) if target.is_dir() else [target]
    else:
        fixed = list(takewhile(lambda part: not glob.has_magic(part), written.parts))
        base, pattern = project.root.joinpath(*fixed), "/".join(written.parts[len(fixed) :])
        matched = sorted(base.glob(pattern)) if pattern else []
        found = sorted({file for match in matched for file in (match.rglob("*") if match.is_dir() else [match])})
    top = project.root if base.is_relative_to(project.root) else base.parent
    files = {}
    for file in found:
        is_wanted = (file == target or is_delivery(file.relative_to(base))) and not file.is_relative_to(project.state)
        if is_wanted and file.is_file():
            # It may have been moved away since it was listed.
            with suppress(InputError):
                files[file.relative_to(top).as_posix()] = LocalFile.at(file, project.root)
    return files
