"""Publishes a snapshot as Parquet: a new folder of objects, and then `current.json`, which points to them."""

import json

from mdm_platform.config.engine import Limits
from mdm_platform.connectors.editions import Edition
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.store import Store
from mdm_platform.store.buckets.base import Bucket, Marks

POINTER = "current.json"

_EDITIONS = "snapshots/"
_OWNER = "mdm_state"


def publish_folder(bucket: Bucket, folder: str, store: Store, edition: Edition, limits: Limits) -> bool:
    """Returns whether anything had to be written. The caller holds the writer lock."""
    prefix = f"{folder.rstrip('/')}/" if folder else ""
    tables = edition.tables()
    names = {table: f"{prefix}{_EDITIONS}{edition.id}/{table}.parquet" for table in tables}
    pointer = next((found for found in bucket.objects(prefix + POINTER) if found.name == prefix + POINTER), None)
    stored = {found: bucket.marks(found) for found in filter(None, [pointer, *bucket.objects(prefix + _EDITIONS)])}
    for found, marks in stored.items():
        if (found == pointer or found.name in names.values()) and marks.get(_OWNER) != edition.owner:
            raise InputError(f"{found.uri} was not made by this project. Choose another folder in `publish`.")
    held = stored.pop(pointer) if pointer else {}
    own = {_OWNER: edition.owner, "edition": edition.id, "erasure": str(edition.erasure)}
    missing = [table for table in tables if names[table] not in {found.name for found in stored}]
    with store.scratch() as scratch, DuckDBEngine(scratch, limits) as engine:
        for table in missing:
            engine.write_for_others(tables[table].query, scratch / table)
            (file,) = (scratch / table).iterdir()
            bucket.upload(names[table], file, own)
            file.unlink()
    moved = held.get("edition") != edition.id
    previous = held.get("edition" if moved else "previous", "")
    if moved or missing:
        uris = {table: bucket.uri(name) for table, name in names.items()}
        document = json.dumps({"snapshot": edition.snapshot.number, "edition": edition.id, "tables": uris}, indent=2)
        bucket.swap(prefix + POINTER, document, own | {"previous": previous}, pointer)
    for found, marks in stored.items():
        if _is_obsolete(marks, edition, previous):
            bucket.delete(found)
    bucket.abort_uploads(prefix + _EDITIONS)
    return moved or bool(missing)


def _is_obsolete(marks: Marks, edition: Edition, previous: str) -> bool:
    """The edition before stays for readers who are halfway through it, unless it holds someone since erased."""
    in_use = marks.get("edition") in (edition.id, previous) and marks.get("erasure") == str(edition.erasure)
    return marks.get(_OWNER) == edition.owner and not in_use
