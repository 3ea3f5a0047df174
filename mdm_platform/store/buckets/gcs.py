"""A bucket in Cloud Storage."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from google.cloud import storage

from mdm_platform.store.buckets.base import Bucket, Marks, StoredObject
from mdm_platform.store.buckets.google_errors import explained
from mdm_platform.times import naive_utc

_ROLES = "The account needs roles/storage.objectViewer to read a bucket, and roles/storage.objectUser to publish."
_FIELDS = "items(name,generation,size,timeCreated,contentEncoding,metadata),nextPageToken"


class GcsBucket(Bucket):
    scheme = "gs://"

    def __init__(self, client: storage.Client, name: str) -> None:
        self.name = name
        self._bucket = client.bucket(name)
        self._listed: dict[StoredObject, storage.Blob] = {}

    def objects(self, prefix: str, glob: str | None = None) -> Iterator[StoredObject]:
        for blob in self._bucket.list_blobs(prefix=prefix, match_glob=glob, fields=_FIELDS):
            created = naive_utc(blob.time_created)
            stored = StoredObject(self.uri(blob.name), blob.size, created, blob.generation, str(blob.generation))
            self._listed[stored] = blob
            yield stored

    def download(self, stored: StoredObject, file: Path) -> str | None:
        blob = self._listed[stored]
        encoding: str | None = blob.content_encoding
        # Raw, since an object that is unpacked on the way can be neither verified nor resumed.
        blob.download_to_filename(str(file), raw_download=True)
        return encoding

    def marks(self, stored: StoredObject) -> Marks:
        return self._listed[stored].metadata or {}

    def upload(self, name: str, file: Path, marks: Marks) -> None:
        # With a precondition the client retries the upload, and it can replace nothing.
        self._marked(name, marks).upload_from_filename(file, if_generation_match=0)

    def swap(self, name: str, document: str, marks: Marks, replacing: StoredObject | None) -> None:
        blob = self._marked(name, marks)
        blob.cache_control = "no-store"
        blob.upload_from_string(
            document, "application/json", if_generation_match=int(replacing.tag if replacing else 0)
        )

    def delete(self, stored: StoredObject) -> None:
        self._listed[stored].delete(if_generation_match=int(stored.tag))

    def abort_uploads(self, prefix: str) -> None:
        """Cloud Storage cannot list unfinished uploads. Nobody can read them, and they expire within a week."""

    def _marked(self, name: str, marks: Marks) -> storage.Blob:
        blob = self._bucket.blob(name)
        blob.metadata = dict(marks)
        return blob


@contextmanager
def open_gcs(name: str, project: str | None) -> Iterator[GcsBucket]:
    with explained("Cloud Storage", _ROLES), closing(storage.Client(project)) as client:
        yield GcsBucket(client, name)
