"""The resources that an engine may use."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from mdm_platform.config.base import Section


class Limits(Section):
    memory: Annotated[str, Field(pattern=r"^[0-9]+(\.[0-9]+)? ?[MGT]i?B$")] | None = None
    """Such as `8GB`. The engine spills to disk beyond it. The default is 80% of the memory, or what leaves 1.5 GB."""
    threads: Annotated[int, Field(ge=1)] | None = None
    """The default is every core."""


def _as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


_Property = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]


class Spark(Section):
    master: Annotated[str, Field(min_length=1)] | None = None
    """A cluster, such as `spark://host:7077` or `yarn`. The default is a Spark on this machine, within `limits`."""
    conf: dict[str, _Property] = {}
    """Spark properties, such as `spark.executor.memory`. Snapshots record them, so keep secrets elsewhere."""
