"""The objects that a gs:// or s3:// pattern names, as a source."""

import gzip
import re
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

from mdm_platform.config.cloud import Google
from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import is_data_file
from mdm_platform.connectors.files.limits import check_expansion
from mdm_platform.connectors.sources.base import Files, History, Reader, stamps_in
from mdm_platform.connectors.sources.bigquery import GOOGLE_SENSOR
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.file_names import SHARD, export_of, group_by_time, is_delivery
from mdm_platform.store.buckets import Bucket, StoredObject, open_bucket, split_uri
from mdm_platform.store.loads import Stamp
from mdm_platform.times import now

#: Each object appears whole, but a full extract may be several, and loading some would delete the others' records.
QUIET = timedelta(seconds=30)

#: Shards that were written so long before all of those ahead of them are left from an earlier export.
_LONGEST_EXPORT = timedelta(minutes=30)

_WILDCARD = re.compile(r"[*?\[{]")


@dataclass(frozen=True)
class Landing:
    """The objects that make one load."""

    as_of: datetime
    objects: list[StoredObject]
    is_dated: bool = False
    problem: str | None = None
    """Why they must not be loaded as they are named."""

    @property
    def stamps(self) -> list[Stamp]:
        return [_stamp(stored) for stored in self.objects]


@dataclass(frozen=True)
class BucketReader(Reader):
    pattern: str
    is_full: bool
    google: Google

    def waiting(self, history: History) -> list[object]:
        with open_bucket(self.pattern, self.google) as bucket:
            return [landing.stamps for landing in self._new(bucket, history) if self._is_settled(landing)]

    @contextmanager
    def deliveries(
        self, history: History, days: Collection[date] | None, *, settled_only: bool
    ) -> Iterator[Iterable[Files]]:
        with open_bucket(self.pattern, self.google) as bucket:
            yield [
                Files(
                    landing.as_of, landing.stamps, landing.is_dated, bucket.scheme, partial(_download, bucket, landing)
                )
                for landing in self._new(bucket, history)
                if (days is None or landing.as_of.date() in days) and (self._is_settled(landing) or not settled_only)
            ]

    def _new(self, bucket: Bucket, history: History) -> list[Landing]:
        known = stamps_in(history)
        found = find_landings(_matching(bucket, split_uri(self.pattern)[1]), history, is_full=self.is_full)
        return [landing for landing in found if not known.issuperset(landing.stamps)]

    def _is_settled(self, landing: Landing) -> bool:
        return not self.is_full or now() - _written_at(landing.objects) >= QUIET


def reader_of(settings: Settings, feed: Feed) -> Reader | None:
    path, google = feed.path or "", settings.google
    if path.startswith("gs://"):
        kind, sensor, minutes = "gcs", GOOGLE_SENSOR, google.sensor_minutes
    elif path.startswith("s3://"):
        kind, sensor, minutes = "s3", "s3_changes", 1
    else:
        return None
    return BucketReader(kind, f"`{path}`", sensor, minutes, None, path, feed.mode == "full", google)


def find_landings(objects: Iterable[StoredObject], history: History, *, is_full: bool) -> list[Landing]:
    """Oldest first. Objects belong together as landed files do, and if they are the numbered parts of one export."""
    exports: dict[str, list[StoredObject]] = defaultdict(list)
    for stored in sorted(objects, key=lambda stored: stored.name):
        exports[export_of(stored.name)].append(stored)
    current = {export: _without_stale(parts, history) for export, parts in exports.items()}
    earlier = {export_of(split_uri(stamp.path)[1]) for stamp in stamps_in(history)}
    dated = [
        Landing(group.as_of, [stored for export in group.paths for stored in current.pop(export)], True, group.problem)
        for group in group_by_time(exports, is_full=is_full, earlier=earlier)
    ]
    undated = [Landing(_written_at(parts), parts) for parts in current.values()]
    return sorted([*dated, *undated], key=lambda landing: landing.as_of)


def _without_stale(parts: list[StoredObject], history: History) -> list[StoredObject]:
    """An export overwrites the parts of the one before. If it has fewer, the last of the old ones stay behind."""
    if len(parts) == 1:
        return parts
    stale = _outlived(_stamp(parts[0]), history)
    current = [part for part in parts if _stamp(part) not in stale]
    if not SHARD.search(parts[0].name):
        return current
    cutoff = current[0].written_at - _LONGEST_EXPORT
    for position, part in enumerate(current):
        if part.written_at < cutoff and _written_at(current[position:]) < cutoff:
            return current[:position]
        cutoff = min(cutoff, part.written_at - _LONGEST_EXPORT)
    return current


def _outlived(first: Stamp, history: History) -> set[Stamp]:
    """What came together with an earlier version of an export's first part.

    Only the first load of each version counts. A later one may hold parts of the next export, which come in no order.
    """
    loads: dict[Stamp, Sequence[Stamp]] = {}
    for stamps in history:
        for version in (stamp for stamp in stamps if stamp.path == first.path and stamp != first):
            loads.setdefault(version, stamps)
    return stamps_in(list(loads.values()))


def _matching(bucket: Bucket, name: str) -> Iterator[StoredObject]:
    """The name is that of one object or a folder, or has wildcards."""
    wildcard = _WILDCARD.search(name)
    prefix = name[: wildcard.start()] if wildcard else name
    folder = prefix[: prefix.rfind("/") + 1] if wildcard else f"{name.rstrip('/')}/".lstrip("/")
    for stored in bucket.objects(prefix, name if wildcard else None):
        is_inside = stored.name.startswith(folder) and is_delivery(Path(stored.name.removeprefix(folder).lstrip("/")))
        # Consoles and mounts make an empty object to stand for a folder.
        if not stored.name.endswith("/") and (stored.name == name or is_inside):
            yield stored


def _download(bucket: Bucket, landing: Landing, folder: Path) -> list[Path]:
    """To `folder/<bucket>/<name>`."""
    if landing.problem:
        raise InputError(f"In {bucket.uri('')}: {landing.problem}")
    files = []
    for stored in landing.objects:
        file = folder.joinpath(bucket.name, *(part for part in stored.name.split("/") if part != ".."))
        file.parent.mkdir(parents=True, exist_ok=True)
        if bucket.download(stored, file) == "gzip" and file.suffix != ".gz":
            packed = file.rename(file.with_name(f"{file.name}.gz"))
            file = packed if is_data_file(packed) else _unpack(packed, file, stored.uri)
        files.append(file)
    return files


def _unpack(packed: Path, file: Path, uri: str) -> Path:
    """For formats such as Parquet, which cannot be read as a stream."""
    try:
        with gzip.open(packed) as source, file.open("wb") as target:
            while chunk := source.read(1 << 20):
                target.write(chunk)
                check_expansion(packed.stat().st_size, target.tell())
    except InputError as error:
        raise InputError(f"Cannot read {uri}: {error}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(
            f"Cannot read {uri}: its Content-Encoding says gzip, and it is not. Upload it again."
        ) from None
    packed.unlink()
    return file


def _stamp(stored: StoredObject) -> Stamp:
    return Stamp(path=stored.uri, size=stored.size, modified_ns=stored.generation)


def _written_at(objects: Iterable[StoredObject]) -> datetime:
    return max(stored.written_at for stored in objects)
