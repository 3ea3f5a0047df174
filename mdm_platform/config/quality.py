"""Users' own expectations, and the limits of the safety gate."""

from mdm_platform.config.base import Section


class Quality(Section):
    pass
