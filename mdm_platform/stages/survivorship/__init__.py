"""Chooses each entity's golden values from its records, and says where each came from."""

from mdm_platform.stages.survivorship.golden import STORED, survive
from mdm_platform.stages.survivorship.reuse import OUTDATED

__all__ = ["OUTDATED", "STORED", "survive"]
