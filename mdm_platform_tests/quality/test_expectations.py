import json
import subprocess
import sys

import pyarrow as pa
import pytest
from pydantic import ValidationError

from mdm_platform.config.quality import IN_SQL, SIGNATURES, Quality
from mdm_platform.errors import InputError, MdmError
from mdm_platform.quality import on_pandas, validator
from mdm_platform.quality.expectations import own_checks
from mdm_platform.quality.in_sql import sql_check
from mdm_platform.quality.run_checks import run_checks

GOLDEN = {
    "entity_id": ["1", "2", "3", "4"],
    "group": ["a", "a", "o'b", None],
    "age": ["10", "9", "71", None],
    "limit": ["9", "9", "9", None],
    "born": ["1990-01-01", "2001-05-06", "Quimby", None],
    "source_ids": [["a"], ["b", "c"], ["d"], ["e"]],
}
AGE, BORN, GROUP = ({"column": column} for column in ("age", "born", "group"))
PAIR, BOTH = {"column_A": "age", "column_B": "limit"}, {"column_list": ["age", "limit"]}
SKEWED = {"partition_object": {"values": ["a", "o'b"], "weights": [0.1, 0.9]}}

# Each expectation, arguments with which it fails on GOLDEN, the number that it then reports, and what makes it pass.
CASES = [
    ("column_values_to_not_be_null", GROUP, 3 / 4, {"mostly": 0.75}),
    ("column_values_to_be_null", GROUP, 1 / 4, {"where": "false"}),
    ("column_values_to_be_unique", GROUP, 1 / 3, AGE),
    ("compound_columns_to_be_unique", {"column_list": ["group", "limit"]}, 1 / 3, BOTH),
    ("column_values_to_be_in_set", GROUP | {"value_set": ["o'b"]}, 1 / 3, {"value_set": ["a", "o'b"]}),
    ("column_values_to_not_be_in_set", AGE | {"value_set": [10]}, 2 / 3, {"value_set": [11]}),
    ("column_values_to_match_regex", GROUP | {"regex": "'"}, 1 / 3, {"regex": r"^\p{L}"}),
    ("column_values_to_not_match_regex", BORN | {"regex": r"^\d{4}"}, 1 / 3, {"regex": "[[:space:]]"}),
    ("column_values_to_be_between", AGE | {"min_value": 9, "strict_min": True}, 2 / 3, {"strict_min": False}),
    ("column_values_to_be_between", BORN | {"min_value": "1900-01-01"}, 2 / 3, {"mostly": 0.6}),
    ("column_values_to_be_between", BORN | {"max_value": "2001-05-05T12:00:00"}, 1 / 3, {"mostly": 0.3}),
    ("column_value_lengths_to_be_between", GROUP | {"min_value": 2}, 1 / 3, {"min_value": 1}),
    ("column_value_lengths_to_equal", GROUP | {"value": 1}, 2 / 3, {"column": "limit"}),
    ("column_value_lengths_to_equal", {"column": "source_ids", "value": 1}, 3 / 4, {"mostly": 0.75}),
    ("rows_to_satisfy", {"condition": "age = '10' -- a comment"}, 1 / 4, {"condition": "true"}),
    ("table_row_count_to_be_between", {"min_value": 3, "where": "\"group\" = 'a'"}, 2, {"min_value": 2}),
    ("table_row_count_to_equal", {"value": 3}, 4, {"value": 4}),
    ("column_min_to_be_between", AGE | {"max_value": 9, "strict_max": True}, None, {"strict_max": False}),
    ("column_max_to_be_between", AGE | {"max_value": 9}, None, {"max_value": 71}),
    ("column_max_to_be_between", BORN | {"max_value": "2000-01-01"}, None, {"max_value": "2001-05-06"}),
    ("column_mean_to_be_between", AGE | {"max_value": 9}, 30, {"max_value": 30}),
    ("column_median_to_be_between", AGE | {"max_value": 9}, None, {"max_value": 10}),
    ("column_stdev_to_be_between", AGE | {"max_value": 9}, 1261**0.5, {"max_value": 36}),
    ("column_sum_to_be_between", AGE | {"max_value": 9}, 90, {"max_value": 90}),
    ("column_unique_value_count_to_be_between", GROUP | {"min_value": 3}, 2, AGE),
    ("column_proportion_of_unique_values_to_be_between", GROUP | {"min_value": 1}, 2 / 3, AGE),
    ("column_proportion_of_non_null_values_to_be_between", GROUP | {"min_value": 1}, 3 / 4, {"min_value": 0.75}),
    ("column_pair_values_a_to_be_greater_than_b", PAIR, 2 / 3, {"or_equal": True}),
    ("column_pair_values_to_be_equal", PAIR, 1 / 3, {"column_B": "age"}),
    ("column_pair_values_to_be_in_set", PAIR | {"value_pairs_set": [[10, 9], [9, 9]]}, 2 / 3, {"mostly": 0.6}),
    ("column_values_to_be_dateutil_parseable", BORN, 2 / 3, {"where": "\"group\" = 'a'"}),
    ("column_values_to_be_in_type_list", AGE | {"type_list": ["int"]}, 0, {"type_list": ["int", "str"]}),
    ("column_values_to_be_of_type", AGE | {"type_": "int"}, 0, {"type_": "str"}),
    ("column_values_to_be_json_parseable", GROUP, 0, AGE),
    ("column_values_to_match_json_schema", AGE | {"json_schema": {"maximum": 10}}, 2 / 3, {"column": "limit"}),
    ("column_values_to_match_regex_list", GROUP | {"regex_list": ["^a", "x"]}, 2 / 3, {"regex_list": ["a", "b"]}),
    ("column_values_to_not_match_regex_list", GROUP | {"regex_list": ["^a"]}, 1 / 3, {"regex_list": ["x"]}),
    ("column_values_to_match_strftime_format", BORN | {"strftime_format": "%Y-%m-%d"}, 2 / 3, {"mostly": 0.6}),
    ("multicolumn_sum_to_equal", BOTH | {"sum_total": 19}, 1 / 3, {"where": "age = '10'"}),
    ("multicolumn_values_to_be_equal", BOTH, 1 / 3, {"where": "age = '9'"}),
    ("select_column_values_to_be_unique_within_record", BOTH, 2 / 3, {"column_list": ["age", "born"]}),
    ("column_kl_divergence_to_be_less_than", GROUP | SKEWED | {"threshold": 0.1}, None, {"threshold": 2}),
    ("column_most_common_value_to_be_in_set", GROUP | {"value_set": ["o'b"]}, None, {"value_set": ["a"]}),
    (
        "column_quantile_values_to_be_between",
        AGE | {"quantile_ranges": {"quantiles": [0.5], "value_ranges": [[9, 9]]}},
        None,
        {"column": "limit"},
    ),
    ("column_value_z_scores_to_be_less_than", AGE | {"threshold": 1, "double_sided": True}, 2 / 3, {"threshold": 2}),
    ("column_values_to_be_decreasing", AGE, 2 / 3, {"where": "\"group\" = 'a'"}),
    ("column_values_to_be_increasing", AGE, 2 / 3, {"column": "entity_id"}),
    ("column_values_to_not_be_outliers", AGE | {"multiplier": 0.5}, 2 / 3, {"multiplier": 3}),
    ("column_distinct_values_to_be_in_set", GROUP | {"value_set": ["a"]}, None, {"value_set": ["a", "o'b", "c"]}),
    ("column_distinct_values_to_contain_set", GROUP | {"value_set": ["c"]}, None, {"value_set": ["a"]}),
    ("column_distinct_values_to_equal_set", AGE | {"value_set": [9]}, None, {"column": "limit"}),
    ("column_to_exist", {"column": "absent"}, None, AGE),
    ("column_type_to_be", AGE | {"type_": "int64"}, None, {"type_": "object"}),
    ("table_column_count_to_be_between", {"max_value": 5}, None, {"max_value": 6}),
    ("table_column_count_to_equal", {"value": 5}, None, {"value": 6}),
    ("table_columns_to_match_ordered_list", {"column_list": sorted(GOLDEN)}, None, {"column_list": list(GOLDEN)}),
    ("table_columns_to_match_set", {"column_set": ["age"]}, None, {"exact_match": False}),
]  # fmt: skip


