"""Chooses the pairs that are most worth a steward's time: those in doubt, and those that teach the model."""

from mdm_platform.stewardship.review.choosing import Question
from mdm_platform.stewardship.review.questions import next_pairs, questions_table
from mdm_platform.stewardship.review.queue import Queue, Turn

__all__ = ["Question", "Queue", "Turn", "next_pairs", "questions_table"]
