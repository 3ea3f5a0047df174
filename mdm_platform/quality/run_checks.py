"""Evaluates a stage's checks: ours in SQL, and users' own in Great Expectations."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import duckdb

from mdm_platform.engines import Engine
from mdm_platform.errors import QueryError
from mdm_platform.quality.checks import Check, CheckResult, Finding, figure
from mdm_platform.quality.expectations import OwnCheck
from mdm_platform.quality.in_sql import sql_check
from mdm_platform.quality.on_pandas import evaluate, is_left_to_sql

_EXAMPLES = 5
_MISTAKES = (duckdb.ProgrammingError, duckdb.DataError, QueryError)


def run_checks(
    engine: Engine, checks: Sequence[Check | OwnCheck], scratch: Path, *, entity: str, stage: str
) -> list[CheckResult]:
    """A mistake in one check crashes that check alone. `scratch` takes the rows on their way to Great Expectations."""
    findings: dict[str, Finding] = {}
    scans = defaultdict(list)
    for check in checks:
        if isinstance(check, OwnCheck) and not is_left_to_sql(engine, check.expectation):
            try:
                findings[check.name] = evaluate(engine, check, scratch)
            except _MISTAKES as error:
                findings[check.name] = Finding("crashed", reason=_without_values(error))
        else:
            measured = sql_check(check) if isinstance(check, OwnCheck) else check
            scans[measured.rows].append(measured)
    for sharing in scans.values():
        findings |= zip((check.name for check in sharing), _scan(engine, sharing), strict=True)
    return [
        CheckResult(
            entity=entity,
            stage=stage,
            name=check.name,
            description=check.description,
            severity=check.severity,
            **findings[check.name]._asdict(),
        )
        for check in checks
    ]


def offenders(engine: Engine, check: Check | OwnCheck) -> list[str]:
    """A few of the records that break a check, as `SOURCE:ID`."""
    if isinstance(check, OwnCheck) or check.example is None:
        return []
    rows = engine.rows(f"select source, source_id from ({check.example}) order by 1, 2 limit {_EXAMPLES}")
    return [f"{row['source']}:{row['source_id']}" for row in rows]


def _scan(engine: Engine, checks: list[Check]) -> list[Finding]:
    """Checks over the same rows share one scan."""
    metrics = ", ".join(f"cast({check.metric} as double) as metric_{i}" for i, check in enumerate(checks))
    try:
        if all(check.is_zero and engine.scalar(check.is_zero) for check in checks):
            return [_judge(check, 0.0) for check in checks]
        [row] = engine.rows(f"select {metrics} from {checks[0].rows}")
    except _MISTAKES as error:
        return [Finding("crashed", reason=_without_values(error))] * len(checks)
    return [_judge(check, found) for check, found in zip(checks, row.values(), strict=True)]


def _judge(check: Check, found: float | None) -> Finding:
    shown, expected = None if check.personal else found, _expected(check)
    if found is None:
        return Finding("failed", None, expected, f"There is no value to measure. {check.description}")
    if (check.at_least is None or found >= check.at_least) and (check.at_most is None or found <= check.at_most):
        return Finding("passed", shown, expected)
    return Finding("failed", shown, expected, check.failure.replace("{found}", "" if shown is None else figure(shown)))


def _without_values(error: Exception) -> str:
    """An error found before any row was read quotes only SQL. Any other may quote the data."""
    if isinstance(error, QueryError):
        return str(error)
    if isinstance(error, duckdb.BinderException | duckdb.ParserException | duckdb.CatalogException):
        return " ".join(str(error).split("\n\n")[0].split())
    return f"Its SQL raised {type(error).__name__}. Check its regular expression, and use try_cast for conversions."


def _expected(check: Check) -> str:
    if check.at_least is None:
        return f"at most {figure(check.at_most)}" if check.at_most else "0"
    if check.at_most is None:
        return f"at least {figure(check.at_least)}"
    return f"{figure(check.at_least)} to {figure(check.at_most)}"