@pytest.fixture
def check(engine, tmp_path):
    engine.register("golden", pa.table(GOLDEN))

    def run(*expectations, form=lambda check: check, **settings):
        named = [{"name": f"check_{i}", **expectation} for i, expectation in enumerate(expectations)]
        checks = own_checks(tmp_path, Quality.model_validate({"expectations": named, **settings}))
        return run_checks(engine, list(map(form, checks)), tmp_path, entity="contact", stage="survivorship")

    return run


def test_every_expectation_fails_with_a_count_and_no_value_and_can_pass(check):
    assert {case[0] for case in CASES} == set(SIGNATURES)
    failing = check(*({"expect": name, **arguments} for name, arguments, _, _ in CASES))
    passing = check(*({"expect": name, **arguments, **mended} for name, arguments, _, mended in CASES))
    wrong = [
        (name, failed.observed, failed.reason, passed.reason)
        for (name, _, observed, _), failed, passed in zip(CASES, failing, passing, strict=True)
        if (failed.status, failed.observed, passed.status) != ("failed", pytest.approx(observed), "passed")
    ]
    assert not wrong, "\n".join(map(str, wrong))
    assert "Quimby" not in repr(failing) and "71" not in "".join(result.reason for result in failing)


def test_sql_gives_the_results_that_great_expectations_gives(check):
    expectations = [{"expect": name, **arguments} for name, arguments, _, _ in CASES if name in IN_SQL]
    expectations = [one for one in expectations if Quality(expectations=[one]).expectations[0].can_be_sql]
    for usual, in_sql in zip(check(*expectations), check(*expectations, form=sql_check), strict=True):
        assert (in_sql.status, in_sql.observed) == (usual.status, pytest.approx(usual.observed)), usual.description


