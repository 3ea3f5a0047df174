"""Users' own checks: the expectations in mdm.yaml, and those in the suites that it names."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mdm_platform.config.project import CONFIG_FILE
from mdm_platform.config.quality import Expectation, Quality, Severity, Suite
from mdm_platform.errors import InputError
from mdm_platform.quality.checks import reads_table

#: Arguments in a saved suite that say nothing about the data.
_PRESENTATION = ("batch_id", "catch_exceptions", "description", "include_config", "meta", "notes", "result_format")
_LONGEST_ARGUMENT = 120


@dataclass(frozen=True)
class OwnCheck:
    name: str
    expectation: Expectation
    origin: str
    """The file that holds it."""

    @property
    def severity(self) -> Severity:
        return self.expectation.severity

    @property
    def rows(self) -> str:
        """SQL to follow `from`. The line break ends any comment in the user's condition."""
        return f"{self.expectation.table} where ({self.expectation.where or 'true'}\n)"

    @property
    def description(self) -> str:
        expectation = self.expectation
        arguments = expectation.arguments | {"where": expectation.where}
        given = ", ".join(f"{name}={_shortened(value)}" for name, value in arguments.items() if value is not None)
        return f"{self.origin} expects {expectation.expect}({given}) in {expectation.table}."

    def mentions(self, table: str) -> bool:
        return reads_table(f"from {self.rows} {self.expectation.condition}", table)


def own_checks(root: Path, quality: Quality) -> list[OwnCheck]:
    """`root` is the project's folder."""
    found = [(expectation, CONFIG_FILE) for expectation in quality.expectations]
    found += [(expectation, suite.file) for suite in quality.suites for expectation in _read_suite(root, suite)]
    return [OwnCheck(expectation.name or _default_name(expectation), expectation, file) for expectation, file in found]


def bound_type(expectation: Expectation) -> str:
    """The SQL type in which values are compared with the bounds."""
    if isinstance(expectation.min_value, datetime) or isinstance(expectation.max_value, datetime):
        return "timestamp"
    return "date" if expectation.is_dated else "double"


def as_text(value: object) -> str:
    """A member of a set, as a column of text would hold it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _read_suite(root: Path, suite: Suite) -> list[Expectation]:
    try:
        saved = json.loads((root / suite.file).read_bytes())
        listed = [_settings_of(entry, saved.get("suite_parameters") or {}) for entry in saved["expectations"]]
    except OSError as error:
        raise InputError(f"{CONFIG_FILE} names the suite {suite.file}: {error.strerror}. Correct its path.") from None
    except LookupError as error:
        raise InputError(f"The suite {suite.file} lacks {error}. Save it again with Great Expectations.") from None
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{suite.file} is not a suite. Give the JSON file that Great Expectations saves.") from None
    ours = suite.model_dump(exclude={"file"}, exclude_none=True)
    expectations = []
    for number, settings in enumerate(listed, start=1):
        try:
            expectations.append(Expectation.model_validate(settings | ours))
        except ValidationError as error:
            mistake = error.errors()[0]
            cause = mistake.get("ctx", {}).get("error") or f"{mistake['loc'][0]}: {mistake['msg']}"
            raise InputError(f"{suite.file}, expectation {number}: {cause}", file=suite.file) from None
    return expectations


def _settings_of(entry: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Suites that were saved before version 1 have `expectation_type` and no severity."""
    arguments = {
        name: parameters[value["$PARAMETER"]] if isinstance(value, dict) and "$PARAMETER" in value else value
        for name, value in entry["kwargs"].items()
        if name not in _PRESENTATION and value is not None
    }
    severity = "error" if entry.get("severity", "critical") == "critical" else "warning"
    return arguments | {"expect": entry.get("expectation_type") or entry["type"], "severity": severity}


def _default_name(expectation: Expectation) -> str:
    subject = "_".join(expectation.columns)
    return re.sub(r"^(column_pair|column|compound_columns|multicolumn)", lambda _: subject, expectation.expect)


def _shortened(value: object) -> str:
    written = str(value)
    return written if len(written) <= _LONGEST_ARGUMENT else f"{written[:_LONGEST_ARGUMENT]}..."
