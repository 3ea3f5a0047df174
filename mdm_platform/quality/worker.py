"""The process in which Great Expectations runs: one suite for each line of JSON, until its input closes."""

import json
import sys
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.core.expect_column_max_to_be_between import ExpectColumnMaxToBeBetween


def _open_batches() -> BatchDefinition[Any]:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    metrics = context.data_sources.add_pandas("mdm").add_dataframe_asset("metrics")
    return metrics.add_batch_definition_whole_dataframe("run")


def _validate(batches: BatchDefinition[Any], measurements: dict[str, list[float | None]]) -> dict[str, str]:
    frame = pd.DataFrame({name: [observed] for name, (observed, _, _) in measurements.items()}, dtype=float)
    expectations = [
        ExpectColumnMaxToBeBetween(column=name, min_value=at_least, max_value=at_most)
        for name, (_, at_least, at_most) in measurements.items()
    ]
    suite = gx.ExpectationSuite("stage", expectations=expectations)
    results = batches.get_batch({"dataframe": frame}).validate(suite).results
    return {result.expectation_config.kwargs["column"]: _status(result) for result in results}  # type: ignore[union-attr]


def _status(result: Any) -> str:
    # An exception looks like a failed expectation, except that nothing was observed.
    if "observed_value" not in result.result:
        return "crashed"
    return "passed" if result.success else "failed"


def main() -> None:
    batches = _open_batches()
    for line in sys.stdin:
        print(json.dumps(_validate(batches, json.loads(line))), flush=True)
