"""Chooses each entity's golden values from its records, and says where each came from."""

from mdm_platform.stages.survivorship.changed_entities import REMADE, survive_changes
from mdm_platform.stages.survivorship.field_groups import field_groups
from mdm_platform.stages.survivorship.golden import STORED, survive
from mdm_platform.stages.survivorship.opt_outs import track_opt_outs
from mdm_platform.stages.survivorship.ranking import choose_reference

__all__ = ["REMADE", "STORED", "choose_reference", "field_groups", "survive", "survive_changes", "track_opt_outs"]
