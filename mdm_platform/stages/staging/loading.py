"""Makes loads. Nothing is stored unless the whole load is sound."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

import pyarrow as pa

from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import Piece, as_texts, read_file
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.building import Building, Origin
from mdm_platform.stages.staging.intake import Intake, require_columns
from mdm_platform.stages.staging.query import run_query
from mdm_platform.store import Store
from mdm_platform.store.loads import Load, Stamp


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
) -> Load:
    """Load files as one. It is `complete` if it is a full extract, which by default the feed's mode tells.

    Downloaded files are known by the `stamps` of their originals.
    """
    complete = feed.mode == "full" if complete is None else complete
    stamps = list(stamps) or [stamp_of(store, file) for file in files]
    origin = Origin(", ".join(file.name for file in files), stamps, _hash_of(files))
    with store.writer_lock(), store.scratch() as scratch:
        building = Building(store, name, feed, as_of, complete, origin, scratch)
        if building.is_same_file() and building.before:
            require_columns(origin.label, building.before.details.columns, feed.needed_columns)
            return building.repeat()
        expected = [] if feed.query else feed.needed_columns
        labels = _labels(files)
        parts = [
            (label, _read_unchanged(store, file, feed, expected, settings.region))
            for label, file in zip(labels, files, strict=True)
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
    with store.writer_lock(), store.scratch() as scratch:
        building = Building(store, name, feed, as_of, complete, Origin(origin, list(stamps), None), scratch)
        return _load(building, [(origin, as_texts(batches))], settings)


def stamp_of(store: Store, file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    return Stamp(path=os.path.relpath(file.resolve(), store.root), size=status.st_size, modified_ns=status.st_mtime_ns)


def _load(building: Building, parts: Sequence[tuple[str, Iterable[Piece]]], settings: Settings) -> Load:
    feed, limits = building.feed, settings.limits
    with DuckDBEngine(building.scratch / "intake", limits) as engine:
        intake = Intake(engine)
        if feed.query:
            with DuckDBEngine(building.scratch / "query", limits) as sealed:
                file = Intake(sealed)
                for label, pieces in parts:
                    file.add(label, pieces, [])
                intake.files, intake.malformed = file.files, file.malformed
                label = f"the query's result for {building.origin.label}"
                intake.add(label, run_query(building.name, feed.query, file), feed.needed_columns)
        else:
            for label, pieces in parts:
                intake.add(label, pieces, feed.needed_columns)
        return building.store_rows(intake, settings.region)


def _read_unchanged(
    store: Store, file: Path, feed: Feed, expected: Sequence[str], region: str | None
) -> Iterator[Piece]:
    stamp = stamp_of(store, file)
    yield from read_file(file, feed, expected=expected, region=region)
    if stamp_of(store, file) != stamp:
        raise InputError(f"{file} changed while it was read. Run again once it is fully written.")


def _labels(files: Sequence[Path]) -> list[str]:
    """The files' names, with as much of their folders as tells them apart."""
    shared = os.path.commonpath([file.absolute().parent for file in files])
    return [file.absolute().relative_to(shared).as_posix() for file in files]


def _hash_of(files: Sequence[Path]) -> str | None:
    """None if a file cannot be opened, which its reader then explains."""
    whole = hashlib.sha256()
    try:
        for file in files:
            with file.open("rb") as opened:
                whole.update(hashlib.file_digest(opened, "sha256").digest())
    except OSError:
        return None
    return whole.hexdigest()
