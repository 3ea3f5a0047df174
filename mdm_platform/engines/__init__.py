"""Engines run the stages' SQL."""

from pathlib import Path

from mdm_platform.config.project import Settings
from mdm_platform.engines.base import Engine
from mdm_platform.engines.duckdb import DuckDBEngine

__all__ = ["DuckDBEngine", "Engine", "open_engine"]


def open_engine(settings: Settings, scratch: Path) -> Engine:
    return DuckDBEngine(scratch, settings.limits)
