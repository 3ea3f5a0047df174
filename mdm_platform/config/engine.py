"""The resources that an engine may use."""

from mdm_platform.config.base import Section


class Limits(Section):
    memory: str | None = None
    """Such as `8GB`. Work beyond it spills to disk. The default is half of the machine's memory."""
    threads: int | None = None
    """The default is every core."""


class Spark(Section):
    master: str | None = None
