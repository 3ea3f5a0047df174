"""Chooses the pairs that are most worth a steward's time."""

from mdm_platform.stewardship.review.choosing import Question
from mdm_platform.stewardship.review.queue import next_pairs, questions_table

__all__ = ["Question", "next_pairs", "questions_table"]
