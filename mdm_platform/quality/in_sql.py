"""Writes an expectation as SQL: for a figure over a whole column, and for records that stay in the warehouse.

As in Great Expectations, null values are passed over unless the expectation is about nulls.
"""

import math

from mdm_platform.config.quality import Expectation
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.quality.checks import Check
from mdm_platform.quality.expectations import OwnCheck, as_text, bound_type

_AGGREGATES = {
    "table_row_count_to_be_between": "count(*)",
    "table_row_count_to_equal": "count(*)",
    "column_min_to_be_between": "min({number})",
    "column_max_to_be_between": "max({number})",
    "column_mean_to_be_between": "avg({number})",
    "column_median_to_be_between": "median({number})",
    "column_stdev_to_be_between": "stddev_samp({number})",
    "column_sum_to_be_between": "sum({number})",
    "column_unique_value_count_to_be_between": "count(distinct {column})",
    "column_proportion_of_unique_values_to_be_between": "count(distinct {column}) / nullif(count({column}), 0)",
    "column_proportion_of_non_null_values_to_be_between": "count({column}) / nullif(count(*), 0)",
}
_PICK_ONE_VALUE = ("column_min_to_be_between", "column_max_to_be_between", "column_median_to_be_between")
_ABOUT_EVERY_ROW = ("column_values_to_not_be_null", "column_values_to_be_null", "rows_to_satisfy")


def sql_check(own: OwnCheck) -> Check:
    expectation = own.expectation
    # A scan of its own, so that one mistake in mdm.yaml does not crash the other checks.
    rows = f"(select * from {own.rows}) as rows_of_{own.name}"
    column = name(expectation.column or "")
    personal = expectation.expect in _PICK_ONE_VALUE
    if aggregate := _AGGREGATES.get(expectation.expect):
        metric = aggregate.format(column=column, number=f"try_cast({column} as double)")
        at_least, at_most = _bound(expectation, "min", math.inf), _bound(expectation, "max", -math.inf)
        finding = "The figure lies outside the bounds." if personal else "The figure is {found}."
    else:
        rows, metric = _verdicts(expectation, rows), "coalesce(avg(case when passes then 1.0 else 0.0 end), 1)"
        at_least, at_most = expectation.mostly, None
        finding = "A share of {found} of the rows meets it."
    failure = f"{finding} {own.description}"
    return Check(own.name, own.description, failure, rows, metric, at_least, at_most, own.severity, personal=personal)


def _bound(expectation: Expectation, end: str, inwards: float) -> float | None:
    bound: float | None = expectation.arguments.get(f"{end}_value", expectation.value)
    return math.nextafter(bound, inwards) if bound is not None and expectation.arguments.get(f"strict_{end}") else bound


def _verdicts(expectation: Expectation, rows: str) -> str:
    """One row, with the column `passes`, for each row that the expectation is about."""
    columns = expectation.column_list or [expectation.column or ""]
    filled = " or ".join(f"{name(column)} is not null" for column in columns)
    considered = "true" if expectation.expect in _ABOUT_EVERY_ROW else filled
    return f"(select {_condition(expectation, columns)} as passes from {rows} where {considered}) as verdicts"


def _condition(expectation: Expectation, columns: list[str]) -> str:
    column = names(columns)
    written = f"cast({column} as varchar)"
    negation = "not " if "_to_not_" in expectation.expect else ""
    match expectation.expect.replace("_to_not_", "_to_"):
        case "column_values_to_be_null":
            return f"{column} is {negation}null"
        case "column_values_to_be_unique" | "compound_columns_to_be_unique":
            return f"count(*) over (partition by {column}) = 1"
        case "column_values_to_be_in_set":
            return f"{written} {negation}in ({texts(map(as_text, expectation.value_set or []))})"
        case "column_values_to_match_regex":
            return f"{negation}regexp_matches({written}, {text(expectation.regex or '')})"
        case "column_values_to_be_between":
            return _between(f"try_cast({column} as {bound_type(expectation)})", expectation)
        case "column_value_lengths_to_be_between":
            return _between(f"length({column})", expectation)
        case "column_value_lengths_to_equal":
            return f"length({column}) = {expectation.value}"
        case _:
            return f"({expectation.condition}\n)"


def _between(value: str, expectation: Expectation) -> str:
    given, tests = expectation.arguments, []
    for end, operator in (("min", ">"), ("max", "<")):
        if (bound := given.get(f"{end}_value")) is not None:
            limit = f"cast({text(str(bound))} as {bound_type(expectation)})"
            tests.append(f"{value} {operator}{'' if given.get(f'strict_{end}') else '='} {limit}")
    return " and ".join(tests)
