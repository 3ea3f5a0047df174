"""Finds the files that have landed at a feed's `path`, and loads those that are new."""

import glob
import re
import time
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import takewhile
from pathlib import Path

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import is_data_file
from mdm_platform.digests import digest_of
from mdm_platform.stages.staging.building import reading_of
from mdm_platform.stages.staging.loading import load_files, stamp_of
from mdm_platform.store import Store
from mdm_platform.store.loads import Load

#: A file counts as fully written once nothing has touched it for so long.
QUIET_SECONDS = 5.0

_DATE = re.compile(
    r"(?<![0-9])((?:19|20)\d\d)(?:([-_./]?)(\d\d)\2(\d\d)|/month=(\d\d?)/day=(\d\d?))"
    r"(?:T(\d\d)[-_:]?(\d\d)(?:[-_:]?(\d\d))?|[ _-](\d\d)[-:.](\d\d)[-:.](\d\d)|(\d\d)(\d\d)(\d\d))?(?![0-9])"
)


@dataclass(frozen=True)
class Landing:
    """A feed's files with one `as_of`, which make one load."""

    as_of: datetime
    files: tuple[Path, ...]
    fingerprint: str
    """Changes whenever a file is added or written to."""
    settled: bool
    """No file has been written to lately."""


def date_in_path(path: str) -> datetime | None:
    """The last date in a path, year first, with its time if one plainly follows."""
    for found in reversed(list(_DATE.finditer(path))):
        year, month, day, *clock = (int(part) for part in (found[1], *found.groups()[2:]) if part)
        hour, minute, second = [*clock, 0, 0, 0][:3]
        try:
            return datetime(year, month, day, hour, minute, second)
        except ValueError:
            continue
    return None


def discover(project: Project, name: str) -> list[Landing]:
    """All that is at a feed's local path, oldest first."""
    path = feed_of(project, name).path
    if not path or "://" in path:
        return []
    groups: dict[datetime, dict[Path, tuple[int, int, float]]] = defaultdict(dict)
    for file, named in _files(project, path):
        try:
            status = file.stat()
        except FileNotFoundError:
            continue
        as_of = date_in_path(named) or datetime.fromtimestamp(status.st_mtime, UTC).replace(tzinfo=None)
        # Copying tools set the modification time back, but not the time of the last change.
        touched = max(status.st_ctime, status.st_mtime if status.st_mtime <= time.time() else 0)
        groups[as_of][file] = (status.st_size, status.st_mtime_ns, touched)
    return [_landing(name, as_of, files) for as_of, files in sorted(groups.items())]


def unloaded(project: Project, store: Store, name: str) -> list[Landing]:
    """The landings that no load holds as they are now, under the feed's present settings."""
    known, reading = store.loads.all(name), reading_of(feed_of(project, name))
    loaded = [set(load.details.stamps) for load in known if load.details.settings == reading]
    stamped = ((landing, {stamp_of(store, file) for file in landing.files}) for landing in discover(project, name))
    return [landing for landing, stamps in stamped if not any(stamps <= held for held in loaded)]


def load_landed(
    project: Project, store: Store, name: str, *, day: date | None = None, settled_only: bool = False
) -> list[Load]:
    """Load what is new, or only what is of one day. Runs that nobody watches should wait for files to settle."""
    feed, loads = feed_of(project, name), []
    with store.writer_lock():
        for landing in unloaded(project, store, name):
            if day in (None, landing.as_of.date()) and (landing.settled or not settled_only):
                as_of, complete = _standing(store, name, feed, landing)
                loads.append(
                    load_files(store, name, feed, landing.files, as_of, complete=complete, settings=project.settings)
                )
    return loads


def feed_of(project: Project, name: str) -> Feed:
    settings = project.settings
    return settings.facts.get(name) or settings.entities[project.entity_of(name)].sources[name]


def _standing(store: Store, name: str, feed: Feed, landing: Landing) -> tuple[datetime, bool]:
    """A landing's time, and whether it is a full extract.

    Files read again under new settings keep what `mdm resolve` gave them. A file put in the place of a loaded
    one comes after it, even if it was written earlier.
    """
    stamps, is_full = {stamp_of(store, file) for file in landing.files}, feed.mode == "full"
    paths = {stamp.path for stamp in stamps}
    for load in reversed(store.loads.all(name)):
        if set(load.details.stamps) == stamps:
            return load.as_of, is_full or (load.complete and load.details.settings.get("mode") != "full")
        if {stamp.path for stamp in load.details.stamps} == paths:
            return max(load.as_of, landing.as_of), is_full
    return landing.as_of, is_full


def _files(project: Project, path: str) -> list[tuple[Path, str]]:
    """Each data file, and the part of its path that may hold its date."""
    written = Path(path).expanduser()
    target = project.root / written
    if target.exists():
        base, found = target, sorted(target.rglob("*")) if target.is_dir() else [target]
    else:
        fixed = list(takewhile(lambda part: not glob.has_magic(part), written.parts))
        base, pattern = project.root.joinpath(*fixed), "/".join(written.parts[len(fixed) :])
        matched = sorted(base.glob(pattern)) if pattern else []
        found = sorted({file for match in matched for file in (match.rglob("*") if match.is_dir() else [match])})
    top = project.root if base.is_relative_to(project.root) else base.parent
    return [
        (file, file.relative_to(top).as_posix())
        for file in found
        if file.is_file()
        and (file == target or is_delivery(file.relative_to(base)))
        and not file.is_relative_to(project.state)
    ]


def is_delivery(file: Path) -> bool:
    """Whether a path inside a landing folder is to be loaded.

    Tools write under hidden or temporary names, and rename when they are done.
    """
    return is_data_file(file) and not any(part.startswith((".", "_", "~")) for part in file.parts)


def _landing(name: str, as_of: datetime, files: dict[Path, tuple[int, int, float]]) -> Landing:
    described = [name, as_of.isoformat(), *((file.name, size, modified) for file, (size, modified, _) in files.items())]
    settled = all(size and time.time() - touched >= QUIET_SECONDS for size, _, touched in files.values())
    return Landing(as_of, tuple(files), digest_of(described, 24), settled)