def test_the_listed_expectations_and_arguments_are_those_of_the_library():
    script = """if True:
        import json, sys
        sys.modules.update(dict.fromkeys(["google", "pyspark", "sqlalchemy"]))
        from great_expectations.expectations import registry
        names = registry.list_registered_expectation_implementations()
        print(json.dumps({name: list(registry.get_expectation_impl(name).__fields__) for name in names}))"""
    library = json.loads(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout)
    needs_database = ("like_pattern", "other_table", "query_results", "unexpected_rows")
    on_pandas = {name for name in library if not any(word in name for word in needs_database)}
    assert on_pandas == {f"expect_{name}" for name in SIGNATURES.keys() - {"rows_to_satisfy"}}
    common = set(library["expect_table_column_count_to_equal"]) - {"value"} | {"library_metadata"}
    for name in on_pandas:
        signature = SIGNATURES[name.removeprefix("expect_")]
        assert signature.required | signature.optional == set(library[name]) - common, name


def test_batches_cover_every_row_and_mostly_is_about_them_all(engine, check, monkeypatch):
    monkeypatch.setattr(on_pandas, "BATCH_ROWS", 40)
    engine.register("golden", pa.table({"code": [None] * 40 + ["ok"] * 45 + ["bad"] * 5}))
    matching = {"expect": "column_values_to_match_regex", "column": "code", "regex": "ok"}
    strict, lenient = check(matching, matching | {"mostly": 0.9})
    assert "Rows that break it: 5 of 50." in str(strict)
    assert (lenient.status, lenient.observed) == ("passed", 0.9)


def test_a_warning_does_not_block(check):
    [result] = check({"expect": "column_values_to_be_null", "column": "age", "severity": "warning"})
    assert (result.status, result.blocks) == ("failed", False)


