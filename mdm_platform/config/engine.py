"""The resources that an engine may use."""

from typing import Annotated

from pydantic import Field

from mdm_platform.config.base import Section


class Limits(Section):
    memory: Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)? ?[MGT]i?B$")] | None = None
    """Such as `8GB`. The engine spills to disk beyond it. The default is 80% of the machine's memory."""
    threads: Annotated[int, Field(ge=1)] | None = None
    """The default is every core."""


class Spark(Section):
    master: str | None = None
