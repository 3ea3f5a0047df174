"""The tables that every destination gets, and what tells one copy of them from another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Self

from mdm_platform.digests import digest_of
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.layers import layers_of, visible_rows
from mdm_platform.engines.sql import name
from mdm_platform.store import Snapshot, Store
from mdm_platform.tables import FACTS

#: Has a row for each of the other tables, which says what snapshot it holds.
CONTENTS = "mdm_contents"

#: Each is published if the snapshot has it. Not every entity type has a hierarchy, and older snapshots lack several.
ENTITY_TABLES = (
    "golden",
    "golden_clean",
    "crosswalk",
    "lineage",
    "id_events",
    "golden_history",
    "golden_changes",
    "hierarchy",
    "duplicates",
)
_SOURCE_IDS = """list_transform(source_ids, lambda id:
    {'source': split_part(id, ':', 1), 'source_id': substr(id, strpos(id, ':') + 1)})"""


@dataclass(frozen=True)
class PublishedTable:
    query: str
    """DuckDB SQL over the snapshot's files."""
    columns: list[str]
    key: str
    """A column by which rows are replaced in groups. It need not be unique."""
    folder: Path | None = None
    """Where it is stored."""

    @cached_property
    def rows(self) -> int:
        with DuckDBEngine() as engine:
            return engine.count(f"({self.query})")


@dataclass(frozen=True)
class Edition:
    """A snapshot as it stands. An erasure rewrites snapshots, and a restored backup uses their numbers again."""

    snapshot: Snapshot
    erasure: int
    owner: str

    @classmethod
    def current(cls, store: Store) -> Self:
        return cls(store.snapshots.get(), store.erasures.last_finished(), store.id)

    @property
    def id(self) -> str:
        made = [self.owner, self.snapshot.created_at.isoformat(), self.erasure]
        # After a rename in mdm.yaml, the same snapshot is read under other names.
        made += filter(None, [self.snapshot.names_version])
        return f"{self.snapshot.number}-{digest_of(made, 12)}"

    def find(self, store: Store, edition_id: str | None) -> Self | None:
        """The edition that a destination says it holds, unless it has been pruned or an erasure has changed it."""
        editions = (replace(self, snapshot=snapshot) for snapshot in store.snapshots.all()) if edition_id else ()
        return next((edition for edition in editions if edition.id == edition_id), None)

    def tables(self) -> dict[str, PublishedTable]:
        snapshot, tables = self.snapshot, {}
        for entity in snapshot.entities():
            for table in ENTITY_TABLES:
                if folder := snapshot.find(entity, table):
                    tables[f"{entity}_{table}"] = _table(folder, is_facts=False)
        for facts in (table for table in snapshot.tables(FACTS) if not table.startswith("_")):
            tables[f"{facts}_rekeyed"] = _table(snapshot.table(FACTS, facts), is_facts=True)
        return tables


def _table(folder: Path, *, is_facts: bool) -> PublishedTable:
    layers = layers_of(folder)
    columns = [column for column in layers[-1].columns if not column.startswith("_")]
    aliases = _plain_names(columns)
    selected = []
    for column, alias in zip(columns, aliases, strict=True):
        value = _SOURCE_IDS if column == "source_ids" and not is_facts else name(column)
        selected.append(f"{value} as {name(alias)}")
    return PublishedTable(
        query=f"select {', '.join(selected)} from ({visible_rows(layers)})",
        columns=aliases,
        key=aliases[0] if is_facts else "entity_id",
        folder=folder,
    )


def _plain_names(columns: Iterable[str]) -> list[str]:
    """Facts keep their files' headers, and BigQuery refuses most punctuation in a column's name."""
    taken: dict[str, str] = {}
    for column in columns:
        plain = column if re.fullmatch(r"\w+", column) else re.sub(r"\W+", "_", column).strip("_") or "column"
        choices = (plain[:290] + (f"_{number}" if number > 1 else "") for number in count(1))
        chosen = next(choice for choice in choices if choice.casefold() not in taken)
        taken[chosen.casefold()] = chosen
    return list(taken.values())
