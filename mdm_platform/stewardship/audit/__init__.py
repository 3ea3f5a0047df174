"""Measures precision and recall where there is no truth file, from a steward's answers on a random sample."""

from mdm_platform.stewardship.audit.intervals import Interval
from mdm_platform.stewardship.audit.samples import Audit, draw_sample, read_audit, sample_table

__all__ = ["Audit", "Interval", "draw_sample", "read_audit", "sample_table"]
