"""Changes a set of BigQuery tables in one transaction, so that no query sees two snapshots.

`mdm_contents` says what each table holds, and changes in the same transaction. A table with no edition there
holds nothing that can be built upon.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from google.cloud import bigquery

from mdm_platform.connectors.editions import CONTENTS
from mdm_platform.connectors.renames import Renames
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.schemas import literal, quoted, shape_of
from mdm_platform.errors import InputError

#: In a table of changes: this row stands for all the old rows of its key, which are to go.
OUTDATED = "_outdated"

_CONTENTS_SCHEMA = [
    bigquery.SchemaField("table_name", "STRING"),
    bigquery.SchemaField("snapshot", "INTEGER"),
    bigquery.SchemaField("edition", "STRING"),
    bigquery.SchemaField("scope", "STRING", description="The tables of one scope change together."),
]


@dataclass(frozen=True)
class Content:
    snapshot: int
    edition: str | None
    scope: str


class Publication:
    """Nothing is written until every name is known to be free or this project's own."""

    def __init__(self, dataset: Dataset, scope: str, tables: Sequence[str]) -> None:
        self._dataset, self._scope = dataset, scope
        self._contents = dataset.path(CONTENTS)
        self._existing = {table: dataset.find(table) for table in (CONTENTS, *tables)}
        self._statements: list[str] = []
        self._reshaped: set[str] = set()
        listed = f"select table_name, snapshot, edition, scope from {self._contents}"
        rows: Iterable[bigquery.Row] = dataset.jobs.query(listed) if self._existing[CONTENTS] else []
        self.held = {row["table_name"]: Content(row["snapshot"], row["edition"], row["scope"]) for row in rows}
        self._tables = list(tables)
        #: Tables of this scope that the new snapshot lacks. They are emptied, and left for their users to drop.
        self.abandoned = [t for t, content in self.held.items() if content.scope == scope and t not in tables]

    def content_of(self, table: str) -> Content | None:
        """None if this scope has not published the table, or someone has dropped it."""
        content = self.held.get(table)
        return content if content and content.scope == self._scope and self._existing[table] else None

    def edition_of(self, table: str) -> str | None:
        content = self.content_of(table)
        return content.edition if content and table not in self._reshaped else None

    def follow_renames(self, table: str, columns: Sequence[str], renames: Renames) -> None:
        """Rename a table and its columns in place, so that their grants and policies stay with the data."""
        jobs, former = self._dataset.jobs, renames.tables.get(table, "")
        if not self._existing[table] and former in self.abandoned and self._dataset.find(former):
            self._forget_edition(table, former)
            jobs.query(f"alter table {self._dataset.path(former)} rename to {quoted(table)}")
            self._existing[table] = self._dataset.find(table)
        existing = self._existing[table]
        if existing and (moved := renames.columns_of(table, [field.name for field in existing.schema], columns)):
            self._forget_edition(table)
            clauses = ", ".join(f"rename column {quoted(old)} to {quoted(new)}" for old, new in moved.items())
            jobs.query(f"alter table {self._dataset.path(table)} {clauses}")
            self._existing[table] = self._dataset.find(table)

    def fits(self, table: str, schema: Sequence[bigquery.SchemaField]) -> bool:
        shapes = self._shapes(table)
        return all(shapes.get(field.name.casefold()) == shape_of(field) for field in schema)

    def replace(self, table: str, schema: Sequence[bigquery.SchemaField], source: str, snapshot: int) -> None:
        """`source` is the path of a table with the new rows."""
        if not self.fits(table, schema):
            self._reshape(table, schema, snapshot)
        columns, path = ", ".join(quoted(field.name) for field in schema), self._dataset.path(table)
        self._statements += [
            _emptying(path),
            f"insert into {path} ({columns}) select {_columns_of('_new', schema)} from {source} as _new",
        ]

    def merge(self, table: str, schema: Sequence[bigquery.SchemaField], changes: str, key: str) -> None:
        """`changes` has an outdated row for each key that changed, and all the new rows of those keys."""
        same_key = f"coalesce(_old.{quoted(key)}, '') = coalesce(_new.{quoted(key)}, '')"
        self._statements.append(f"""
            merge {self._dataset.path(table)} as _old using {changes} as _new on {same_key} and _new.{OUTDATED}
            when matched then delete
            when not matched and not _new.{OUTDATED} then
                insert ({", ".join(quoted(field.name) for field in schema)}) values ({_columns_of("_new", schema)})""")

    def commit(self, snapshot: int, edition: str) -> None:
        """Safe to repeat, and refused if another publication, such as that of a killed run, has got in between."""
        if not self._existing[CONTENTS]:
            self._dataset.create(CONTENTS, _CONTENTS_SCHEMA)
        scope = literal(self._scope)
        expected = {edition, *(content.edition for content in self.held.values() if content.edition)}
        foreign = f"scope = {scope} and edition not in ({', '.join(map(literal, sorted(expected)))})"
        rows = ", ".join(f"({literal(table)}, {snapshot}, {literal(edition)}, {scope})" for table in self._tables)
        listed = ", ".join(map(literal, [*self._tables, *self.abandoned]))
        statements = [
            "begin transaction",
            f"select error('Another run published meanwhile. Run again') from {self._contents} where {foreign}",
            f"delete from {self._contents} where table_name in ({listed})",
            *(_emptying(self._dataset.path(table)) for table in self.abandoned if self._dataset.find(table)),
            *self._statements,
            f"insert into {self._contents} (table_name, snapshot, edition, scope) values {rows}",
            "commit transaction",
        ]
        self._dataset.jobs.query(";\n".join(statements))

    def refuse_other_scopes(self) -> None:
        for table in self._tables:
            if (content := self.held.get(table)) and content.scope != self._scope and self._existing[table]:
                raise InputError(
                    f"{table} holds IDs that were resolved in the warehouse, and these would replace them. "
                    "Restore `in_warehouse`, rename the entity type, or drop its tables to start afresh."
                )

    def _forget_edition(self, *tables: str) -> None:
        """Before DDL, which a failed transaction would not undo."""
        if listed := ", ".join(literal(table) for table in tables if table in self.held):
            self._dataset.jobs.query(f"update {self._contents} set edition = null where table_name in ({listed})")
        self._reshaped.update(tables)

    def _shapes(self, table: str) -> Mapping[str, object]:
        existing = self._existing[table]
        return {field.name.casefold(): shape_of(field) for field in existing.schema} if existing else {}

    def _reshape(self, table: str, schema: Sequence[bigquery.SchemaField], snapshot: int) -> None:
        """A transaction cannot hold DDL, so new tables and columns come first, and are empty until it commits."""
        jobs, existing, shapes = self._dataset.jobs, self._existing[table], self._shapes(table)
        self._forget_edition(table)
        if existing is None:
            self._dataset.create(table, schema)
            return
        # A column cannot change its type, and a dropped column's name stays reserved for days.
        renames = [
            f"rename column {quoted(field.name)} to {quoted(f'{field.name}__until_{snapshot}')}"
            for field in schema
            if shapes.get(field.name.casefold(), shape_of(field)) != shape_of(field)
        ]
        if renames:
            jobs.query(f"alter table {self._dataset.path(table)} {', '.join(renames)}")
            existing = jobs.client.get_table(existing.reference)
        present = {field.name.casefold() for field in existing.schema}
        existing.schema = [*existing.schema, *(field for field in schema if field.name.casefold() not in present)]
        jobs.client.update_table(existing, ["schema"])


def _emptying(path: str) -> str:
    """A table that is replaced would lose the row access policies that users have put on it."""
    return f"delete from {path} where true"


def _columns_of(alias: str, schema: Sequence[bigquery.SchemaField]) -> str:
    return ", ".join(f"{alias}.{quoted(field.name)}" for field in schema)
