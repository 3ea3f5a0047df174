"""What publishing a draft would change."""

from mdm_platform.stewardship.plan.making import make_plan
from mdm_platform.stewardship.plan.report import EntityPlan, Example, Plan, SourceChanges

__all__ = ["EntityPlan", "Example", "Plan", "SourceChanges", "make_plan"]
