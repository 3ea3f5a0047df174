"""Where records come from, and how their files are read."""

from typing import Annotated, Literal, Self

from pydantic import StringConstraints, field_validator, model_validator

from mdm_platform.config.base import Names, Region, Section
from mdm_platform.config.cloud import BigQuerySource
from mdm_platform.config.databases import SqlSource


class Feed(Section):
    """Rows that arrive in loads: what sources and fact tables have in common."""

    path: str | None = None
    """A file, a landing folder, a glob, or a gs:// or s3:// pattern. Relative to the project folder."""
    bigquery: BigQuerySource | None = None
    """A BigQuery table or query, in place of files."""
    sql: SqlSource | None = None
    """A table or query in a SQL database or Snowflake, in place of files."""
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
    region: Region | None = None
    """Overrides the project's region for this source."""
    date_order: Literal["day_first", "month_first"] | None = None
    """How to read 01/02/2024, where the column's other values do not tell. The default is the region's way."""
    renamed: dict[str, str] = {}
    """For each column that older loads knew by another name, that former name."""
    encoding: str | None = None
    """Needed for text that is not UTF-8, UTF-16 or the region's Windows code page, such as `cp850` or `koi8_r`."""
    delimiter: Annotated[str, StringConstraints(pattern=r"^[\t!#-/:-@^|~\x01\x1f]$")] | None = None
    """Needed for a separator other than a comma, semicolon, tab or bar."""
    sheet: str | None = None
    """The workbook's sheet. The default is the one with the mapped columns."""
    renamed_from: str | None = None
    """Its former name. Loads, IDs and decisions carry over."""
    depends_on: Names = []
    """Dagster assets of your own that must run first, such as `extracts/crm`."""

    @property
    def needed_columns(self) -> list[str]:
        """The columns that every load must have."""
        return [*self.key, *filter(None, [self.version, self.deleted])]

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"'{encoding}' is not an encoding; use a name such as cp1251 or shift_jis") from None
        return encoding

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.mode == "replica" and not self.version:
            raise ValueError("a replica needs `version`, the column that tells a key's latest row")
        if self.version and not self.key:
            raise ValueError("`version` chooses among the rows of one key, so it needs `key`")
        if sum(map(bool, (self.path, self.bigquery, self.sql))) > 1:
            raise ValueError("give only one of `path`, `bigquery` and `sql`")
        if self.path and "://" in self.path and not self.path.startswith(("gs://", "s3://")):
            raise ValueError("`path` must be a local path, or start with gs:// or s3://")
        if self.mode == "full" and (table := self.bigquery or self.sql) and table.watermark:
            raise ValueError("a watermark reads only changed rows, so it cannot be a full extract")
        return self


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
    references: dict[str, str] = {}
    """For each column that holds another source's key, that source."""
    admission: Literal["automatic", "steward"] = "automatic"
    """With `steward`, new records wait without an ID until a steward assigns them."""
    parent: str | None = None
    """The column with the key of a record's parent, in the same source."""
    merged_into: str | None = None
    """The column that holds, on a row that its system merged away, the key of the row that won."""
    adopt_ids: str | None = None
    """The column with an earlier master's IDs, which become `entity_id`."""

    @property
    def needed_columns(self) -> list[str]:
        named = filter(None, [self.created, self.updated, self.parent, self.merged_into, self.adopt_ids])
        return [*super().needed_columns, *self.columns.values(), *named, *self.references]

    @model_validator(mode="after")
    def _named_keys_exist(self) -> Self:
        for setting in ("parent", "merged_into"):
            if getattr(self, setting) and not self.key:
                raise ValueError(f"`{setting}` holds the key of another row, so it needs `key`")
        return self


class Facts(Feed):
    """A table of events, such as orders, to be re-keyed from source IDs to entity IDs."""

    references: dict[str, str]
    """For each column that holds a source's key, that source."""

    @property
    def needed_columns(self) -> list[str]:
        return [*super().needed_columns, *self.references]
