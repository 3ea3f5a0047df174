"""Profiling: works out from files what mdm.yaml should say about them."""

from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.projects import add_sources, create_project

__all__ = ["Choices", "add_sources", "create_project"]
