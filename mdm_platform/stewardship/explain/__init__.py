"""Says why two records are, or are not, one entity."""

from mdm_platform.stewardship.explain.explaining import Explanation, explain

__all__ = ["Explanation", "explain"]
