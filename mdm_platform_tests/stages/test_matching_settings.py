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
        ("ELSE", "give at least one condition"),
    ],
)
def test_a_level_that_cannot_work_is_refused(condition, message):
    levels = [{"sql_condition": condition}, {"sql_condition": "ELSE"}]
    with pytest.raises(ValidationError, match=message):
        entity_type("person", FIELDS, matching={"comparisons": [BY_TIER | {"comparison_levels": levels}]})


def test_the_fingerprint_follows_weights_and_settings_but_not_names(monkeypatch):
    entity = entity_type("person", FIELDS)
    usual = fingerprint(entity)
    renamed = {"name": "person_name", "tel": {"type": "phone", "renamed_from": "phone"}, "plan": "category"}
    columns = {"name": "name", "tel": "phone", "plan": "plan"}
    assert fingerprint(entity_type("person", renamed, {"crm": {"renamed_from": "s", "columns": columns}})) == usual
    assert fingerprint(entity_type("person", FIELDS, matching={"comparisons": [BY_TIER]})) != usual
    monkeypatch.setitem(priors.document("person")["suffix"], "Mr and Mrs", -19)
    assert fingerprint(entity) != usual
