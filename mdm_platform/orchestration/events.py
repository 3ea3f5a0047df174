"""A run's results as Dagster events. Their metadata holds counts and never a personal value."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from mdm_platform.pipeline.results import Outcome, StageResult
from mdm_platform.quality.checks import CheckResult

Event = dg.MaterializeResult[Any] | dg.AssetCheckResult


def stage_event(key: dg.AssetKey, result: StageResult, draft: str, folder: Path | None) -> Event:
    metadata = {name: value for name, value in result.summary.items() if value is not None and name[0] != "_"}
    if "rows" in metadata:
        metadata["dagster/row_count"] = metadata.pop("rows")
    if columns := metadata.pop("columns", None):
        metadata["dagster/column_schema"] = dg.TableSchema([dg.TableColumn(*column) for column in columns.items()])
    metadata["unchanged"] = result.reused
    if result.reused:
        metadata["status"] = "As in the current snapshot."
    else:
        metadata |= {"status": "In a draft, until `snapshot` publishes it.", "draft": draft, "resumed": result.resumed}
        metadata |= {"draft_folder": dg.MetadataValue.path(folder)} if folder else {}
    return dg.MaterializeResult(asset_key=key, metadata=metadata)


def snapshot_metadata(outcome: Outcome) -> dict[str, Any]:
    return {
        "snapshot": outcome.snapshot.number,
        "new": outcome.published,
        "folder": dg.MetadataValue.path(outcome.snapshot.folder),
        "changes": outcome.plan.counts() if outcome.plan else {},
    }


def check_event(key: dg.AssetKey, check: CheckResult, more: Mapping[str, Any] | None = None) -> Event:
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=check.name,
        passed=check.passed,
        severity=dg.AssetCheckSeverity.ERROR if check.severity == "error" else dg.AssetCheckSeverity.WARN,
        description=None if check.passed else str(check),
        metadata={"status": check.status, "observed": check.observed, "expected": check.expected, **(more or {})},
    )
