"""Live matching, lookups and search, from an index of one snapshot."""

from mdm_platform.realtime.index import Index
from mdm_platform.realtime.results import Duplicate, Evidence, Match, Receipt, Score
from mdm_platform.realtime.scoring import score_stored

__all__ = ["Duplicate", "Evidence", "Index", "Match", "Receipt", "Score", "score_stored"]
