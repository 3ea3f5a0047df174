"""The manual's settings and YAML, against the models."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from mdm_platform.config.document import Document
from mdm_platform.config.loading import parse_settings
from mdm_platform.config.project import Settings

ROOT = Path(__file__).parents[2]

EXAMPLES = [
    pytest.param(block, id=f"{page.name}-{number}")
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    for number, block in enumerate(re.findall(r"^```yaml\n(.*?)^```", page.read_text("utf-8"), re.M | re.S), 1)
]


def test_the_reference_has_a_row_for_every_setting_and_no_other():
    schema = Settings.model_json_schema()
    settings = {name for section in (schema, *schema["$defs"].values()) for name in section.get("properties", ())}
    first_cells = re.findall(r"^\| (`.*?) \|", (ROOT / "docs" / "configuration.md").read_text("utf-8"), re.M)
    assert {name for cell in first_cells for name in re.findall(r"`(\w+)`", cell)} == settings


@pytest.mark.parametrize("example", EXAMPLES)
def test_yaml_in_the_manual_is_valid(example):
    """A fragment starts with `# in: its.place`, and may leave out the settings around it."""
    fragment = re.match(r"# in: (\S+)", example)
    if not fragment:
        assert parse_settings(example).entities
        return
    place = fragment[1].split(".")
    settings = Document(Path("example"), example).parse()
    for step in reversed(place):
        settings = {step: settings}
    try:
        Settings.model_validate(settings)
    except ValidationError as error:
        assert [mistake for mistake in error.errors() if mistake["type"] != "missing"] == []
