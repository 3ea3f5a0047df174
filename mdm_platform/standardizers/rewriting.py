"""A field's own `clean` and `map`, which rewrite a source's text, in that order, before its type reads it.

The rewritten text is "" for a missing value, and null where there was no text or `clean` failed.
"""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from mdm_platform.config.fields import Field, map_key
from mdm_platform.config.user_sql import clean_sql, closed_database
from mdm_platform.engines.sql import name
from mdm_platform.standardizers.expressions import among

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def text_column(column: str, field: Field) -> str:
    """The column of `standardized` with the text that the field's type reads."""
    return f"{column}__text" if field.is_rewritten else column


def cleaned_sql(column: str, field: Field) -> str:
    """The text after `clean`, which never sees a blank or one of the field's placeholders."""
    if field.clean is None:
        return name(column)
    # Without try(), one bad value would stop the run, and stand in its message.
    return f"""case when {name(column)} is null then null
        when {among(f"trim({name(column)})", ["", *field.placeholders])} then ''
        else try(coalesce(cast({clean_sql(field.clean, column)} as varchar), '')) end"""


def mapped(standards: Mapping[str, str], text: str) -> tuple[str, bool]:
    """The text after `map`, and whether the map knows it."""
    standard = standards.get(map_key(text))
    return (text, False) if standard is None else (standard, True)


def rewrite(column: str, field: Field, value: str | None) -> dict[str, Any]:
    """The columns that rewriting adds to `standardized`, for one value."""
    text = value
    if field.clean is not None and value is not None:
        with _database().cursor() as cursor:
            query = f"select {cleaned_sql('value', field)} from (select cast(? as varchar) as value)"
            [(text,)] = cursor.execute(query, [value]).fetchall()
    if field.map is None:
        return {f"{column}__text": text} if field.is_rewritten else {}
    text, known = (None, None) if text is None else mapped(field.standards, text)
    return {f"{column}__text": text, f"{column}__mapped": known}


@cache
def _database() -> "DuckDBPyConnection":
    return closed_database()
