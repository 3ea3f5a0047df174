"""Stewards' decisions: what they can be, the log that keeps them, and what they amount to for a run."""

from mdm_platform.stewardship.decisions.log import rulings_in_force
from mdm_platform.stewardship.decisions.marks import mark_records
from mdm_platform.stewardship.decisions.pair_files import lists_digest
from mdm_platform.stewardship.decisions.registration import (
    DECIDED,
    STORED,
    place_published,
    register_admissions,
    register_placement,
    register_rulings,
)

__all__ = [
    "DECIDED",
    "STORED",
    "lists_digest",
    "mark_records",
    "place_published",
    "register_admissions",
    "register_placement",
    "register_rulings",
    "rulings_in_force",
]