def test_a_crash_is_told_from_a_failure_and_spares_the_other_checks(check):
    typo, argument, sound = check(
        {"expect": "column_values_to_not_be_null", "column": "agee"},
        {"expect": "column_values_to_match_regex_list", "column": "age", "regex_list": ["1"], "match_on": "some"},
        {"expect": "table_row_count_to_be_between", "min_value": 4},
    )
    assert (typo.status, typo.blocks, argument.status, sound.status) == ("crashed", True, "crashed", "passed")
    assert "could not be evaluated" in str(typo) and "agee" in str(typo) and "match_on" in str(argument)


def test_a_crash_does_not_quote_the_data(check, capfd):
    results = check(
        {"expect": "rows_to_satisfy", "condition": "cast(born as date) > '1900-01-01'"},
        {"expect": "column_values_to_match_json_schema", "column": "born", "json_schema": {"type": "string"}},
    )
    assert [result.status for result in results] == ["crashed", "crashed"]
    assert "Quimby" not in repr(results) + capfd.readouterr().err


def test_an_aggregate_of_nothing_fails(check):
    [result] = check({"expect": "column_mean_to_be_between", "column": "born", "min_value": 0})
    assert (result.status, result.observed) == ("failed", None)


def test_a_saved_suite_is_evaluated_with_its_severities_conditions_and_parameters(check, tmp_path):
    in_group = {"row_condition": 'group == "a"', "condition_parser": "pandas"}
    modern = {"type": "comparison", "column": {"name": "group"}, "operator": "==", "parameter": "a"}
    expectations = [
        {"type": "expect_column_values_to_not_be_null", "kwargs": AGE, "severity": "warning", "id": "x", "meta": {}},
        {"type": "expect_column_values_to_be_between", "kwargs": AGE | in_group | {"max_value": {"$PARAMETER": "top"}}},
        {"type": "expect_column_values_to_be_unique", "kwargs": GROUP | {"row_condition": modern}},
        {"expectation_type": "expect_column_to_exist", "kwargs": BORN | {"result_format": "COMPLETE"}},
    ]
    (tmp_path / "suite.json").write_text(json.dumps({"expectations": expectations, "suite_parameters": {"top": 10}}))
    assert [
        (result.name, result.status, result.severity, result.observed) for result in check(suites="suite.json")
    ] == [
        ("age_values_to_not_be_null", "failed", "warning", 0.75),
        ("age_values_to_be_between", "passed", "error", 1),
        ("group_values_to_be_unique", "failed", "error", 0),
        ("born_to_exist", "passed", "error", None),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "names the suite suite.json: No such file"),
        ("name: x", "suite.json is not a suite"),
        ("{}", "lacks 'expectations'"),
        ('{"expectations": [{"type": "expect_x", "kwargs": {}}]}', "suite.json, expectation 1: 'x' is not an"),
    ],
)
def test_a_suite_that_cannot_be_used_is_refused_by_name(tmp_path, content, message):
    if content:
        (tmp_path / "suite.json").write_text(content)
    with pytest.raises(InputError, match=message):
        own_checks(tmp_path, Quality(suites=["suite.json"]))


@pytest.mark.parametrize(
    ("expectation", "message"),
    [
        ({"expect": "column_values_to_be_uniqe", "column": "a"}, "Did you mean 'column_values_to_be_unique'"),
        ({"expect": "column_values_to_be_unique"}, "needs 'column'"),
        ({"expect": "column_values_to_be_unique", "column": "a", "regex": "x"}, "takes no 'regex'"),
        ({"expect": "column_values_to_be_unique", "column": "a", "severty": "warning"}, "Did you mean 'severity'"),
        ({"expect": "column_sum_to_be_between", "column": "a"}, "needs 'max_value'"),
        ({"expect": "column_sum_to_be_between", "column": "a", "min_value": "2020-01-01"}, "must be numbers"),
    ],
)
def test_a_mistaken_expectation_is_refused(expectation, message):
    with pytest.raises(ValidationError, match=message):
        Quality.model_validate({"expectations": [expectation]})


def test_a_lost_validator_is_an_error_and_the_next_check_gets_a_new_one(check):
    expectation = {"expect": "column_to_exist", "column": "age"}
    validator.start().kill()
    with pytest.raises(MdmError, match="stopped before it answered"):
        check(expectation)
    assert check(expectation)[0].passed
