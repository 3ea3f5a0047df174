"""What one erasure removes. The control database holds it until the erasure has finished."""

from collections.abc import Iterable
from datetime import datetime

from pydantic import BaseModel

from mdm_platform.engines.sql import texts
from mdm_platform.records import Record


class Overwritten(BaseModel):
    """A record that once described the entity, and has since been edited into someone else."""

    record: Record
    versions: list[str]
    """Those of its rows that go, as `loads.version_of` gives them."""
    until: datetime
    """It goes from the snapshots made before this time."""


class Scope(BaseModel):
    entity: str
    records: list[Record]
    overwritten: list[Overwritten] = []
    private_values: list[str] = []
    """Values in models, decisions and rejected rows that no other record has."""

    def records_at(self, time: datetime) -> list[Record]:
        return [*self.records, *(former.record for former in self.overwritten if time < former.until)]

    def keys_in(self, source: str) -> list[str]:
        return [key for name, key in self.records if name == source]


def is_listed(value: str, choices: Iterable[str]) -> str:
    """An SQL condition that is never null."""
    listed = texts(choices)
    return f"coalesce({value} in ({listed}), false)" if listed else "false"


def is_one_of(records: Iterable[Record], source: str = "source", key: str = "source_id") -> str:
    return is_listed(f"{source} || ':' || {key}", map(str, records))
