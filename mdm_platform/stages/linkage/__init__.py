"""Linkage: finds the pairs of records that may be one entity, and weighs the evidence for each."""

from mdm_platform.stages.linkage.blocking import forget_keys
from mdm_platform.stages.linkage.changed_pairs import score_changes
from mdm_platform.stages.linkage.stage import STORED, Linkage, choose_model, link, score_pairs

__all__ = ["STORED", "Linkage", "choose_model", "forget_keys", "link", "score_changes", "score_pairs"]
