import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from mdm_platform.config.json_schema import json_schema
from mdm_platform_tests.support.cli import mdm

ROOT = Path(__file__).parents[2]
SAMPLE = (ROOT / "seeds" / "mdm.yaml").read_text(encoding="utf-8")


def is_accepted(text):
    return Draft202012Validator(json.loads(json_schema())).is_valid(YAML(typ="safe").load(text))


def test_the_copy_in_the_docs_is_current():
    copy = (ROOT / "docs" / "mdm.schema.json").read_text(encoding="utf-8")
    assert copy == mdm("schema").out, "Refresh it: mdm schema > docs/mdm.schema.json"


def test_an_editor_accepts_the_sample_project_with_its_shorthands():
    assert is_accepted(SAMPLE)


@pytest.mark.parametrize(
    ("right", "wrong"), [("mode:", "mdoe:"), ("phone: phone", "phone: fone"), ("most_recent", "newest")]
)
def test_an_editor_flags_a_typo(right, wrong):
    assert not is_accepted(SAMPLE.replace(right, wrong, 1))
