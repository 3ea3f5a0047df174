"""Removes an entity from everything stored.

`survey` only reads. `erase` first logs what must go, and each step after that can be repeated, so whoever next
takes the writer lock finishes an erasure that was interrupted.
"""

from mdm_platform.stewardship.erase.procedure import erase, finish_erasures
from mdm_platform.stewardship.erase.scope import Scope
from mdm_platform.stewardship.erase.surveying import Survey, survey

__all__ = ["Scope", "Survey", "erase", "finish_erasures", "survey"]
