"""Aligns two names, titles or addresses word by word, in any order, and says what is left over.

Agreement alone cannot tell a longer form of one name from another name. What nothing explains can: words left on one
side are often just added, whereas words left on both sides usually name something else.
"""

from mdm_platform.stages.linkage.alignment.leftovers import LEFTOVERS, leftovers

__all__ = ["LEFTOVERS", "leftovers"]
