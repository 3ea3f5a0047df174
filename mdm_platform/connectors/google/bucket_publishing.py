"""Publishes a snapshot as Parquet: a new folder of objects, and then `current.json`, which points to them."""

import json
from collections.abc import Mapping

from google.cloud import storage

from mdm_platform.config.engine import Limits
from mdm_platform.connectors.editions import Edition
from mdm_platform.connectors.google.objects import split_uri
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.bigquery.dataset import OWNER_LABEL
from mdm_platform.errors import InputError
from mdm_platform.store import Store

POINTER = "current.json"

_EDITIONS = "snapshots/"


def publish_folder(client: storage.Client, uri: str, store: Store, edition: Edition, limits: Limits) -> bool:
    """Returns whether anything had to be written. The caller holds the writer lock."""
    bucket_name, folder = split_uri(uri)
    bucket, prefix = client.bucket(bucket_name), f"{folder.rstrip('/')}/" if folder else ""
    stored = {blob.name: blob for blob in client.list_blobs(bucket, prefix=prefix + _EDITIONS)}
    tables = edition.tables()
    objects = {table: f"{prefix}{_EDITIONS}{edition.id}/{table}.parquet" for table in tables}
    pointer = bucket.get_blob(prefix + POINTER)
    for blob in filter(None, [pointer, *map(stored.get, objects.values())]):
        if _marks(blob).get(OWNER_LABEL) != edition.owner:
            raise InputError(
                f"gs://{bucket_name}/{blob.name} was not made by this project. Choose another publish.gcs."
            )
    marks = {OWNER_LABEL: edition.owner, "edition": edition.id, "erasure": str(edition.erasure)}
    missing = [table for table in tables if objects[table] not in stored]
    with store.scratch() as scratch, DuckDBEngine(scratch, limits) as engine:
        for table in missing:
            engine.write_for_others(tables[table].query, scratch / table)
            (file,) = (scratch / table).iterdir()
            # With a precondition the client retries the upload, and it can replace nothing.
            _marked(bucket, objects[table], marks).upload_from_filename(file, if_generation_match=0)
            file.unlink()
    moved = _marks(pointer).get("edition") != edition.id
    previous = _marks(pointer).get("edition" if moved else "previous", "")
    if moved:
        uris = {table: f"gs://{bucket_name}/{name}" for table, name in objects.items()}
        content = json.dumps({"snapshot": edition.snapshot.number, "edition": edition.id, "tables": uris}, indent=2)
        blob = _marked(bucket, prefix + POINTER, marks | {"previous": previous})
        blob.cache_control = "no-store"
        blob.upload_from_string(content, "application/json", if_generation_match=pointer.generation if pointer else 0)
    for blob in stored.values():
        if _is_obsolete(_marks(blob), edition, previous):
            blob.delete(if_generation_match=blob.generation)
    return moved or bool(missing)


def _is_obsolete(marks: Mapping[str, str], edition: Edition, previous: str) -> bool:
    """The edition before stays for readers who are halfway through it, unless it holds someone since erased."""
    in_use = marks.get("edition") in (edition.id, previous) and marks.get("erasure") == str(edition.erasure)
    return marks.get(OWNER_LABEL) == edition.owner and not in_use


def _marks(blob: storage.Blob | None) -> Mapping[str, str]:
    return (blob.metadata if blob else None) or {}


def _marked(bucket: storage.Bucket, name: str, marks: Mapping[str, str]) -> storage.Blob:
    blob = bucket.blob(name)
    blob.metadata = dict(marks)
    return blob
