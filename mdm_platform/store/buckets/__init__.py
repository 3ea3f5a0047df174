"""Cloud Storage and S3 behind one interface. A service's client is imported only when a project uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from mdm_platform.config.cloud import Google
from mdm_platform.config.extras import needing_extra
from mdm_platform.store.buckets.base import Bucket, Marks, StoredObject, split_uri

__all__ = ["Bucket", "Marks", "StoredObject", "open_bucket", "split_uri"]


@contextmanager
def open_bucket(uri: str, google: Google) -> Iterator[Bucket]:
    """The bucket of a gs:// or s3:// address. Inside, the service's errors are put in words that name the remedy."""
    name, _ = split_uri(uri)
    if uri.startswith("s3://"):
        with needing_extra("s3", "S3"):
            from mdm_platform.store.buckets.s3 import open_s3

        with open_s3(name) as s3:
            yield s3
    else:
        from mdm_platform.store.buckets.gcs import open_gcs

        with open_gcs(name, google.project) as gcs:
            yield gcs
