"""Has Great Expectations evaluate an expectation on a table's rows.

The engine writes just the columns that are needed to scratch, and the validator's process reads them from there.
Fields hold text, so a column is first cast to the type that the expectation is about.
"""

import re
import shutil
import warnings
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyarrow as pa

from mdm_platform.config.quality import SIGNATURES, Expectation
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.quality import validator
from mdm_platform.quality.checks import Finding, figure
from mdm_platform.quality.expectations import OwnCheck, as_text, bound_type
from mdm_platform.times import naive_utc

BATCH_ROWS = 250_000

_ABOUT_NUMBERS = re.compile(r"column_(min|max|mean|median|stdev|sum|quantile|value_z_scores)_|.*_outliers$")
_ABOUT_ORDER = re.compile(r".*(greater_than_b|increasing|decreasing)$")
#: For each type, a value below any bound and one above.
_EXTREMES = {
    "double": ("-1e308", "1e308"),
    "date": ("0001-01-01", "9999-12-31"),
    "timestamp": ("1678-01-01", "2262-01-01"),
}


def may_need_validator(expectation: Expectation) -> bool:
    """A figure over a whole column comes from SQL, which needs no memory for the column."""
    is_figure = SIGNATURES[expectation.expect].sees == "all_rows"
    return not (expectation.can_be_sql and (is_figure or expectation.expect == "rows_to_satisfy"))


def is_left_to_sql(engine: Engine, expectation: Expectation) -> bool:
    """Also for what pandas would misread: a list, which it takes for text, and a pattern in RE2's own syntax."""
    if not may_need_validator(expectation):
        return True
    types = [field.type for field in engine.schema(expectation.table) if field.name in expectation.columns]
    return expectation.can_be_sql and (any(map(pa.types.is_nested, types)) or not _is_python_regex(expectation.regex))


def evaluate(engine: Engine, check: OwnCheck, scratch: Path) -> Finding:
    expectation, folder = check.expectation, scratch / uuid4().hex
    sees = SIGNATURES[expectation.expect].sees
    query, arguments = _prepare(engine, check)
    request = {
        "expect": expectation.expect,
        "arguments": arguments,
        "folder": str(folder),
        "batch_rows": BATCH_ROWS if sees == "each_row" else None,
    }
    try:
        engine.write(query, folder)
        answer = validator.validate(request)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    if "crash" in answer:
        return Finding("crashed", reason=answer["crash"])
    if "judged" not in answer:
        if answer["success"]:
            return Finding("passed", expected="to hold")
        return Finding("failed", None, "to hold", f"It does not hold. {check.description}")
    judged, unexpected = answer["judged"], answer["unexpected"]
    share, expected = (judged - unexpected) / judged if judged else 1, f"at least {figure(expectation.mostly)}"
    if answer["success"]:
        return Finding("passed", share, expected)
    return Finding("failed", share, expected, f"Rows that break it: {unexpected:,} of {judged:,}. {check.description}")


def _prepare(engine: Engine, check: OwnCheck) -> tuple[str, dict[str, Any]]:
    """The query for the rows that Great Expectations is to see, and its arguments in the types of those rows."""
    expectation, signature = check.expectation, SIGNATURES[check.expectation.expect]
    given = {
        key: value for key, value in expectation.arguments.items() if key in signature.required | signature.optional
    }
    arguments = {key: _plain_bound(value) if key.endswith("_value") else value for key, value in given.items()}
    schema = engine.schema(expectation.table)
    visible = {column: name(column) for column in schema.names if not column.startswith("_")}
    if signature.sees == "no_rows":
        return f"select {', '.join(visible.values())} from {expectation.table} limit 0", arguments
    types = {field.name.lower(): field.type for field in schema}
    is_numeric = all(_is_number(types.get(column.lower())) for column in expectation.columns)
    selected = {column: _cast(engine, check, name(column), is_numeric) for column in expectation.columns}
    if not is_numeric:
        arguments |= {key: _as_texts(given[key]) for key in ("value_set", "value_pairs_set") if key in given}
    if "row_condition" in given or not selected:
        selected = visible | selected
    columns = ", ".join(f"{value} as {name(column)}" for column, value in selected.items())
    query = f"select {'distinct' if signature.sees == 'distinct_values' else ''} {columns} from {check.rows}"
    if expectation.is_dated and signature.sees == "all_rows":
        # pandas cannot find the least or greatest of dates among which one is null.
        query += f" and {selected[expectation.columns[0]]} is not null"
    if expectation.expect.endswith("creasing"):
        order = [column for column in ("_rid", "entity_id", "valid_from", "left_rid", "right_rid") if column in types]
        query += f" order by {', '.join(order)}"
    return query, arguments


def _cast(engine: Engine, check: OwnCheck, column: str, is_numeric: bool) -> str:
    expectation = check.expectation
    expect, given, kind = expectation.expect, expectation.arguments, bound_type(expectation)
    if expect in ("column_values_to_be_between", "multicolumn_sum_to_equal"):
        # Text that is no number or date must fail, where a null would be passed over.
        outside = f"cast('{_EXTREMES[kind]['max_value' in given]}' as {kind})"
        return f"case when {column} is not null then coalesce({_read_as(column, kind)}, {outside}) end"
    if _ABOUT_NUMBERS.match(expect) or "bins" in given.get("partition_object", ()):
        return _read_as(column, kind)
    if _ABOUT_ORDER.match(expect) and _holds_numbers(engine, check):
        return _read_as(column, "double")
    if given.keys() & {"value_set", "value_pairs_set"} and not is_numeric:
        return f"cast({column} as varchar)"
    return f"cast({column} as varchar)" if re.search("regex|lengths|parseable|strftime", expect) else column


def _read_as(column: str, kind: str) -> str:
    read = f"try_cast({column} as {kind})"
    return f"nullif({read}, cast('nan' as double))" if kind == "double" else read


def _holds_numbers(engine: Engine, check: OwnCheck) -> bool:
    """As text, 9 would come after 10."""
    columns = map(name, check.expectation.columns)
    tests = [f"count({column}) = count({_read_as(column, 'double')})" for column in columns]
    return bool(engine.scalar(f"select {' and '.join(tests)} from {check.rows}"))


def _is_number(kind: pa.DataType | None) -> bool:
    return kind is not None and (pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _as_texts(value: Any) -> Any:
    return list(map(_as_texts, value)) if isinstance(value, list) else None if value is None else as_text(value)


def _plain_bound(bound: Any) -> Any:
    """Lengths and counts must be whole numbers, and stored times have no zone."""
    if isinstance(bound, datetime):
        return naive_utc(bound)
    return int(bound) if isinstance(bound, float) and bound.is_integer() else bound


def _is_python_regex(pattern: str | None) -> bool:
    # Python only warns of a class such as [[:alpha:]], which it reads in another way.
    with warnings.catch_warnings(action="ignore"):
        try:
            re.compile(pattern or "")
        except re.error:
            return False
    return "[:" not in (pattern or "")
