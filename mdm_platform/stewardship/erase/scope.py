"""What one erasure removes. The control database holds it, under lasting keys, until the erasure has finished."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from pydantic import BaseModel

from mdm_platform.engines.sql import text
from mdm_platform.records import Record
from mdm_platform.stages.staging.erased import any_of, is_listed
from mdm_platform.stages.staging.spellings import plain, spellings_of
from mdm_platform.store.erasures import comparable
from mdm_platform.store.labels import Renaming


class Overwritten(BaseModel):
    """A record of which only some versions describe the entity. The others are someone else's."""

    record: Record
    versions: list[str]
    """Those of its rows that go, as `loads.version_of` gives them."""
    until: datetime
    """It goes from the snapshots made before this time."""
    facts: list[str] | None = None
    """If its source gave the key to someone else: the digests of the facts that had referred to it until then."""


class Scope(BaseModel):
    entity: str
    records: list[Record]
    overwritten: list[Overwritten] = []
    private_values: list[str] = []
    """Values in models, decisions and rejected rows that no other record has."""
    identifiers: list[str] = []
    """Its full names, emails and phones that no other record has, for rows to which no key leads."""
    ids: dict[str, list[str]] = {}
    """For each entity type, the IDs that are left with no record."""

    def records_at(self, time: datetime) -> list[Record]:
        return [*self.records, *(former.record for former in self.overwritten if time < former.until)]

    def keys_in(self, source: str) -> list[str]:
        return [key for name, key in self.records if name == source]

    def refers_to(self, cell: str, source: str) -> str:
        """An SQL condition: the cell holds the key of an erased record of that source."""
        return spells(cell, self.keys_in(source))

    def is_about(self, cell: str, source: str, cells: Sequence[str], was_before: Callable[[Overwritten], str]) -> str:
        """The same for a fact. Under a key that has passed on, it goes if it names the entity or came before."""
        tests = [self.refers_to(cell, source)]
        for former in (former for former in self.overwritten if former.record.source == source):
            is_own = any_of([self.is_named_in(cells), "false" if former.facts is None else was_before(former)])
            tests.append(f"({spells(cell, [former.record.id])} and {is_own})")
        return any_of(tests)

    def is_named_in(self, cells: Iterable[str]) -> str:
        written = comparable(f"concat({', '.join(cells)})")
        return any_of(f"coalesce(contains({written}, {comparable(text(value))}), false)" for value in self.identifiers)

    def renamed(self, renaming: Renaming) -> "Scope":
        def named(record: Record) -> Record:
            return Record(renaming.feed(record.source), record.id)

        changes = {
            "entity": renaming.entity(self.entity),
            "records": [*map(named, self.records)],
            "overwritten": [former.model_copy(update={"record": named(former.record)}) for former in self.overwritten],
            "ids": {renaming.entity(entity): ids for entity, ids in self.ids.items()},
        }
        return self.model_copy(update=changes)


def spells(cell: str, keys: Iterable[str]) -> str:
    """An SQL condition: the cell holds one of these keys, in any spelling."""
    return is_listed(plain(f"trim({cell})"), (spelling for key in keys for spelling in spellings_of(key)))


def is_one_of(records: Iterable[Record], source: str = "source", key: str = "source_id") -> str:
    return is_listed(f"{source} || ':' || {key}", map(str, records))
