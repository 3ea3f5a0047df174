"""The limits of the built-in checks, and users' own expectations."""

import tomllib
from dataclasses import dataclass
from datetime import date, datetime
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from mdm_platform.config.base import Names, Section, SettingError, Share, Slug, listed, not_one_of, require_one_of

Severity = Literal["error", "warning"]
Table = Literal[
    "records", "standardized", "pairs", "crosswalk", "golden", "golden_clean", "golden_history", "hierarchy"
]


@dataclass(frozen=True)
class Signature:
    sees: str
    """`each_row`, `all_rows`, `distinct_values` or `no_rows`."""
    required: frozenset[str]
    optional: frozenset[str]


def _signature(sees: str, arguments: list[str]) -> Signature:
    optional = {argument[:-1] for argument in arguments if argument.endswith("?")}
    if sees != "no_rows":
        optional |= {"row_condition", "condition_parser"}
    return Signature(sees, frozenset(name for name in arguments if not name.endswith("?")), frozenset(optional))


SIGNATURES = {
    name: _signature(sees, arguments.split())
    for sees, listing in tomllib.loads(files(__package__).joinpath("expectations.toml").read_text("utf-8")).items()
    for name, arguments in listing.items()
}

#: Those that `quality.in_sql` can write, so long as they have no argument in `_PANDAS_ONLY`.
IN_SQL = frozenset(
    {
        "rows_to_satisfy",
        "compound_columns_to_be_unique",
        "table_row_count_to_be_between",
        "table_row_count_to_equal",
        *(f"column_value_lengths_to_{test}" for test in ("be_between", "equal")),
        *(f"column_values_to_be_{test}" for test in ("between", "unique")),
        *(f"column_values_{to}_{test}" for to in ("to", "to_not") for test in ("be_null", "be_in_set", "match_regex")),
        *(f"column_{figure}_to_be_between" for figure in ("min", "max", "mean", "median", "stdev", "sum")),
        *(f"column_proportion_of_{values}_values_to_be_between" for values in ("unique", "non_null")),
        "column_unique_value_count_to_be_between",
    }
)
_PANDAS_ONLY = ("row_condition", "ignore_row_if")
_BOUNDS = ("min_value", "max_value")
_OURS = ("expect", "table", "severity", "name", "where")


class Expectation(Section):
    """One of your own checks, with the name and arguments that it has in Great Expectations."""

    model_config = ConfigDict(extra="allow")

    expect: Annotated[str, Field(json_schema_extra={"enum": list(SIGNATURES)})]
    """Such as `column_values_to_not_be_null`."""
    table: Table = "golden"
    """The table to check."""
    severity: Severity = "error"
    """An error stops publication, and a warning is only reported."""
    name: Slug | None = None
    """The check's name in Dagster and in summaries."""
    where: str | None = None
    """A SQL condition that chooses the rows to check."""
    mostly: Share = 1
    """The share of rows that must pass."""
    column: str | None = None
    """The column to check."""
    column_list: Names | None = None
    """The columns to check together."""
    value_set: Annotated[list[Any], BeforeValidator(listed, json_schema_input_type=Any)] | None = None
    """The values that are allowed, or forbidden."""
    regex: str | None = None
    """A regular expression, searched for anywhere in the value."""
    value: int | None = None
    """The required length or count."""
    min_value: float | date | datetime | None = None
    """The lowest number, date or time allowed."""
    max_value: float | date | datetime | None = None
    """The highest number, date or time allowed."""
    condition: str | None = None
    """A SQL condition that each row must meet."""

    @property
    def arguments(self) -> dict[str, Any]:
        """Those that were given, as Great Expectations names them."""
        given = {name: value for name, value in self if name not in _OURS and value not in (None, [])}
        return {name: value for name, value in given.items() if (name, value) != ("mostly", 1)}

    @property
    def columns(self) -> list[str]:
        given = self.arguments
        return self.column_list or [str(given[name]) for name in ("column", "column_A", "column_B") if name in given]

    @property
    def is_dated(self) -> bool:
        return isinstance(self.min_value, date) or isinstance(self.max_value, date)

    @property
    def can_be_sql(self) -> bool:
        if self.is_dated and self.expect != "column_values_to_be_between":
            return False
        return self.expect in IN_SQL and not self.arguments.keys() & _PANDAS_ONLY

    @model_validator(mode="before")
    @classmethod
    def _without_prefix(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("expect"), str):
            return {**value, "expect": value["expect"].removeprefix("expect_")}
        return value

    @model_validator(mode="after")
    def _arguments_fit(self) -> Self:
        require_one_of(self.expect, SIGNATURES, "an expectation that Great Expectations runs on pandas", "expect")
        signature, given = SIGNATURES[self.expect], set(self.arguments)
        known = signature.required | signature.optional
        for extra in sorted(given - known - {"mostly"}):
            advice = not_one_of(extra, sorted([*known, *_OURS]), "").partition(". ")[2]
            raise SettingError(f"{self.expect} takes no '{extra}'. {advice}", extra, is_key=True)
        needs_bound = self.expect.endswith("_between") and "min_value" in known and not given.intersection(_BOUNDS)
        if missing := signature.required - given or (needs_bound and set(_BOUNDS)):
            raise SettingError(f"{self.expect} needs '{min(missing)}'")
        if self.expect == "rows_to_satisfy" and not self.can_be_sql:
            raise SettingError("choose the rows with `where`", "row_condition", is_key=True)
        return self

    @model_validator(mode="after")
    def _bounds_fit(self) -> Self:
        takes_dates = self.expect in [f"column_{what}_to_be_between" for what in ("values", "min", "max")]
        if self.is_dated and (not takes_dates or float in (type(self.min_value), type(self.max_value))):
            raise SettingError("the bounds must be numbers, or for a column's values, minimum or maximum both dates")
        return self


class Suite(Section):
    """A suite that Great Expectations has saved as JSON."""

    file: str
    """Its path, from the project's folder."""
    table: Table = "golden"
    """The table to check."""
    severity: Severity | None = None
    """Overrides the severity of each expectation in the file."""
    where: str | None = None
    """A SQL condition that chooses the rows to check."""


def _files_as_suites(value: Any) -> Any:
    return [{"file": suite} if isinstance(suite, str) else suite for suite in listed(value)]


class Quality(Section):
    min_valid_share: Share = 0.8
    """A field gets a warning when a smaller share of its values is valid."""
    max_disagreement: Share = 0.5
    """A cluster whose members disagree more than this has run away, which stops publication."""
    expectations: list[Expectation] = []
    """Your own checks."""
    suites: Annotated[
        list[Suite], BeforeValidator(_files_as_suites, json_schema_input_type=str | list[str | Suite])
    ] = []
    """Suites of Great Expectations that you already have."""
