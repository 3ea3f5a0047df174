"""What publishing a draft would change."""

from mdm_platform.stewardship.plan.differences import Disturbed
from mdm_platform.stewardship.plan.planner import make_plan
from mdm_platform.stewardship.plan.report import EntityPlan, Example, Finding, Plan, SourceChanges

__all__ = ["Disturbed", "EntityPlan", "Example", "Finding", "Plan", "SourceChanges", "make_plan"]
