"""Measures a suite of checks, and has the measurements judged."""

from collections import defaultdict
from collections.abc import Sequence

import duckdb

from mdm_platform.engines import Engine
from mdm_platform.errors import QueryError
from mdm_platform.quality.checks import Check, CheckResult, Status, figure

_EXAMPLES = 5


def run_checks(engine: Engine, checks: Sequence[Check], *, entity: str, stage: str) -> list[CheckResult]:
    observed, crashes = _measure(engine, checks)
    results = []
    for check in checks:
        found = observed.get(check.name)
        status: Status = "crashed" if check.name in crashes else "passed" if _is_within(check, found) else "failed"
        shown = None if check.personal else found
        failure = check.failure.replace("{found}", "no figure to show" if shown is None else figure(shown))
        results.append(
            CheckResult(
                entity=entity,
                stage=stage,
                name=check.name,
                description=check.description,
                severity=check.severity,
                status=status,
                observed=shown,
                expected=_expected(check),
                reason=failure if status == "failed" else crashes.get(check.name),
            )
        )
    return results


def _is_within(check: Check, found: float | None) -> bool:
    if found is None:
        return False
    return (check.at_least is None or found >= check.at_least) and (check.at_most is None or found <= check.at_most)


def offenders(engine: Engine, check: Check) -> list[str]:
    """A few of the records that break a check, as `SOURCE:ID`."""
    if check.example is None:
        return []
    rows = engine.rows(f"select source, source_id from ({check.example}) order by 1, 2 limit {_EXAMPLES}")
    return [f"{row['source']}:{row['source_id']}" for row in rows]


def _measure(engine: Engine, checks: Sequence[Check]) -> tuple[dict[str, float | None], dict[str, str]]:
    """Checks over the same rows share one scan."""
    scans = defaultdict(list)
    for check in checks:
        scans[check.rows].append(check)
    observed: dict[str, float | None] = {}
    crashes: dict[str, str] = {}
    for rows, sharing in scans.items():
        metrics = ", ".join(f"cast({check.metric} as double) as metric_{i}" for i, check in enumerate(sharing))
        try:
            if all(check.is_zero and engine.scalar(check.is_zero) for check in sharing):
                observed.update({check.name: 0.0 for check in sharing})
                continue
            [row] = engine.rows(f"select {metrics} from {rows}")
            observed.update(zip((check.name for check in sharing), row.values(), strict=True))
        except (duckdb.ProgrammingError, duckdb.DataError, QueryError) as error:
            crashes.update({check.name: _without_values(error) for check in sharing})
    return observed, crashes


def _without_values(error: duckdb.Error | QueryError) -> str:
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
