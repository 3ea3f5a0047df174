"""Lets a stage work on only the rows that a change disturbs, and store its tables as the parent's with a layer on top.

The stage cuts its inputs down to a set of records that nothing outside the set can influence, does its usual work on
them, and puts the result in the place of the parent's rows. So there is one implementation of each rule.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from mdm_platform.engines import Engine
from mdm_platform.engines.layers import Layer, file_name, layers_of, removed_by, visible_rows
from mdm_platform.engines.sql import names
from mdm_platform.store import files
from mdm_platform.tables import TableFinder

PAIR = ("left_rid", "right_rid")

#: A layer is merged into the one below unless that is this many times as large. So a table has few layers, and a row is
#: written again only a few times.
_GROWTH = 4
#: A layer counts as having at least so many rows. So a small table is always stored plainly.
LEAST_ROWS = 500


def within(table: str, *columns: str) -> str:
    """An SQL condition: all these columns hold a `_rid` of that table."""
    return " and ".join(f"{column} in (select _rid from {table})" for column in columns or ["_rid"])


def of_entities(table: str) -> str:
    """An SQL condition: a row's `entity_id` is among that table's."""
    return f"entity_id in (select entity_id from {table})"


def touching(table: str) -> str:
    """An SQL condition: a pair has an end among the `_rid`s of that table."""
    return f"({within(table, 'left_rid')} or {within(table, 'right_rid')})"


def ends_of(pairs: str) -> str:
    return f"select left_rid as _rid from {pairs} union select right_rid from {pairs}"


@dataclass(frozen=True)
class Increment:
    """One stage's way from the parent snapshot's tables to the draft's."""

    engine: Engine
    previous: TableFinder
    folder: Callable[[str], Path]
    """Where the draft keeps one of the stage's inputs or outputs."""
    scratch: Path
    snapshot: int
    summary: Mapping[str, Any]
    """The stage's own in the parent."""
    _cuts: dict[str, Path] = field(default_factory=dict)
    _aliases: set[str] = field(default_factory=set)

    def earlier(self, table: str) -> str:
        """Names a whole table of the parent, and returns that name."""
        return self._named(f"earlier_{table}", self._stored(table))

    def earlier_rows(self, table: str, condition: str) -> str:
        """A query for a few of the parent's rows. It is quicker than a condition on `earlier`, which comes last."""
        return visible_rows(layers_of(self._stored(table)), self.engine.scan, condition)

    def whole(self, table: str) -> str:
        """Names a whole table of the draft, and returns that name."""
        return self._named(f"whole_{table}", self.folder(table))

    def narrow(self, table: str, condition: str) -> None:
        """Until the stage ends, one of its inputs has only these rows."""
        self.engine.create(table, visible_rows(layers_of(self.folder(table)), self.engine.scan, condition))

    def narrow_to_records(self, table: str, rids: str) -> None:
        """Narrow `records` or `standardized` to the `_rid`s of a table. Linkage has fetched most of those rows."""
        engine, whole = self.engine, self.whole(table)
        columns = names(engine.schema(whole).names)
        engine.create("unfetched", f"select _rid from {rids} anti join disturbed_standardized using (_rid)")
        rows = f"select {columns} from disturbed_standardized where {within(rids)}"
        if engine.count("unfetched"):
            rows += f" union all select {columns} from {whole} where {within('unfetched')}"
        engine.create(table, rows)

    def cut(self, table: str, condition: str) -> str:
        """Names `former_<table>`: the parent's rows that the stage is about to make again. Returns that name."""
        return self.recall(table, self.earlier_rows(table, condition))

    def recall(self, table: str, rows: str) -> str:
        """`cut`, where a query can give those rows without reading the parent's whole table."""
        self._cuts[table] = self._written(rows)
        self.engine.read(f"former_{table}", self._cuts[table])
        return f"former_{table}"

    def is_cut(self, table: str) -> bool:
        return table in self._cuts

    def growth(self, table: str, condition: str = "true") -> int:
        """By how many rows that meet a condition the engine's table makes the parent's grow, once it `replace`s."""
        new, old = (self.engine.count(f"{side} where {condition}") for side in (table, self._outgoing(table)))
        return new - old

    def former(self, table: str) -> Path | None:
        """Finds a table of the parent, which has only the rows that were `cut`, if any were."""
        return self._cuts.get(table) or self.previous(table)

    def keep(self, table: str) -> None:
        """Store the parent's table as it is."""
        files.share(self._stored(table), self.folder(table))

    def replace(self, table: str, key: Sequence[str]) -> str:
        """Store the engine's table in the place of the rows that were `cut`, or else of all the parent's.

        Only the keys whose rows differ are written. Returns the name of a table of those keys.
        """
        keys, columns = self.compare(table, key), names(self.engine.schema(table).names)
        self.amend(table, f"select {columns} from {table} semi join {keys} using ({names(key)})", keys)
        return keys

    def compare(self, table: str, key: Sequence[str]) -> str:
        """What `replace` returns, without storing anything."""
        engine, keys, columns = self.engine, f"differing_{table}", names(self.engine.schema(table).names)
        old, new = (f"select {columns} from {side}" for side in (self._outgoing(table), table))
        engine.create(keys, f"""
            select {names(key)} from ({old} except all {new}) as lost
            union select {names(key)} from ({new} except all {old}) as gained""")  # fmt: skip
        return keys

    def amend(self, table: str, rows: str, keys: str, *, over: str | None = None) -> None:
        """Store the parent's table with a query's `rows` in the place of those whose key is in the table `keys`.

        `over` names another of the parent's tables to build on, of which only the columns of `rows` count.
        """
        if not over and not self.engine.count(keys):
            self.keep(table)
            return
        engine, folder, stack = self.engine, self.folder(table), layers_of(self._stored(over or table))
        engine.view("amending", rows)
        start, size = len(stack), max(engine.count("amending"), engine.count(keys), LEAST_ROWS)
        while start and size * _GROWTH > (below := stack[start - 1].size):
            start, size = start - 1, size + below
        kept, merging, removed = stack[:start], stack[start:], f"select * from {keys}"
        if merging:
            columns, key = (names(engine.schema(each).names) for each in ("amending", keys))
            rows = f"""select {columns} from ({visible_rows(merging, engine.scan)}) as merging
                anti join {keys} using ({key}) union all select {columns} from amending"""
        if not kept:
            engine.write(rows, folder)
            return
        if merging:
            removed = f"select {key} from {engine.scan(removed_by(merging))} union select {key} from {keys}"
        top = self._layer(rows, removed)
        folder.mkdir(parents=True)
        for file in (file for layer in kept for file in layer.files):
            files.link(str(file), str(folder / file.name))
        for kind, written in (("rows", top.rows), ("removed", top.removed)):
            for place, file in enumerate(written):
                files.link(str(file), str(folder / file_name(self.snapshot, kind, place)))

    def _outgoing(self, table: str) -> str:
        return f"former_{table}" if self.is_cut(table) else self.earlier(table)

    def _named(self, alias: str, folder: Path) -> str:
        if alias not in self._aliases:
            self.engine.read(alias, folder)
            self._aliases.add(alias)
        return alias

    def _stored(self, table: str) -> Path:
        folder = self.previous(table)
        assert folder, f"A snapshot that can be built on has every table, and this one lacks {table}."
        return folder

    def _layer(self, rows: str, removed: str) -> Layer:
        return Layer(self.snapshot, *(sorted(self._written(query).glob("*.parquet")) for query in (rows, removed)))

    def _written(self, query: str) -> Path:
        self.engine.write(query, folder := self.scratch / uuid4().hex)
        return folder
