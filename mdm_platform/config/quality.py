"""The limits of the built-in checks, and users' own expectations."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from mdm_platform.config.base import Names, Section, SettingError, Share, Slug, require_one_of

Severity = Literal["error", "warning"]

_BOUNDS = ("min_value", "max_value")
#: Each expectation, under its name in Great Expectations, with its arguments. One bound is enough.
ARGUMENTS: dict[str, tuple[str, ...]] = {
    "column_values_to_not_be_null": ("column",),
    "column_values_to_be_null": ("column",),
    "column_values_to_be_unique": ("column",),
    "compound_columns_to_be_unique": ("column_list",),
    "column_values_to_be_in_set": ("column", "value_set"),
    "column_values_to_not_be_in_set": ("column", "value_set"),
    "column_values_to_match_regex": ("column", "regex"),
    "column_values_to_not_match_regex": ("column", "regex"),
    "column_values_to_be_between": ("column", *_BOUNDS),
    "column_value_lengths_to_be_between": ("column", *_BOUNDS),
    "column_value_lengths_to_equal": ("column", "value"),
    "rows_to_satisfy": ("condition",),
    "table_row_count_to_be_between": _BOUNDS,
    "column_min_to_be_between": ("column", *_BOUNDS),
    "column_max_to_be_between": ("column", *_BOUNDS),
    "column_mean_to_be_between": ("column", *_BOUNDS),
    "column_median_to_be_between": ("column", *_BOUNDS),
    "column_stdev_to_be_between": ("column", *_BOUNDS),
    "column_sum_to_be_between": ("column", *_BOUNDS),
    "column_unique_value_count_to_be_between": ("column", *_BOUNDS),
    "column_proportion_of_unique_values_to_be_between": ("column", *_BOUNDS),
    "column_proportion_of_non_null_values_to_be_between": ("column", *_BOUNDS),
}


class Expectation(Section):
    """One of your own checks, with the name and arguments that it has in Great Expectations."""

    expect: Annotated[str, Field(json_schema_extra={"enum": list(ARGUMENTS)})]
    """Such as `column_values_to_not_be_null`."""
    table: Literal["records", "standardized", "pairs", "crosswalk", "golden"] = "golden"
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
    """The columns that are unique together."""
    value_set: Names | None = None
    """The values that are allowed, or forbidden."""
    regex: str | None = None
    """A regular expression, searched for anywhere in the value."""
    value: int | None = None
    """The required length."""
    min_value: float | date | None = None
    """The lowest number or date allowed."""
    max_value: float | date | None = None
    """The highest number or date allowed."""
    condition: str | None = None
    """A SQL condition that each row must meet."""

    @model_validator(mode="before")
    @classmethod
    def _without_prefix(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("expect"), str):
            return {**value, "expect": value["expect"].removeprefix("expect_")}
        return value

    @model_validator(mode="after")
    def _arguments_fit(self) -> Self:
        require_one_of(self.expect, ARGUMENTS, "an expectation", "expect")
        wanted = set(ARGUMENTS[self.expect])
        given = {name for names in ARGUMENTS.values() for name in names if getattr(self, name) not in (None, [])}
        if extra := given - wanted:
            raise SettingError(f"{self.expect} takes no '{min(extra)}'", min(extra), is_key=True)
        if missing := wanted - given - set(_BOUNDS if given & set(_BOUNDS) else ()):
            raise SettingError(f"{self.expect} needs '{min(missing)}'")
        return self

    @model_validator(mode="after")
    def _bounds_fit(self) -> Self:
        kinds = {type(bound) for bound in (self.min_value, self.max_value) if bound is not None}
        if date in kinds and (len(kinds) > 1 or self.expect != "column_values_to_be_between"):
            raise SettingError("the bounds must be numbers, or for column_values_to_be_between both dates")
        return self


class Quality(Section):
    min_valid_share: Share = 0.8
    """A field gets a warning when a smaller share of its values is valid."""
    max_disagreement: Share = 0.5
    """A cluster whose members disagree more than this has run away, which stops publication."""
    expectations: list[Expectation] = []
    """Your own checks."""
