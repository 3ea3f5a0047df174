"""A check, and its result. A result holds one number and never a value from the data."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from mdm_platform.config.quality import Severity

Status = Literal["passed", "failed", "crashed"]


@dataclass(frozen=True)
class Check:
    """Expects `select {metric} from {rows}` to lie between two bounds. By default it counts rows that break a rule."""

    name: str
    description: str
    rows: str
    metric: str = "count(*)"
    at_least: float | None = None
    at_most: float | None = 0
    severity: Severity = "error"
    example: str | None = None
    """A query for `source` and `source_id` of offending records, of which an error message names a few."""
    is_zero: str | None = None
    """A quicker query for whether the metric is 0. The metric is computed only if it is not."""
    personal: bool = False
    """The metric is some record's own value, so it is judged and not reported."""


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
    """Why a crashed check could not be evaluated."""

    @property
    def passed(self) -> bool:
        return self.status == "passed"

    @property
    def blocks(self) -> bool:
        return not self.passed and self.severity == "error"

    def __str__(self) -> str:
        if self.status == "crashed":
            return f"{self.entity}: {self.name} could not be evaluated. {self.reason}"
        found = figure(self.observed) if self.observed is not None else "no figure to show"
        return f"{self.entity}: {self.name} found {found}, expected {self.expected}. {self.description}"


def figure(number: float) -> str:
    return f"{number:,.7f}".rstrip("0").rstrip(".")
