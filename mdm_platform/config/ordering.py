"""Reads the SQL of an `order_by` rule."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from mdm_platform.config.base import not_one_of
from mdm_platform.config.fields import Field

if TYPE_CHECKING:
    from sqlglot import exp

_RECORD_COLUMNS = {"source": "varchar", "source_id": "varchar", "_created_at": "timestamp", "_updated_at": "timestamp"}
_TYPED = {"number": "double", "latitude": "double", "longitude": "double", "date": "date"}


def ordering_sql(order_by: str, fields: Mapping[str, Field]) -> str:
    """The ordering as it runs over `standardized`, where numbers and dates have their own types."""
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
    import duckdb
    from sqlglot import exp

    order = _parse(order_by, fields)
    types = _RECORD_COLUMNS | {column: _TYPED.get(field.type, "varchar") for column, field in fields.items()}
    record = exp.select(*(exp.cast(exp.null(), kind).as_(column, quoted=True) for column, kind in types.items()))
    terms = exp.select(*(term.this for term in order.expressions)).from_(record.subquery())
    with duckdb.connect(config={"enable_external_access": False, "autoinstall_known_extensions": False}) as database:
        try:
            database.execute(terms.sql("duckdb")).fetchall()
        except duckdb.Error as error:
            raise ValueError(str(error).splitlines()[0]) from None
        unsteady = database.execute("select function_name from duckdb_functions() where stability <> 'CONSISTENT'")
        names = {row[0] for row in unsteady.fetchall()} | {"current_timestamp", "localtime", "localtimestamp"}
    for function in order.find_all(exp.Func):
        if (called := function.sql("duckdb").split("(")[0].lower()) in names:
            raise ValueError(f"{called} would change golden values when no record has changed")


def _parse(order_by: str, fields: Mapping[str, Field]) -> "exp.Order":
    import sqlglot
    from sqlglot import exp

    try:
        (order,) = sqlglot.Dialect.get_or_raise("duckdb").parse_into(exp.Order, f"order by {order_by}")
    except (sqlglot.errors.SqlglotError, ValueError):
        order = None
    if not isinstance(order, exp.Order) or not order.expressions:
        raise ValueError("this is not a SQL ordering such as `length(email) desc, source`")
    if order.find(exp.Query, exp.AggFunc, exp.Window, exp.Star):
        raise ValueError("an ordering sees one record at a time, so it cannot hold a query, aggregate or window")
    known = {column.lower(): column for column in (*fields, *_RECORD_COLUMNS)}
    for column in list(order.find_all(exp.Column)):
        if column.name.lower() not in known or column.table:
            raise ValueError(not_one_of(column.sql("duckdb"), known.values(), "a field"))
        column.replace(exp.column(known[column.name.lower()], quoted=True))
    return order
