"""The limits past which a run is held."""

from mdm_platform.config.base import Section


class Gate(Section):
    pass
