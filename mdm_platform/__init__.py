"""Golden records under lasting IDs, from scattered sources."""

from mdm_platform.api import build_definitions, read_table
from mdm_platform.errors import InputError, MdmError

__all__ = ["InputError", "MdmError", "build_definitions", "read_table"]
