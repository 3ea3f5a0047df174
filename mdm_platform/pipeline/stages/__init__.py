"""The stages, each declared in a file of its own. Their work is done in `mdm_platform.stages`."""

from mdm_platform.pipeline.stages.clustering import CLUSTERING
from mdm_platform.pipeline.stages.facts import REKEYING
from mdm_platform.pipeline.stages.hierarchy import HIERARCHY
from mdm_platform.pipeline.stages.history import HISTORY
from mdm_platform.pipeline.stages.identity import IDENTITY
from mdm_platform.pipeline.stages.linkage import LINKAGE
from mdm_platform.pipeline.stages.model import TRAINING
from mdm_platform.pipeline.stages.staging import STAGING
from mdm_platform.pipeline.stages.standardization import STANDARDIZATION
from mdm_platform.pipeline.stages.survivorship import SURVIVORSHIP

__all__ = ["REKEYING", "STAGES"]

#: The stages of an entity type, in order. A fact table has only `REKEYING`.
STAGES = (STAGING, STANDARDIZATION, TRAINING, LINKAGE, CLUSTERING, IDENTITY, SURVIVORSHIP, HIERARCHY, HISTORY)
