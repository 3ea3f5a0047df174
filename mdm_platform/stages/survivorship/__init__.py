"""Chooses each entity's golden values from its records, and says where each came from."""

from mdm_platform.stages.survivorship.golden import survive

__all__ = ["survive"]
