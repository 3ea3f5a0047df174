"""A check in SQL, and the result of any check. A result holds counts and never a value from the data."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import BaseModel

from mdm_platform.config.quality import Severity

Status = Literal["passed", "failed", "crashed"]


@dataclass(frozen=True)
class Check:
    """Expects `select {metric} from {rows}` to lie between two bounds. By default it counts rows that break a rule."""

    name: str
    description: str
    """What holds when it passes, such as "Every row could be loaded." """
    failure: str
    """What is said when it fails, with `{found}` for the metric: "Rows that could not be loaded: {found}." """
    rows: str
    metric: str = "count(*)"
    at_least: float | None = None
    at_most: float | None = 0
    severity: Severity = "error"
    example: str | None = None
    """A query for `source` and `source_id` of offending records, of which an error message names a few."""
    is_zero: str | None = None
    """A quicker query for whether the metric is 0. The metric is computed only if it is not."""
    is_local: bool = False
    """In a run that follows a change, it need only see the rows that the stage worked on."""
    personal: bool = False
    """The metric is some record's own value, so it is judged and not reported."""

    def mentions(self, table: str) -> bool:
        return reads_table(f"{self.metric} from {self.rows}", table)


def reads_table(sql: str, table: str) -> bool:
    return table in re.findall(r'\b(?:from|join)\s+"?(\w+)', sql.lower())


class Finding(NamedTuple):
    """The part of a `CheckResult` that evaluating the check gives."""

    status: Status
    observed: float | None = None
    expected: str = ""
    reason: str | None = None


class CheckResult(BaseModel):
    entity: str
    stage: str
    name: str
    description: str
    severity: Severity
    status: Status
    observed: float | None
    expected: str
    reason: str | None = None
    """What went wrong: what a failed check found, or why a crashed one could not be evaluated."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def blocks(self) -> bool:
        return not self.passed and self.severity == "error"

    def __str__(self) -> str:
        subject = self.stage if self.entity.startswith("_") else self.entity
        if self.status == "crashed":
            return f"{subject}: {self.name} could not be evaluated. {self.reason}"
        if self.passed:
            return f"{subject}: {self.name} passed. {self.description}"
        # Snapshots of the first release stored no reason.
        found = figure(self.observed) if self.observed is not None else "another figure"
        return f"{subject}: {self.name} failed. {self.reason or f'It found {found}, and expected {self.expected}.'}"


def figure(number: float) -> str:
    return f"{number:,.7f}".rstrip("0").rstrip(".")
