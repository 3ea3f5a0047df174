"""The JSON Schema of mdm.yaml, for editors."""

import json
from typing import Any

from mdm_platform.config.project import Settings


def json_schema() -> str:
    schema = Settings.model_json_schema()
    definitions = schema["$defs"]
    # These sections may be written as the value of their main setting alone.
    for section, setting in (("Field", "type"), ("ExactRule", "fields"), ("BigQuerySource", "table")):
        definitions[section] = _or_shorthand(definitions[section], setting)
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(header | schema | {"title": "mdm.yaml"}, indent=2) + "\n"


def _or_shorthand(section: dict[str, Any], setting: str) -> dict[str, Any]:
    return {"anyOf": [section["properties"][setting], section]}
