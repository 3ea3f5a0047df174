"""Reads the SQL of an `order_by` rule."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from mdm_platform.config.fields import Field
from mdm_platform.config.user_sql import check_terms, name_columns

if TYPE_CHECKING:
    from sqlglot import exp

_RECORD_COLUMNS = {"source": "varchar", "source_id": "varchar", "_created_at": "timestamp", "_updated_at": "timestamp"}
_TYPED = {
    **dict.fromkeys(("number", "latitude", "longitude"), "double"),
    **dict.fromkeys(("boolean", "opt_out"), "boolean"),
    "date": "date",
}


def ordering_sql(order_by: str, fields: Mapping[str, Field]) -> str:
    """The ordering as it runs over `standardized`, where numbers, dates and booleans have their own types."""
    from sqlglot import exp

    order = _parse(order_by, fields)
    for column in list(order.find_all(exp.Column)):
        if (field := fields.get(column.name)) and field.type in _TYPED:
            cleaned = exp.column(f"{column.name}__clean", quoted=True)
            column.replace(exp.TryCast(this=cleaned, to=exp.DataType.build(_TYPED[field.type])))
    for term in order.expressions:
        # An expression that fails on one record would stop the run, with that record's value in its message.
        term.set("this", exp.Try(this=term.this))
    return ", ".join(term.sql("duckdb", comments=False) for term in order.expressions)


def check_ordering(order_by: str, fields: Mapping[str, Field]) -> None:
    """Raises ValueError unless the ordering is valid SQL whose result depends on one record alone."""
    types = _RECORD_COLUMNS | {column: _TYPED.get(field.type, "varchar") for column, field in fields.items()}
    check_terms([term.this for term in _parse(order_by, fields).expressions], types)


def _parse(order_by: str, fields: Mapping[str, Field]) -> "exp.Order":
    import sqlglot
    from sqlglot import exp

    try:
        (order,) = sqlglot.Dialect.get_or_raise("duckdb").parse_into(exp.Order, f"order by {order_by}")
    except (sqlglot.errors.SqlglotError, ValueError):
        order = None
    if not isinstance(order, exp.Order) or not order.expressions:
        raise ValueError("this is not a SQL ordering such as `length(email) desc, source`")
    name_columns(order, [*fields, *_RECORD_COLUMNS], "an ordering", "a field")
    return order
