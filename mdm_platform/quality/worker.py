"""The process in which Great Expectations runs: one expectation for each line of JSON, until its input closes.

Its results, logs and exceptions can all quote the data. Only counts leave this process.
"""

import json
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from great_expectations.core.batch_definition import BatchDefinition
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.registry import get_expectation_impl

_COUNTS_ONLY: Any = {"result_format": "BASIC", "partial_unexpected_count": 0}


def _open_batches() -> BatchDefinition[Any]:
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    rows = context.data_sources.add_pandas("mdm").add_dataframe_asset("rows")
    return rows.add_batch_definition_whole_dataframe("run")


def answer(batches: BatchDefinition[Any], request: dict[str, Any]) -> dict[str, Any]:
    """Evaluate `expect` with its `arguments` on the Parquet in `folder`, `batch_rows` at a time or else all at once.

    The answer has a `crash`, or `success`. An expectation about rows adds how many it `judged` and found `unexpected`.
    """
    arguments = {
        name: _bound(value) if name.endswith("_value") else value for name, value in request["arguments"].items()
    }
    try:
        expectation = get_expectation_impl(f"expect_{request['expect']}")(**arguments)
    except Exception as error:
        return {"crash": f"Great Expectations refused its arguments: {' '.join(str(error).split())}"}
    succeeded, judged, unexpected = [], 0, 0
    for frame in _frames(Path(request["folder"]), request["batch_rows"]):
        try:
            result = batches.get_batch({"dataframe": frame}).validate(expectation, result_format=_COUNTS_ONLY)
        except Exception as error:
            return _crash(type(error).__name__)
        if raised := _raised(result.exception_info):
            return _crash(raised)
        if {"element_count", "unexpected_count"} <= result.result.keys():
            judged += int(result.result["element_count"] - (result.result.get("missing_count") or 0))
            unexpected += int(result.result["unexpected_count"] or 0)
        else:
            succeeded.append(bool(result.success))
    # `mostly` is about the table, and a batch may well fall short of it.
    is_mostly = not judged or (judged - unexpected) / judged >= arguments.get("mostly", 1)
    if succeeded:
        return {"success": is_mostly and all(succeeded)}
    return {"success": is_mostly, "judged": judged, "unexpected": unexpected}


def _bound(value: Any) -> Any:
    """JSON has turned dates and times into text."""
    if not isinstance(value, str):
        return value
    return datetime.fromisoformat(value) if ":" in value else date.fromisoformat(value)


def _frames(folder: Path, batch_rows: int | None) -> Iterator[pd.DataFrame]:
    """At least one, so that a table without rows is judged too."""
    rows = ds.dataset(sorted(folder.glob("*.parquet")))
    if batch_rows is None or rows.count_rows() <= batch_rows:
        yield rows.to_table().to_pandas()
        return
    waiting = []
    for batch in rows.to_batches(batch_size=batch_rows, batch_readahead=1, fragment_readahead=1):
        waiting.append(batch)
        if sum(map(len, waiting)) >= batch_rows:
            yield pa.Table.from_batches(waiting).to_pandas()
            waiting.clear()
    if waiting:
        yield pa.Table.from_batches(waiting).to_pandas()


def _raised(information: Any) -> str | None:
    """An exception looks like a failed expectation, but for this. It is one entry, or one for each metric."""
    entries = [information] if "raised_exception" in (information or {}) else (information or {}).values()
    for entry in entries:
        if entry["raised_exception"]:
            named = re.search(r"^[\w.]*?(\w+(?:Error|Exception))\b", entry["exception_traceback"] or "", re.MULTILINE)
            return named[1] if named else "an exception"
    return None


def _crash(raised: str) -> dict[str, Any]:
    return {"crash": f"Great Expectations raised {raised}. Check its arguments against the column's type."}


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    answers, sys.stdout = sys.stdout, sys.stderr
    batches = _open_batches()
    for line in sys.stdin:
        print(json.dumps(answer(batches, json.loads(line))), file=answers, flush=True)
