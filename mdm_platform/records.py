"""How a record is named: `SOURCE:ID`."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from mdm_platform.errors import InputError


class Record(NamedTuple):
    """A source, and a key in that source."""

    source: str
    id: str

    def __str__(self) -> str:
        return f"{self.source}:{self.id}"

    @classmethod
    def parse(cls, reference: str) -> Self:
        """Split `SOURCE:ID` at its first colon, so that an ID may hold more."""
        source, _, source_id = reference.partition(":")
        if not source or not source_id:
            raise InputError(f"'{reference}' does not name a record. Write SOURCE:ID, such as crm:1042.")
        return cls(source, source_id)

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> Self:
        """From a row of any table with `source` and `source_id`."""
        return cls(row["source"], row["source_id"])


def former_key(key: str, holder: int) -> str:
    """The name of a record whose key its source has since given to someone else. `former_key_sql` is the same."""
    return f"{key} (holder {holder})"


def former_key_sql(key: str, holder: str) -> str:
    return f"{key} || ' (holder ' || cast({holder} as varchar) || ')'"
