"""A run's results as Dagster events. Their metadata holds counts and never a personal value."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from mdm_platform.orchestration import keys
from mdm_platform.pipeline.results import Outcome, StageResult
from mdm_platform.pipeline.stages import STAGES
from mdm_platform.quality.checks import CheckResult
from mdm_platform.tables import FACTS

Event = dg.MaterializeResult[Any] | dg.AssetCheckResult

_TABLES = {stage.name: stage.asset for stage in STAGES}


def stage_events(result: StageResult) -> Iterator[Event]:
    """A stage that fails an error-level check is not materialized, so nothing downstream takes it for done."""
    is_facts = result.entity == FACTS
    key = keys.facts_key(result.stage) if is_facts else keys.table_key(result.entity, _TABLES[result.stage])
    if not result.blocks:
        yield dg.MaterializeResult(asset_key=key, metadata=_metadata(result))
    for check in result.checks:
        yield _check_event(key, check)


def snapshot_event(outcome: Outcome) -> Event:
    metadata: dict[str, Any] = {
        "snapshot": outcome.snapshot.number,
        "new": outcome.published,
        "folder": dg.MetadataValue.path(outcome.snapshot.folder),
        "changes": outcome.plan.counts() if outcome.plan else {},
    }
    return dg.MaterializeResult(asset_key=keys.SNAPSHOT, metadata=metadata)


def _metadata(result: StageResult) -> dict[str, Any]:
    summary = {name: value for name, value in result.summary.items() if value is not None}
    columns = [dg.TableColumn(name, kind) for name, kind in summary.pop("columns", {}).items()]
    return {
        "dagster/row_count": summary.pop("rows", 0),
        "dagster/column_schema": dg.TableSchema(columns),
        "unchanged": result.reused,
        **summary,
    }


def _check_event(key: dg.AssetKey, check: CheckResult) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=check.name,
        passed=check.passed,
        severity=dg.AssetCheckSeverity.ERROR if check.severity == "error" else dg.AssetCheckSeverity.WARN,
        description=None if check.passed else str(check),
        metadata={"status": check.status, "observed": check.observed, "expected": check.expected},
    )
