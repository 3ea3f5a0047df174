"""Removes an entity from everything stored.

`find_targets` only reads. `erase` first logs what must go, and each step after that can be repeated, so whoever next
takes the writer lock finishes an erasure that was interrupted. Both go by the store's catalogue and not by mdm.yaml,
which may no longer mention what was stored.
"""

from mdm_platform.stewardship.erase.members import record_of_id
from mdm_platform.stewardship.erase.procedure import erase, finish_erasures
from mdm_platform.stewardship.erase.scope import Scope
from mdm_platform.stewardship.erase.targets import Targets, find_targets
from mdm_platform.stewardship.erase.unpublished import load_waiting

__all__ = ["Scope", "Targets", "erase", "find_targets", "finish_erasures", "load_waiting", "record_of_id"]
