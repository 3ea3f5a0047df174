"""Checks after every stage. SQL measures every row in the engine, and Great Expectations judges the measurements."""

from mdm_platform.quality.checks import Check, CheckResult
from mdm_platform.quality.running import run_checks

__all__ = ["Check", "CheckResult", "run_checks"]
