import pyarrow as pa
import pytest
from pydantic import ValidationError

from mdm_platform.config.quality import ARGUMENTS, Quality
from mdm_platform.errors import MdmError
from mdm_platform.quality import validator
from mdm_platform.quality.expectations import own_checks
from mdm_platform.quality.measuring import run_checks

GOLDEN = {
    "group": ["a", "a", "o'b", None],
    "age": ["10", "20", "60", None],
    "born": ["1990-01-01", "2001-05-06", "Quimby", None],
}

# Each expectation, the arguments that make it fail on GOLDEN, and the number that it then reports.
FAILURES = [
    ("column_values_to_not_be_null", {"column": "group"}, 3 / 4),
    ("column_values_to_be_null", {"column": "group"}, 1 / 4),
    ("column_values_to_be_unique", {"column": "group"}, 1 / 3),
    ("compound_columns_to_be_unique", {"column_list": ["group"]}, 1 / 3),
    ("column_values_to_be_in_set", {"column": "group", "value_set": ["o'b"]}, 1 / 3),
    ("column_values_to_not_be_in_set", {"column": "age", "value_set": [10]}, 2 / 3),
    ("column_values_to_match_regex", {"column": "group", "regex": "'"}, 1 / 3),
    ("column_values_to_not_match_regex", {"column": "born", "regex": r"^\d{4}"}, 1 / 3),
    ("column_values_to_be_between", {"column": "age", "min_value": 9, "max_value": 20}, 2 / 3),
    ("column_values_to_be_between", {"column": "born", "min_value": "1900-01-01"}, 2 / 3),
    ("column_value_lengths_to_be_between", {"column": "group", "min_value": 2}, 1 / 3),
    ("column_value_lengths_to_equal", {"column": "group", "value": 1}, 2 / 3),
    ("rows_to_satisfy", {"condition": "age = '10' -- a comment"}, 1 / 4),
    ("table_row_count_to_be_between", {"min_value": 3, "where": "\"group\" = 'a'"}, 2),
    ("column_min_to_be_between", {"column": "age", "max_value": 9}, None),
    ("column_max_to_be_between", {"column": "age", "max_value": 9}, None),
    ("column_mean_to_be_between", {"column": "age", "max_value": 9}, 30),
    ("column_median_to_be_between", {"column": "age", "max_value": 9}, None),
    ("column_stdev_to_be_between", {"column": "age", "max_value": 9}, 700**0.5),
    ("column_sum_to_be_between", {"column": "age", "max_value": 9}, 90),
    ("column_unique_value_count_to_be_between", {"column": "group", "min_value": 3}, 2),
    ("column_proportion_of_unique_values_to_be_between", {"column": "group", "min_value": 1}, 2 / 3),
    ("column_proportion_of_non_null_values_to_be_between", {"column": "group", "min_value": 1}, 3 / 4),
]


@pytest.fixture
def check(engine):
    engine.register("golden", pa.table(GOLDEN))

    def run(*expectations):
        named = [{"name": f"check_{i}", **expectation} for i, expectation in enumerate(expectations)]
        checks = own_checks(Quality.model_validate({"expectations": named}), "golden")
        return run_checks(engine, checks, entity="contact", stage="survivorship")

    return run


@pytest.mark.parametrize(("name", "arguments", "observed"), FAILURES)
def test_an_expectation_measures_every_row(check, name, arguments, observed):
    [result] = check({"expect": name, **arguments})
    assert (result.status, result.observed) == ("failed", pytest.approx(observed))
    assert result.blocks


@pytest.mark.parametrize(("statistic", "value"), [("min", 10), ("max", 60), ("median", 20)])
def test_a_statistic_that_is_one_records_value_is_judged_but_not_reported(check, statistic, value):
    bounds = {"min_value": value, "max_value": value}
    [result] = check({"expect": f"column_{statistic}_to_be_between", "column": "age", **bounds})
    assert (result.status, result.observed) == ("passed", None)


def test_every_expectation_has_a_failing_example():
    assert {name for name, _, _ in FAILURES} == set(ARGUMENTS)


def test_expectations_that_hold_pass(check):
    results = check(
        {"expect": "expect_column_values_to_not_be_null", "column": "group", "mostly": 0.75},
        {"expect": "compound_columns_to_be_unique", "column_list": ["group", "age"]},
        {"expect": "column_mean_to_be_between", "column": "age", "min_value": 30, "max_value": 30},
        {"expect": "column_values_to_be_null", "column": "age", "where": "false"},
    )
    assert [result.status for result in results] == ["passed"] * 4


def test_a_warning_does_not_block(check):
    [result] = check({"expect": "column_values_to_be_null", "column": "age", "severity": "warning"})
    assert (result.status, result.blocks) == ("failed", False)


def test_a_crash_is_told_from_a_failure_and_spares_the_other_checks(check):
    typo, sound = check(
        {"expect": "column_values_to_not_be_null", "column": "agee"},
        {"expect": "table_row_count_to_be_between", "min_value": 4},
    )
    assert (typo.status, typo.blocks, sound.status) == ("crashed", True, "passed")
    assert "could not be evaluated" in str(typo) and "agee" in str(typo)


def test_a_crash_does_not_quote_the_data(check):
    [result] = check({"expect": "rows_to_satisfy", "condition": "cast(born as date) > '1900-01-01'"})
    assert result.status == "crashed"
    assert "Quimby" not in result.model_dump_json()


def test_an_aggregate_of_nothing_fails(check):
    [result] = check({"expect": "column_mean_to_be_between", "column": "born", "min_value": 0})
    assert (result.status, result.observed) == ("failed", None)


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ({"expect": "column_values_to_be_uniqe", "column": "a"}, "Did you mean 'column_values_to_be_unique'"),
        ({"expect": "column_values_to_be_unique"}, "needs 'column'"),
        ({"expect": "column_values_to_be_unique", "column": "a", "regex": "x"}, "takes no 'regex'"),
        ({"expect": "column_sum_to_be_between", "column": "a"}, "needs 'max_value'"),
        ({"expect": "column_sum_to_be_between", "column": "a", "min_value": "2020-01-01"}, "must be numbers"),
    ],
)
def test_a_mistaken_expectation_is_refused(expectation, message):
    with pytest.raises(ValidationError, match=message):
        Quality.model_validate({"expectations": [expectation]})


def test_a_lost_validator_is_an_error_and_the_next_suite_gets_a_new_one():
    validator.start().kill()
    with pytest.raises(MdmError, match="stopped before it answered"):
        validator.validate({"a": (1, 0, 2)})
    assert validator.validate({"a": (1, 0, 2), "b": (3, 0, 2)}) == {"a": "passed", "b": "failed"}
