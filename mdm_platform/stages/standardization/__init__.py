"""Standardization: `records` to `standardized`."""

from mdm_platform.stages.standardization.stage import clean_failed_sql, standardize, standardize_changes, unmapped_sql

__all__ = ["clean_failed_sql", "standardize", "standardize_changes", "unmapped_sql"]
