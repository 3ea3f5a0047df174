"""Checks users' SQL over one record, and reads a field's `clean`."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from mdm_platform.config.base import not_one_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from sqlglot import exp


def closed_database() -> "DuckDBPyConnection":
    """An empty DuckDB that reaches no file and no network."""
    import duckdb

    database = duckdb.connect(
        config={"enable_external_access": False, "autoinstall_known_extensions": False, "threads": 1}
    )
    database.execute("set global TimeZone = 'UTC'")
    return database


def name_columns(sql: "exp.Expr", columns: Iterable[str], subject: str, column_kind: str) -> None:
    """Quotes each column in its proper case. Raises ValueError if the SQL looks beyond these columns of one row."""
    from sqlglot import exp

    if sql.find(exp.Query, exp.AggFunc, exp.Window, exp.Star, exp.Columns, exp.Placeholder):
        raise ValueError(f"{subject} sees one record at a time, so it cannot hold a query, aggregate or window")
    known = {column.lower(): column for column in columns}
    for column in list(sql.find_all(exp.Column)):
        if column.name.lower() not in known or column.table:
            raise ValueError(not_one_of(column.sql("duckdb"), known.values(), column_kind))
        column.replace(exp.column(known[column.name.lower()], quoted=True))


def check_terms(terms: "list[exp.Expr]", types: Mapping[str, str]) -> None:
    """Raises ValueError unless each term is valid for columns of these types, and always gives the same result."""
    import duckdb
    from sqlglot import exp

    record = exp.select(*(exp.cast(exp.null(), kind).as_(column, quoted=True) for column, kind in types.items()))
    with closed_database() as database:
        try:
            results = database.execute(exp.select(*terms).from_(record.subquery()).sql("duckdb")).fetchall()
        except duckdb.Error as error:
            raise ValueError(str(error).splitlines()[0]) from None
        called = {
            function.sql("duckdb").split("(")[0].lower() for term in terms for function in term.find_all(exp.Func)
        }
        if len(results) != 1 or "unnest" in called:
            raise ValueError("this must give one value for each record")
        unsteady = database.execute("select function_name from duckdb_functions() where stability <> 'CONSISTENT'")
        names = {row[0] for row in unsteady.fetchall()} | {"current_timestamp", "localtime", "localtimestamp"}
    if found := called & names:
        raise ValueError(f"{min(found)} would change golden values when no record has changed")


@lru_cache(maxsize=256)
def clean_sql(clean: str, column: str = "value") -> str:
    """A field's `clean`, over this column."""
    from sqlglot import exp

    expression = _parse_clean(clean)
    for found in list(expression.find_all(exp.Column)):
        found.replace(exp.column(column, quoted=True))
    return expression.sql("duckdb", comments=False)


# Settings are validated again whenever a snapshot's are read, and the check takes a tenth of a second.
@lru_cache(maxsize=256)
def check_clean(clean: str) -> str:
    from sqlglot import exp

    expression = _parse_clean(clean)
    if not expression.find(exp.Column):
        raise ValueError("this does not use `value`, so every record would get the same text")
    check_terms([expression], {"value": "varchar"})
    return clean


def _parse_clean(clean: str) -> "exp.Expr":
    import sqlglot
    from sqlglot import exp

    try:
        (parsed,) = sqlglot.Dialect.get_or_raise("duckdb").parse_into(exp.Condition, clean)
    except (sqlglot.errors.SqlglotError, ValueError):
        parsed = None
    if parsed is None:
        raise ValueError("this is not a SQL expression such as `replace(value, 'ID-', '')`")
    expression = exp.Paren(this=parsed)
    name_columns(expression, ["value"], "`clean`", "a column here")
    return expression
