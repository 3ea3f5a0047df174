"""Standardization: `records` to `standardized`."""

from mdm_platform.stages.standardization.reuse import Previous
from mdm_platform.stages.standardization.stage import clean_failed_sql, standardize, unmapped_sql

__all__ = ["Previous", "clean_failed_sql", "standardize", "unmapped_sql"]
