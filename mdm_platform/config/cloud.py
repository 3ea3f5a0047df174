"""Warehouses and buckets that a project reads from and publishes to. Credentials never belong here."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import NonNegativeInt, PositiveInt, StringConstraints, model_validator

from mdm_platform.config.base import Section
from mdm_platform.config.databases import SqlDestination
from mdm_platform.config.shapes import shaped

_PROJECT = r"(?:[a-z0-9.-]+:)?[a-z][a-z0-9-]*"
_DATASET = rf"(?:{_PROJECT}\.)?[A-Za-z0-9_]+"


ProjectId = Annotated[str, shaped(_PROJECT, "give the project's ID, such as acme-data, and not its name or number")]
DatasetName = Annotated[str, shaped(_DATASET, "write this as dataset or project.dataset")]
TableName = Annotated[str, shaped(rf"{_DATASET}\.[\w -]+", "write this as dataset.table or project.dataset.table")]
BucketPath = Annotated[
    str, shaped(r"gs://[a-z0-9._-]+(?:/[^*?\[\]#\n]*)?", "write this as gs://bucket/folder, or use `s3`")
]
S3Path = Annotated[str, shaped(r"s3://[A-Za-z0-9._-]+(?:/[^*?\[\]#\n]*)?", "write this as s3://bucket/folder")]
Column = Annotated[str, shaped(r"\w+", "give the name of a top-level column")]


class BigQuerySource(Section):
    """Rows in BigQuery. `bigquery: crm.contacts` is short for `bigquery: {table: crm.contacts}`."""

    table: TableName | None = None
    """A table or view."""
    query: str | None = None
    """One SELECT statement in GoogleSQL, in place of `table`."""
    partitioned: bool = False
    """Load each day of the table's time partitions by itself, and again only when it changes."""
    watermark: Column | None = None
    """The date or time column that rises whenever a row changes. Only newer rows are read."""
    since: date | None = None
    """With `partitioned` or `watermark`, the first day to read."""
    overlap_minutes: NonNegativeInt = 60
    """How far behind the last watermark to read again, for rows that were committed late."""

    @model_validator(mode="before")
    @classmethod
    def _from_table(cls, value: Any) -> Any:
        return {"table": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError("give either `table` or `query`")
        if self.partitioned and (self.query or self.watermark):
            raise ValueError("`partitioned` reads a table's own partitions, so it takes no `query` or `watermark`")
        if self.since and not (self.partitioned or self.watermark):
            raise ValueError("`since` names the first day to read, so it needs `partitioned` or `watermark`")
        return self


class Google(Section):
    """How to reach Google Cloud. Credentials come from the environment."""

    project: ProjectId | None = None
    """The project that runs and pays for jobs. The default is that of the credentials."""
    location: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9-]+$")] | None = None
    """Where to create the dataset to publish to, such as `EU`, if it does not exist."""
    work_dataset: DatasetName | None = None
    """For uploads and other temporary tables. The default is the published dataset's name, followed by `_work`."""
    maximum_bytes_billed: PositiveInt | None = None
    """BigQuery refuses, without charge, a statement that would bill more."""
    sensor_minutes: PositiveInt = 1
    """How often Dagster looks for new objects and changed tables. Raise it for tables that never stop changing."""


class Publish(Section):
    """Where to keep copies of the current snapshot."""

    duckdb: Annotated[str, StringConstraints(min_length=1)] | Literal[False] | None = None
    """A DuckDB file, or `false`. Without another destination, the default is master.duckdb in the state folder."""
    bigquery: DatasetName | None = None
    """A BigQuery dataset."""
    gcs: BucketPath | None = None
    """A gs:// folder for Parquet files."""
    sql: SqlDestination | None = None
    """A schema in a SQL database or in Snowflake."""
    s3: S3Path | None = None
    """An s3:// folder for Parquet files."""


def work_dataset(google: Google, publish: Publish) -> str | None:
    return google.work_dataset or (f"{publish.bigquery}_work" if publish.bigquery else None)
