"""Sources that are not local files. A kind of source is one module with a `Reader`, and a line in `_KINDS`."""

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.sources import bigquery, buckets, databases
from mdm_platform.connectors.sources.base import UNDATED, Delivery, Files, History, Reader, Rows

__all__ = ["UNDATED", "Delivery", "Files", "History", "Reader", "Rows", "reader_of"]

_KINDS = (bigquery.reader_of, buckets.reader_of, databases.reader_of)


def reader_of(project: Project, feed: Feed) -> Reader | None:
    """None for a feed of local files."""
    return next((reader for kind in _KINDS if (reader := kind(project.settings, feed))), None)
