"""SQL databases that a project reads from and publishes to. Their URLs hold passwords, so they never belong here."""

from datetime import date
from typing import Annotated, Self

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, StringConstraints, model_validator

from mdm_platform.config.base import Section
from mdm_platform.config.shapes import shaped

#: A name in double quotes, or one without dots.
NAME_PART = r'(?:"(?:[^"\n]|"")+"|[^".\n]+)'

Variable = Annotated[
    str, shaped(r"[A-Za-z_][A-Za-z0-9_]*", "name the environment variable that holds the URL, such as CRM_URL")
]
TableName = Annotated[str, shaped(rf"{NAME_PART}(?:\.{NAME_PART}){{0,2}}", "write this as table or schema.table")]
Name = Annotated[str, StringConstraints(min_length=1)]


class SqlSource(Section):
    """Rows in a SQL database or in Snowflake."""

    url_env: Variable
    """The environment variable that holds the database's SQLAlchemy URL."""
    table: TableName | None = None
    """A table or view, such as `crm.contacts`."""
    query: Name | None = None
    """One SELECT statement in the database's own SQL, in place of `table`."""
    watermark: Name | None = None
    """The date or time column that rises whenever a row changes. Only newer rows are read."""
    since: date | None = None
    """With `watermark`, the first day to read."""
    overlap_minutes: NonNegativeInt = 60
    """How far behind the last watermark to read again, for rows that were committed late."""
    sensor_minutes: PositiveInt = 5
    """How often Dagster looks for changes. Without `watermark`, each look scans the whole table."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if bool(self.table) == bool(self.query):
            raise ValueError("give either `table` or `query`")
        if self.since and not self.watermark:
            raise ValueError("`since` names the first day to read, so it needs `watermark`")
        return self


class SqlDestination(Section):
    """A schema in a SQL database or in Snowflake."""

    # Pydantic has a `schema` of its own. Snapshots store the settings, and must be able to read them back.
    model_config = ConfigDict(serialize_by_alias=True)

    url_env: Variable
    """The environment variable that holds the database's SQLAlchemy URL."""
    schema_name: Annotated[Name | None, Field(alias="schema")] = None
    """It is created if it is missing. The default is the connection's own."""

    @property
    def place(self) -> str:
        """For people to read."""
        return f"${self.url_env} (schema {self.schema_name})" if self.schema_name else f"${self.url_env}"
