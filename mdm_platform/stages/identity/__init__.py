"""Gives each cluster a lasting ID. docs/ids.md states the rules."""

from mdm_platform.stages.identity.assignment import assign_ids, follow_ids, restore_ids
from mdm_platform.stages.identity.changed_ids import assign_changed_ids
from mdm_platform.stages.identity.duplicates import SOURCE_MERGES, list_duplicates
from mdm_platform.stages.identity.events import count_events
from mdm_platform.stages.identity.keyless import edited_rows
from mdm_platform.stages.identity.lookup import last_companions, successors
from mdm_platform.stages.identity.registry import CARRIED, STORED

__all__ = [
    "CARRIED",
    "SOURCE_MERGES",
    "STORED",
    "assign_changed_ids",
    "assign_ids",
    "count_events",
    "edited_rows",
    "follow_ids",
    "last_companions",
    "list_duplicates",
    "restore_ids",
    "successors",
]
