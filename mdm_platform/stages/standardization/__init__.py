"""Standardization: `records` to `standardized`."""

from mdm_platform.stages.standardization.reuse import Previous
from mdm_platform.stages.standardization.stage import standardize

__all__ = ["Previous", "standardize"]
