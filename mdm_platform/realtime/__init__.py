"""Live matching, lookups and search, from an index of one snapshot."""

from mdm_platform.realtime.index import Index
from mdm_platform.realtime.pairs import score_stored
from mdm_platform.realtime.results import Duplicate, Evidence, Match, Receipt, Score

__all__ = ["Duplicate", "Evidence", "Index", "Match", "Receipt", "Score", "score_stored"]
