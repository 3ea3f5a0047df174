"""Makes loads. Nothing is stored unless the whole load is sound."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Facts, Feed
from mdm_platform.connectors.files import Piece, as_texts, read_file
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.building import Building, Origin, reading_of
from mdm_platform.stages.staging.file_names import export_of
from mdm_platform.stages.staging.file_versions import FileHistory, LocalFile, joint_hash
from mdm_platform.stages.staging.intake import Intake, require_columns
from mdm_platform.stages.staging.query import run_query
from mdm_platform.store import Store
from mdm_platform.store.loads import Load, Stamp
from mdm_platform.times import now

#: No time zone is further ahead of UTC, nor is a date without a time longer.
_DAY = timedelta(days=1)

#: A file's name in messages, its name in `rejects`, and its rows.
_Part = tuple[str, str, Iterable[Piece]]


def load_files(
    store: Store,
    name: str,
    feed: Feed,
    files: Sequence[Path],
    as_of: datetime,
    *,
    settings: Settings,
    complete: bool | None = None,
    stamps: Sequence[Stamp] = (),
    root: Path | None = None,
    is_dated: bool = False,
) -> Load:
    """Load files as one. It is `complete` if it is a full extract, which by default the feed's mode tells.

    Local files are known by their places under `root`, the project's folder, and downloaded ones by the `stamps` of
    their originals. If `as_of` is the date in their paths, they take the place of the loads made from those paths.
    """
    complete = feed.mode == "full" if complete is None else complete
    with naming_origin(name, feed, str(files[0])):
        local = [LocalFile.at(file, root) for file in files]
    shown = local[0].place + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")
    with naming_origin(name, feed, *(file.place for file in local)), store.writer_lock(), store.scratch() as scratch:
        known = store.loads.all(name)
        _refuse_the_future(shown, as_of, known)
        if stamps:
            replaced = _replaced_objects(store, known, stamps, complete) if is_dated else []
        else:
            replaced = _replaced_files(store, feed, known, local, is_dated)
        versions = [file.version() for file in local]
        origin = Origin(
            label=", ".join(file.name for file in files),
            shown=shown,
            stamps=list(stamps) or [file.stamp(store) for file in local],
            file_hash=joint_hash(version.digest for version in versions),
            files=[] if stamps else versions,
            replaces=replaced,
            current_at=_current_at(as_of, local) if is_dated else None,
        )
        building = Building(store, name, feed, as_of, complete, origin, scratch)
        if building.is_same_file() and building.before:
            require_columns(shown, building.before.details.columns, feed.needed_columns)
            return building.repeat()
        parts = [
            (file.place, label, _read_unchanged(file, feed, settings.region))
            for label, file in zip(_labels(files), local, strict=True)
        ]
        return _load(building, parts, settings)


def load_batches(
    store: Store,
    name: str,
    feed: Feed,
    batches: Iterable[pa.RecordBatch],
    as_of: datetime,
    *,
    origin: str,
    settings: Settings,
    complete: bool | None = None,
    stamps: Sequence[Stamp] = (),
) -> Load:
    """Load Arrow batches of any types. `origin` stands for the file in messages and rejects."""
    complete = feed.mode == "full" if complete is None else complete
    with naming_origin(name, feed, None), store.writer_lock(), store.scratch() as scratch:
        described = Origin(label=origin, shown=origin, stamps=list(stamps))
        building = Building(store, name, feed, as_of, complete, described, scratch)
        return _load(building, [(origin, origin, as_texts(batches))], settings)


@contextmanager
def naming_origin(name: str, feed: Feed, *files: str | None) -> Iterator[None]:
    """Make an error say which source it is about, and which file: the one that it names, or else the first."""
    try:
        yield
    except InputError as error:
        error.message = f"{'Fact table' if isinstance(feed, Facts) else 'Source'} '{name}': {error.message}"
        file = next((file for file in files if file and file in error.message), files[0])
        error.args, error.source, error.file = (error.message,), name, error.file or file
        raise


def future_problem(shown: str, as_of: datetime) -> str | None:
    if as_of <= now() + _DAY:
        return None
    return (
        f"{shown} is dated {as_of:%Y-%m-%d}, which is in the future, so no later delivery would count. "
        "Correct the date. Nothing was loaded."
    )


def _refuse_the_future(shown: str, as_of: datetime, known: Sequence[Load]) -> None:
    if problem := future_problem(shown, as_of):
        raise InputError(problem)
    for load in known:
        if not load.withdrawn and load.as_of > now() + _DAY:
            raise InputError(
                f"{shown} would not count, since load {load.id} ({load.details.origin}) is dated "
                f"{load.as_of:%Y-%m-%d}, which is in the future. Drop that with `mdm loads --withdraw {load.id}`."
            )


def _replaced_files(
    store: Store, feed: Feed, known: Sequence[Load], files: Sequence[LocalFile], is_dated: bool
) -> list[Load]:
    """The loads whose every file comes again: corrected under its date, or unchanged but under other settings."""
    history, reading = FileHistory(store, known, files), reading_of(feed)

    def is_read_again(load: Load) -> bool:
        own = filter(None, history.files_of(load))
        return load.details.settings != reading and all(history.is_unchanged(file, load) for file in own)

    covered = [load for load in known if load.details.stamps and all(history.files_of(load))]
    if is_dated:
        return covered
    # An undated file may have had this content before it had another, and that delivery still counts.
    return list(takewhile(is_read_again, sorted(covered, key=lambda load: -load.id)))


def _replaced_objects(store: Store, known: Sequence[Load], stamps: Sequence[Stamp], complete: bool) -> list[Load]:
    """The loads whose every object comes again under its date, or whose export was written anew in fewer parts."""
    paths, present, replaced = {stamp.path for stamp in stamps}, set(stamps), []
    for load in known:
        again = [stamp for stamp in load.details.stamps if stamp.path in paths]
        gone = {export_of(stamp.path) for stamp in load.details.stamps if stamp.path not in paths}
        rewritten = [stamp.path for stamp in again if stamp not in present]
        kept = {export_of(stamp.path) for stamp in again if stamp in present}
        is_whole = again and gone <= set(map(export_of, rewritten)) - kept
        if is_whole or (rewritten and complete):
            replaced.append(load)
        elif rewritten and not load.withdrawn and load.id not in store.loads.replaced():
            raise InputError(partly_replaced_problem(rewritten[0], load))
    return replaced


def partly_replaced_problem(shown: str, load: Load) -> str:
    return (
        f"{shown} has been replaced, but other files of its load are gone. Put them back, or drop all "
        f"of the first version with `mdm loads --withdraw {load.id}`."
    )


def _current_at(as_of: datetime, files: Sequence[LocalFile]) -> datetime:
    """A date alone stands for its whole day, but no file knows of what came after it was written."""
    written = datetime.fromtimestamp(max(file.status.st_mtime for file in files), UTC).replace(tzinfo=None)
    return max(min(written, as_of + _DAY if as_of.time() == time() else as_of), as_of - _DAY)


def _load(building: Building, parts: Sequence[_Part], settings: Settings) -> Load:
    feed, limits = building.feed, settings.limits
    with DuckDBEngine(building.scratch / "intake", limits) as engine:
        intake = Intake(engine)
        if feed.query:
            with DuckDBEngine(building.scratch / "query", limits) as sealed:
                file = Intake(sealed)
                for shown, label, pieces in parts:
                    file.add(shown, pieces, [], label)
                intake.files, intake.labels, intake.malformed = file.files, file.labels, file.malformed
                shown, label = (f"the query's result for {it}" for it in (building.origin.shown, building.origin.label))
                intake.add(shown, run_query(building.name, feed.query, file), feed.needed_columns, label)
        else:
            for shown, label, pieces in parts:
                intake.add(shown, pieces, feed.needed_columns, label)
        return building.store_rows(intake, settings.region)


def _read_unchanged(file: LocalFile, feed: Feed, region: str | None) -> Iterator[Piece]:
    yield from read_file(file.path, feed, expected=[] if feed.query else feed.needed_columns, region=region)
    after = LocalFile.at(file.path, None).status
    if (after.st_size, after.st_mtime_ns) != (file.status.st_size, file.status.st_mtime_ns):
        raise InputError(f"{file.place} changed while it was read. Run again once it is fully written.")


def _labels(files: Sequence[Path]) -> list[str]:
    """The files' names, with as much of their folders as tells them apart."""
    shared = os.path.commonpath([file.absolute().parent for file in files])
    return [file.absolute().relative_to(shared).as_posix() for file in files]
