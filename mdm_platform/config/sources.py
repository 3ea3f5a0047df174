"""Where records come from, and how their files are read."""

from typing import Literal

from mdm_platform.config.base import Names, Section
from mdm_platform.config.cloud import BigQuerySource


class Feed(Section):
    """Rows that arrive in loads: what sources and fact tables have in common."""

    path: str | None = None
    """A file, a landing folder, a glob or a gs:// pattern. Relative to the project folder."""
    bigquery: BigQuerySource | None = None
    key: Names = []
    """The column or columns that identify a row. Without one, the key is derived from the row's content."""
    mode: Literal["changes", "full", "replica"] = "changes"
    """`changes` adds and updates, `full` also deletes absent rows, `replica` keeps each key's latest version."""
    version: str | None = None
    """The column whose highest value wins when a key is repeated."""
    deleted: str | None = None
    """The column that flags a deleted row."""
    query: str | None = None
    """SQL over the file, which it calls `file`. Its rows are loaded in place of the file's."""
    encoding: str | None = None
    sheet: str | None = None


class Source(Feed):
    """One system's records of an entity type."""

    columns: dict[str, str] = {}
    """For each field that this source holds, the column that holds it."""
    unique: bool = False
    """The source holds no duplicates of its own."""
    created: str | None = None
    """The column with the time at which a record was created."""
    updated: str | None = None
    """The column with the time at which a record was last changed."""
    region: str | None = None
    """Overrides the project's region for this source."""
    date_order: Literal["day_first", "month_first"] | None = None
    references: dict[str, str] = {}
    """For each column that holds another source's key, that source."""
    admission: Literal["automatic", "steward"] = "automatic"
    """With `steward`, new records wait without an ID until a steward assigns them."""


class Facts(Feed):
    """A table of events, such as orders, to be re-keyed from source IDs to entity IDs."""

    references: dict[str, str]
    """For each column that holds a source's key, that source."""
