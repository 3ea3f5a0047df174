"""Golden records under lasting IDs, from scattered sources."""

from typing import TYPE_CHECKING

from mdm_platform.api import build_definitions, read_table
from mdm_platform.errors import InputError, MdmError

if TYPE_CHECKING:
    from mdm_platform.orchestration.component import MdmComponent

__all__ = ["InputError", "MdmComponent", "MdmError", "build_definitions", "read_table"]


def __getattr__(name: str) -> object:
    """The component needs Dagster, which takes a second to import."""
    if name != "MdmComponent":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mdm_platform.orchestration.component import MdmComponent

    return MdmComponent
