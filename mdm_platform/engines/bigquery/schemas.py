"""Arrow's types as BigQuery's, and quoting for GoogleSQL."""

from collections.abc import Iterable

import pyarrow as pa
from google.cloud.bigquery import SchemaField
from sqlglot import exp

_TYPES = (
    (pa.types.is_string, "STRING"),
    (pa.types.is_integer, "INTEGER"),
    (pa.types.is_floating, "FLOAT"),
    (pa.types.is_boolean, "BOOLEAN"),
    (pa.types.is_timestamp, "TIMESTAMP"),
    (pa.types.is_date, "DATE"),
)


def quoted(identifier: str) -> str:
    return "`" + identifier.replace("\\", "\\\\").replace("`", "\\`") + "`"


def literal(value: str) -> str:
    return exp.Literal.string(value).sql("bigquery")


def schema_of(fields: Iterable[pa.Field]) -> list[SchemaField]:
    return [_field(field.name, field.type) for field in fields]


def shape_of(field: SchemaField) -> tuple[object, ...]:
    """What must agree for one column to take another's values. Descriptions and policy tags are the users' own."""
    inner = tuple((child.name.casefold(), shape_of(child)) for child in field.fields)
    return field.field_type, field.mode == "REPEATED", inner


def _field(name: str, kind: pa.DataType, mode: str = "NULLABLE") -> SchemaField:
    if pa.types.is_list(kind):
        return _field(name, kind.value_type, "REPEATED")
    if pa.types.is_struct(kind):
        return SchemaField(name, "RECORD", mode, fields=schema_of(kind))
    return SchemaField(name, next(written for is_kind, written in _TYPES if is_kind(kind)), mode)
