"""Measures how much Spark shuffles, from its event log."""

import json
from pathlib import Path

_LOG = "spark-events"


def logging_shuffles(folder: Path) -> dict[str, str]:
    """Spark properties for a run that logs to this folder."""
    (folder / _LOG).mkdir()
    return {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": (folder / _LOG).as_uri(),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        # Every join shuffles, as it would on data too large for any table to be broadcast.
        "spark.sql.autoBroadcastJoinThreshold": "-1",
    }


def shuffled_bytes(folder: Path) -> int:
    """What all tasks together wrote for shuffles, after compression."""
    [log] = (folder / _LOG).glob("local-*")
    with log.open(encoding="utf-8") as lines:
        tasks = (json.loads(line) for line in lines if line.startswith('{"Event":"SparkListenerTaskEnd"'))
        return sum(task["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks)
