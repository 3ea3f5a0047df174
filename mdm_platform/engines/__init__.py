"""Engines run the stages' SQL."""

from pathlib import Path

from mdm_platform.config.project import Settings
from mdm_platform.engines.base import Engine
from mdm_platform.engines.duckdb import DuckDBEngine
from mdm_platform.engines.spark.session import new_session, require_spark

__all__ = ["DuckDBEngine", "Engine", "open_engine", "require_spark"]


def open_engine(settings: Settings, scratch: Path) -> Engine:
    if settings.engine == "duckdb":
        engine = DuckDBEngine(scratch, settings.limits)
        engine.remember_footers()
        return engine
    require_spark()
    from mdm_platform.engines.spark.engine import SparkEngine

    return SparkEngine(new_session(settings.spark, settings.limits), scratch)
