"""Publishes a snapshot to a schema. All the tables' rows change in one transaction, so no query sees two snapshots.

A table is never dropped or swapped for another, so the views, grants and indexes that users put on it stay.
`mdm_contents` says what each table holds, and changes in the same transaction. A table with no edition there holds
nothing that can be built upon.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pyarrow as pa

from mdm_platform.config.engine import Limits
from mdm_platform.connectors.databases.base import Database, StoredTable, Upload
from mdm_platform.connectors.differences import Changes, find_changes
from mdm_platform.connectors.editions import CONTENTS, Edition, PublishedTable
from mdm_platform.connectors.renames import Renames
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.duckdb import stream
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import Store

_CONTENTS_COLUMNS = pa.schema([("table_name", pa.string()), ("snapshot", pa.int64()), ("edition", pa.string())])

#: In a table's comment, followed by the ID of the state that made it.
_OWNER = "mdm_state:"

#: A table is replaced whole when more keys have changed than both of these allow.
_FEW_KEYS = 1_000
_MERGE_SHARE = 0.3


def publish_schema(
    database: Database, schema: str | None, store: Store, edition: Edition, renames: Renames, limits: Limits
) -> dict[str, str]:
    """Returns what was done to each table that needed it. The caller holds the writer lock."""
    with store.scratch() as scratch, DuckDBEngine(scratch, limits) as engine:
        publication = _Publication(database, schema, edition, renames, engine, scratch)
        try:
            return publication.publish(lambda held: edition.find(store, held))
        except _EditedError:
            return publication.publish(lambda _: None)


class _EditedError(Exception):
    """A table does not hold what it was sent, so changes alone cannot bring it up to date."""


@dataclass(frozen=True)
class _Step:
    table: PublishedTable
    changes: Changes | None
    """None if all its rows are replaced."""
    insert: Callable[[], None] | None

    @property
    def outcome(self) -> str:
        return "replaced" if not self.changes else "merged" if self.changes.keys else "unchanged"


class _Publication:
    """Tables go by our names here, and by the database's only in SQL."""

    def __init__(
        self,
        database: Database,
        schema: str | None,
        edition: Edition,
        renames: Renames,
        engine: DuckDBEngine,
        scratch: Path,
    ) -> None:
        """Nothing is written until every name is known to be free or this project's own."""
        self._database, self._edition, self._renames = database, edition, renames
        self._engine, self._scratch, self._tables = engine, scratch, edition.tables()
        self._name = database.published_name
        with database.transaction(changing="tables"):
            self._schema = database.open_schema(schema and database.stored_name(schema))
            self._stored = self._find([CONTENTS, *self._tables])
            for table, stored in self._stored.items():
                self._require_own(table, stored)
            self._held = self._read_contents() if CONTENTS in self._stored else {}
            gone = self._find([table for table in self._held if table not in self._tables])
        #: Those that the snapshot no longer has. They are emptied, and left for their users to drop.
        self._abandoned = {table: stored for table, stored in gone.items() if self._owner(stored) == edition.owner}

    def publish(self, find_edition: Callable[[str | None], Edition | None]) -> dict[str, str]:
        stale = [t for t in self._tables if t not in self._stored or self._held.get(t) != self._edition.id]
        if not stale and self._held.keys() == self._tables.keys():
            return {}
        if CONTENTS not in self._stored:
            self._reshape(CONTENTS, _CONTENTS_COLUMNS)
        schemas = {table: self._engine.schema(f"({self._tables[table].query})") for table in stale}
        for table, columns in schemas.items():
            self._reshape(table, columns)
        editions = {held: find_edition(held) for held in set(self._held.values())}
        bases = {held: edition.tables() for held, edition in editions.items() if edition}
        steps = {t: self._prepare(t, schemas[t], bases.get(self._held.get(t), {}).get(t)) for t in stale}
        self._commit(steps)
        return {table: step.outcome for table, step in steps.items()}

    def _prepare(self, name: str, columns: pa.Schema, base: PublishedTable | None) -> _Step:
        table = self._tables[name]
        changes = find_changes(self._engine, table, base) if base else None
        if changes and (changes.has_blank_key or changes.keys > max(_FEW_KEYS, _MERGE_SHARE * table.rows)):
            changes = None
        if not (changes.new_rows if changes else table.rows):
            return _Step(table, changes, None)
        upload = Upload(
            self._engine, changes.rows_query if changes else table.query, self._named(columns), self._scratch
        )
        return _Step(table, changes, self._database.prepare_insert(self._schema, self._name(name), upload))

    def _commit(self, steps: dict[str, _Step]) -> None:
        database, contents, edition = self._database, self._path(CONTENTS), self._column("edition")
        with database.transaction(changing="rows"):
            # This locks the rows, so that another publication waits here, and then sees this one's.
            database.execute(f"update {contents} set {edition} = {edition}")
            if self._read_contents() != self._held:
                raise MdmError("Another run published meanwhile. Run again.")
            for table in self._abandoned:
                database.execute(f"delete from {self._path(table)}", touches_rows=True)
            for table, step in steps.items():
                self._apply(table, step)
            database.execute(f"delete from {contents}")
            self._list(dict.fromkeys(self._tables, self._edition.id))

    def _apply(self, table: str, step: _Step) -> None:
        database, path, key = self._database, self._path(table), self._name(step.table.key)
        if step.changes is None:
            database.execute(f"delete from {path}", touches_rows=True)
        elif step.changes.old_rows:
            with self._engine.connection.cursor() as local:
                for keys in stream(local, step.changes.keys_query, database.keys_per_delete):
                    database.delete_keys(path, key, keys.column(0).to_pylist())
        if step.insert:
            step.insert()
        if step.changes is None:
            database.tune(self._schema, self._name(table), key)
        elif database.rows(f"select count(*) from {path}")[0][0] != step.table.rows:
            raise _EditedError

    def _reshape(self, table: str, columns: pa.Schema) -> None:
        """Few databases can undo DDL, so new tables and columns come first, and are empty until the rows commit."""
        database, wanted = self._database, self._named(columns)
        if table in self._stored and not self._misfits(self._stored[table], wanted):
            return
        if table != CONTENTS:
            self._forget_edition(table)
        with database.transaction(changing="tables"):
            former = self._renames.tables.get(table, "")
            if table not in self._stored and former in self._abandoned:
                comment = self._abandoned.pop(former).comment
                database.rename_table(self._schema, self._name(former), self._name(table), comment)
            elif table not in self._stored:
                comment = f"Published by mdm, which replaces its rows. {_OWNER}{self._edition.owner}"
                database.create_table(self._schema, self._name(table), wanted, comment)
            self._stored |= self._find([table])
            if self._misfits(self._stored[table], wanted):
                self._alter(table, columns)

    def _alter(self, table: str, columns: pa.Schema) -> None:
        database, path = self._database, self._path(table)
        for old, new in self._renames.columns_of(table, self._stored[table].types, columns.names).items():
            database.rename_column(path, old, self._name(new))
        stored = self._find([table])[table]
        present = {name.casefold(): name for name in stored.types}
        for column in self._misfits(stored, self._named(columns)):
            # A view may depend on the column, and then it can neither change its type nor be dropped.
            if old := present.get(column.name.casefold(), ""):
                names = (self._name(f"{old}__until_{number}") for number in count(self._edition.snapshot.number))
                database.rename_column(path, old, next(name for name in names if name not in stored.types))
            database.add_column(path, column)
        self._stored |= self._find([table])

    def _misfits(self, stored: StoredTable, columns: pa.Schema) -> list[pa.Field]:
        return [c for c in columns if not self._database.can_hold(stored.types.get(c.name, ""), c.type)]

    def _forget_edition(self, table: str) -> None:
        """It stays listed, or is listed now, so that it is emptied should the next snapshot lack it."""
        with self._database.transaction(changing="rows"):
            named = f"{self._column('table_name')} = {text(table)}"
            self._database.execute(f"delete from {self._path(CONTENTS)} where {named}")
            self._list({table: None})
        self._held[table] = None

    def _list(self, editions: dict[str, str | None]) -> None:
        number, columns = self._edition.snapshot.number, ", ".join(map(self._column, _CONTENTS_COLUMNS.names))
        rows = (f"({text(t)}, {f'{number}, {text(held)}' if held else 'null, null'})" for t, held in editions.items())
        self._database.execute(f"insert into {self._path(CONTENTS)} ({columns}) values {', '.join(rows)}")

    def _read_contents(self) -> dict[str, str | None]:
        listed = f"select {self._column('table_name')}, {self._column('edition')} from {self._path(CONTENTS)}"
        return {row[0]: row[1] for row in self._database.rows(listed)}

    def _find(self, tables: list[str]) -> dict[str, StoredTable]:
        found = self._database.find_tables(self._schema, [self._name(table) for table in tables]) if tables else {}
        return {table: found[self._name(table)] for table in tables if self._name(table) in found}

    def _require_own(self, table: str, stored: StoredTable) -> None:
        if (owner := self._owner(stored)) != self._edition.owner:
            maker = "belongs to a project with another state folder" if owner else "was not made by this project"
            raise InputError(
                f"The table {self._name(table)} {maker}, so it is left alone. Choose another schema in publish.sql, "
                f"or hand the table over by putting {_OWNER}{self._edition.owner} in its comment."
            )

    def _owner(self, stored: StoredTable) -> str | None:
        found = re.search(rf"{_OWNER}(\w+)", stored.comment)
        return found[1] if found else None

    def _named(self, columns: pa.Schema) -> pa.Schema:
        return pa.schema([column.with_name(self._name(column.name)) for column in columns])

    def _path(self, table: str) -> str:
        return self._database.path(self._schema, self._name(table))

    def _column(self, column: str) -> str:
        return self._database.quote(self._name(column))
