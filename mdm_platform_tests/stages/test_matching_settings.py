"""What experts can change, and that a model notices."""

import pytest
from pydantic import ValidationError

from mdm_platform.stages.linkage import priors
from mdm_platform.stages.linkage.model import fingerprint
from mdm_platform_tests.support.matching import entity_type, parse, resolve, sets

FIELDS = {"name": "person_name", "phone": "phone", "plan": "category"}
ROWS = parse("""
    a|Annika Reedwell|503-244-1190|Gold 1
    b|Annika Reedwell|503-244-1190|Gold 2
    c|Annika Reedwell|503-244-1190|Basic""")
BY_TIER = {
    "output_column_name": "tier",
    "comparison_levels": [
        {"sql_condition": "plan_l is null or plan_r is null", "is_null_level": True},
        {"sql_condition": "left(plan_l, 4) = left(plan_r, 4)", "m_probability": 0.9, "u_probability": 0.5},
        {"sql_condition": "ELSE", "m_probability": 1e-9, "u_probability": 0.5},
    ],
}


@pytest.mark.parametrize(
    ("fields", "matching", "expected"),
    [
        ({}, {}, ["a b c"]),
        ({"plan": {"type": "category", "compare": "veto"}}, {}, ["a", "b", "c"]),
        ({"phone": {"type": "phone", "compare": "veto"}}, {}, ["a", "b", "c"]),
        ({"phone": {"type": "phone", "compare": False}}, {}, ["a", "b", "c"]),
        ({}, {"comparisons": [BY_TIER]}, ["a b", "c"]),
    ],
)
def test_settings_change_what_is_evidence(engine, tmp_path, fields, matching, expected):
    entity = entity_type("person", FIELDS | fields, matching=matching)
    assert resolve(engine, tmp_path, entity, ROWS) == sets(*expected)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("plan_l = (select 1)", "cannot read a table"),
        ("plan = 'x'", "name each field with _l or _r"),
        ("tier_l = tier_r", "'tier' is not a field"),
        ("plan_l = ", "not a SQL condition"),
        ("abs(plan_l - plan_r) < 2", "Fields are text here"),
        ("levenshtein(plan_l, plan_r)", "not true or false"),
        ("plan_l = plan_r or random() < 0.5", "the same answer every time"),
        ("ELSE", "give at least one condition"),
    ],
)
def test_a_level_that_cannot_work_is_refused(condition, message):
    levels = [{"sql_condition": condition}, {"sql_condition": "ELSE"}]
    with pytest.raises(ValidationError, match=message):
        entity_type("person", FIELDS, matching={"comparisons": [BY_TIER | {"comparison_levels": levels}]})


def test_an_own_comparison_of_a_shared_phone_does_not_join_a_household(engine, tmp_path):
    levels = [
        {"sql_condition": "phone_l = phone_r", "m_probability": 0.7, "u_probability": 1e-7},
        {"sql_condition": "ELSE"},
    ]
    entity = entity_type("person", FIELDS, matching={"comparisons": [BY_TIER | {"comparison_levels": levels}]})
    rows = parse("a|Gordon Ashby|503-244-1190\nb|Lorna Ashby|503-244-1190\nc|Lorna Ashby|503-244-1190")
    assert resolve(engine, tmp_path, entity, rows) == sets("a", "b c")


def test_a_veto_reads_a_barcode_in_any_length(engine, tmp_path):
    entity = entity_type("product", {"title": "title", "gtin": {"type": "identifier", "compare": "veto"}})
    rows = parse("a|Harvest Oats|036000291452\nb|Harvest Oats|0036000291452\nc|Harvest Oats|5901234123457")
    assert resolve(engine, tmp_path, entity, rows) == sets("a b", "c")


def test_the_fingerprint_follows_weights_and_settings_but_not_names(monkeypatch):
    entity = entity_type("person", FIELDS)
    usual = fingerprint(entity)
    renamed = {"name": "person_name", "tel": {"type": "phone", "renamed_from": "phone"}, "plan": "category"}
    columns = {"name": "name", "tel": "phone", "plan": "plan"}
    assert fingerprint(entity_type("person", renamed, {"crm": {"renamed_from": "s", "columns": columns}})) == usual
    assert fingerprint(entity_type("person", FIELDS, matching={"comparisons": [BY_TIER]})) != usual
    monkeypatch.setitem(priors.document("person")["suffix"], "Mr and Mrs", -19)
    assert fingerprint(entity) != usual
