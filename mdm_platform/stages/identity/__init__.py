"""Gives each cluster a lasting ID. docs/ids.md states the rules."""

from mdm_platform.stages.identity.assignment import assign_ids, follow_ids, restore_ids
from mdm_platform.stages.identity.events import count_events
from mdm_platform.stages.identity.lookup import successors
from mdm_platform.stages.identity.registry import CARRIED, STORED

__all__ = ["CARRIED", "STORED", "assign_ids", "count_events", "follow_ids", "restore_ids", "successors"]
