"""Profiling: works out from files what mdm.yaml should say about them."""

from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.projects import SCHEMA_FILE, add_sources, create_project
from mdm_platform.profiling.summary import summary_of

__all__ = ["SCHEMA_FILE", "Choices", "add_sources", "create_project", "summary_of"]
