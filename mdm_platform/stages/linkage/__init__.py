"""Linkage: finds the pairs of records that may be one entity, and weighs the evidence for each."""

from mdm_platform.stages.linkage.stage import STORED, Linkage, choose_model, link, score_pairs

__all__ = ["STORED", "Linkage", "choose_model", "link", "score_pairs"]
