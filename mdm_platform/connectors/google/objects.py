"""Finds and downloads the objects that a gs:// pattern names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from google.cloud import storage

from mdm_platform.store.loads import Stamp

_WILDCARD = re.compile(r"[*?\[{]")
#: How Spark and BigQuery number the parts of one export.
_PART = re.compile(r"^part-\d+.*|\d{12}(?=\.)")
_FIELDS = "items(name,generation,size,timeCreated,contentEncoding),nextPageToken"


@dataclass(frozen=True)
class Objects:
    """Those that make one load."""

    as_of: datetime
    blobs: list[storage.Blob]

    @property
    def stamps(self) -> list[Stamp]:
        """An object that is written again gets a new generation, whatever its content."""
        return [Stamp(path=f"gs://{b.bucket.name}/{b.name}", size=b.size, modified_ns=b.generation) for b in self.blobs]

    @property
    def written_at(self) -> datetime:
        return max(map(_written_at, self.blobs))

    def download(self, folder: Path) -> list[Path]:
        """Streams the very generations that were listed to `folder/<bucket>/<name>`."""
        files = []
        for blob in self.blobs:
            file = folder.joinpath(blob.bucket.name, *(part for part in blob.name.split("/") if part != ".."))
            if blob.content_encoding == "gzip" and file.suffix != ".gz":
                file = file.with_name(f"{file.name}.gz")
            file.parent.mkdir(parents=True, exist_ok=True)
            # Raw, since an object that is unpacked on the way can be neither verified nor resumed.
            blob.download_to_filename(str(file), raw_download=True)
            files.append(file)
        return files


def split_uri(uri: str) -> tuple[str, str]:
    bucket, _, name = uri.removeprefix("gs://").partition("/")
    return bucket, name


def find_objects(
    client: storage.Client, pattern: str, is_delivery: Callable[[Path], bool], date_in: Callable[[str], datetime | None]
) -> list[Objects]:
    """Oldest first. Objects belong together if they name one date, or are the numbered parts of one export."""
    groups: dict[datetime | str, list[storage.Blob]] = defaultdict(list)
    for blob in _matching(client, pattern, is_delivery):
        path = PurePosixPath(blob.name)
        groups[date_in(blob.name) or f"{path.parent}/{_PART.sub('', path.name)}"].append(blob)
    found = [
        Objects(key if isinstance(key, datetime) else max(map(_written_at, blobs)), blobs)
        for key, blobs in groups.items()
    ]
    return sorted(found, key=lambda objects: objects.as_of)


def _matching(client: storage.Client, pattern: str, is_delivery: Callable[[Path], bool]) -> Iterator[storage.Blob]:
    """The pattern names one object, a folder, or whatever its wildcards match. The listing pages by itself."""
    bucket, name = split_uri(pattern)
    wildcard = _WILDCARD.search(name)
    prefix = name[: wildcard.start()] if wildcard else name
    folder = prefix[: prefix.rfind("/") + 1] if wildcard else f"{name.rstrip('/')}/".lstrip("/")
    for blob in client.list_blobs(bucket, prefix=prefix, match_glob=name if wildcard else None, fields=_FIELDS):
        is_inside = blob.name.startswith(folder) and is_delivery(Path(blob.name.removeprefix(folder).lstrip("/")))
        # Consoles and mounts make an empty object to stand for a folder.
        if not blob.name.endswith("/") and (blob.name == name or is_inside):
            yield blob


def _written_at(blob: storage.Blob) -> datetime:
    created: datetime = blob.time_created
    return created.replace(tzinfo=None)
