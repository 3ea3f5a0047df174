"""Turns the expectations in mdm.yaml into checks whose metrics are SQL, so that they cover tables of any size.

As in Great Expectations, null values are passed over unless the expectation is about nulls.
"""

import re
from datetime import date

from mdm_platform.config.quality import ARGUMENTS, Expectation, Quality
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.quality.checks import Check

_AGGREGATES = {
    "table_row_count_to_be_between": "count(*)",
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


def own_checks(quality: Quality, table: str) -> list[Check]:
    return [
        _check(expectation, position)
        for position, expectation in enumerate(quality.expectations, start=1)
        if expectation.table == table
    ]


def _check(expectation: Expectation, position: int) -> Check:
    label = expectation.name or _default_name(expectation)
    # A scan of its own, so that one mistake in mdm.yaml does not crash the other checks.
    rows = f"(select * from {expectation.table} where ({expectation.where or 'true'}\n)) as expectation_{position}"
    column = name(expectation.column or "")
    if aggregate := _AGGREGATES.get(expectation.expect):
        metric = aggregate.format(column=column, number=f"try_cast({column} as double)")
        at_least, at_most = expectation.min_value, expectation.max_value
        assert not isinstance(at_least, date) and not isinstance(at_most, date)
    else:
        rows, metric = _verdicts(expectation, rows), "coalesce(avg(case when passes then 1 else 0 end), 1)"
        at_least, at_most = expectation.mostly, None
    personal = expectation.expect in _PICK_ONE_VALUE
    description = _description(expectation)
    failure = f"{description} It found {{found}}."
    return Check(label, description, failure, rows, metric, at_least, at_most, expectation.severity, personal=personal)


def _verdicts(expectation: Expectation, rows: str) -> str:
    """One row, with the column `passes`, for each row that the expectation is about."""
    columns = expectation.column_list or [expectation.column or ""]
    filled = " or ".join(f"{name(column)} is not null" for column in columns)
    considered = "true" if expectation.expect in _ABOUT_EVERY_ROW else filled
    return f"(select {_condition(expectation, columns)} as passes from {rows} where {considered}) as verdicts"


def _condition(expectation: Expectation, columns: list[str]) -> str:
    column = names(columns)
    as_text = f"cast({column} as varchar)"
    negation = "not " if "_to_not_" in expectation.expect else ""
    match expectation.expect.replace("_to_not_", "_to_"):
        case "column_values_to_be_null":
            return f"{column} is {negation}null"
        case "column_values_to_be_unique" | "compound_columns_to_be_unique":
            return f"count(*) over (partition by {column}) = 1"
        case "column_values_to_be_in_set":
            return f"{as_text} {negation}in ({texts(expectation.value_set or [])})"
        case "column_values_to_match_regex":
            return f"{negation}regexp_matches({as_text}, {text(expectation.regex or '')})"
        case "column_values_to_be_between":
            dated = isinstance(expectation.min_value, date) or isinstance(expectation.max_value, date)
            return _between(f"try_cast({column} as {'date' if dated else 'double'})", expectation)
        case "column_value_lengths_to_be_between":
            return _between(f"length({column})", expectation)
        case "column_value_lengths_to_equal":
            return f"length({column}) = {expectation.value}"
        case _:
            return f"({expectation.condition}\n)"


def _between(value: str, expectation: Expectation) -> str:
    return " and ".join(
        f"{value} {operator} cast({text(str(bound))} as {'date' if isinstance(bound, date) else 'double'})"
        for operator, bound in ((">=", expectation.min_value), ("<=", expectation.max_value))
        if bound is not None
    )


def _default_name(expectation: Expectation) -> str:
    subject = expectation.column or "_".join(expectation.column_list or [])
    return re.sub(r"^(column|compound_columns)", lambda _: subject, expectation.expect)


def _description(expectation: Expectation) -> str:
    arguments = {argument: getattr(expectation, argument) for argument in (*ARGUMENTS[expectation.expect], "where")}
    given = ", ".join(f"{argument}={value}" for argument, value in arguments.items() if value is not None)
    return f"mdm.yaml expects {expectation.expect}({given}) in {expectation.table}."
