"""Comparisons of the user's own, written as Splink's settings have them."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Self

import sqlglot
from pydantic import Field, field_validator, model_validator
from sqlglot import exp

from mdm_platform.config.base import Section, SettingError

Probability = Annotated[float, Field(gt=0, le=1)]

_UNSTEADY = r"(?i)\b(?:random|uuid|now|today)\(|\bcurrent_(?:date|time)"


@cache
def _parsed(condition: str) -> exp.Expr:
    return sqlglot.condition(condition, dialect="duckdb")


@cache
def _require_boolean(condition: str, columns: str) -> None:
    import duckdb

    with duckdb.connect(config={"enable_external_access": False, "autoinstall_known_extensions": False}) as database:
        try:
            (result,) = database.sql(f"select {condition} from (select {columns})").types
        except duckdb.Error as error:
            hint = "Fields are text here, so write a number as try_cast(price_l as double)"
            raise ValueError(f"{str(error).splitlines()[0]} {hint}") from None
    if str(result) != "BOOLEAN":
        raise ValueError("this gives a value, and not true or false. Compare it with something")


def _columns(condition: exp.Expr) -> list[exp.Column]:
    return list(condition.find_all(exp.Column))


class OwnLevel(Section):
    """One outcome of a comparison."""

    sql_condition: str
    """SQL over two records' cleaned fields, as `FIELD_l` and `FIELD_r`. The last level's is `ELSE`."""
    label_for_charts: str | None = None
    """Its name in explanations and in the report."""
    is_null_level: bool = False
    """There is nothing to compare, which is no evidence either way."""
    m_probability: Probability | None = None
    """Its share of matches. It is learnt unless both this and `u_probability` are given."""
    u_probability: Probability | None = None
    """Its share of random pairs."""
    tf_adjustment_column: str | None = None
    """A field whose common values count for less at this level."""

    @property
    def is_last(self) -> bool:
        return self.sql_condition.strip().upper() == "ELSE"

    @property
    def fields(self) -> list[str]:
        named = [] if self.is_last else [column.name[:-2] for column in _columns(_parsed(self.sql_condition))]
        return [*named, *filter(None, [self.tf_adjustment_column])]

    def over(self, features: Mapping[str, str]) -> str:
        """The condition, with each field under another name."""
        if self.is_last:
            return "ELSE"
        condition = exp.Paren(this=_parsed(self.sql_condition).unnest().copy())
        for column in _columns(condition):
            column.replace(exp.column(features[column.name[:-2]] + column.name[-2:]))
        # A failed cast would stop the run, with the value in its message.
        for cast in reversed(list(condition.find_all(exp.Cast))):
            cast.replace(exp.TryCast(this=cast.this, to=cast.to))
        return condition.sql("duckdb", comments=False)

    @field_validator("sql_condition")
    @classmethod
    def _compares_two_records(cls, written: str) -> str:
        if written.strip().upper() == "ELSE":
            return written
        try:
            condition = _parsed(written)
        except sqlglot.errors.SqlglotError:
            raise ValueError("this is not a SQL condition. Write one such as `city_l = city_r`") from None
        if condition.find(exp.Query, exp.Table, exp.AggFunc, exp.Window, exp.Block):
            raise ValueError("a level compares two records, and cannot read a table or other rows")
        if re.search(_UNSTEADY, condition.sql("duckdb")):
            raise ValueError("a level must give the same answer every time, so it cannot read the clock or draw lots")
        columns = _columns(condition)
        if not columns or any(column.table or not column.name.endswith(("_l", "_r")) for column in columns):
            raise ValueError("name each field with _l or _r for its record, as in `city_l = city_r`")
        named = sorted({column.sql("duckdb") for column in columns})
        _require_boolean(condition.sql("duckdb"), ", ".join(f"cast('' as varchar) as {column}" for column in named))
        return written


class OwnComparison(Section):
    """It replaces the built-in comparisons that read only its fields."""

    output_column_name: str
    """Its name in explanations and in the report."""
    comparison_levels: list[OwnLevel]
    """From most to least alike. The first level that holds applies."""

    @property
    def fields(self) -> list[str]:
        return list(dict.fromkeys(field for level in self.comparison_levels for field in level.fields))

    def renaming(self, fields: Mapping[str, str]) -> Self:
        levels = [
            level.model_copy(
                update={
                    "sql_condition": level.over(fields),
                    "tf_adjustment_column": fields.get(level.tf_adjustment_column or ""),
                }
            )
            for level in self.comparison_levels
        ]
        return self.model_copy(update={"comparison_levels": levels})

    @model_validator(mode="after")
    def _levels_cover_every_pair(self) -> Self:
        ends = [level.is_last for level in self.comparison_levels if not level.is_null_level]
        if len(ends) < 2 or ends != [*[False] * (len(ends) - 1), True] or not self.comparison_levels[-1].is_last:
            raise SettingError("give at least one condition, and end with `sql_condition: ELSE`", "comparison_levels")
        return self
