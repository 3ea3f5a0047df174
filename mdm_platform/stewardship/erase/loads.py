"""Reads loads by field, and removes an entity from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import md5

from mdm_platform.engines.sql import text
from mdm_platform.stages.staging.erased import any_of, column_in, is_listed
from mdm_platform.stages.staging.intake import cell_of
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform.stewardship.erase.scope import Overwritten, Scope
from mdm_platform.store import Store
from mdm_platform.store.catalogue import Layout
from mdm_platform.store.labels import ENTITIES, FEEDS, Labels
from mdm_platform.store.loads import Load

#: For a feed that left mdm.yaml in format 1, and whose snapshots were all pruned.
_UNKNOWN = Layout(entity=None, place=None, key=[], columns={}, types={}, references={})


@dataclass(frozen=True)
class StoredLoad:
    load: Load
    layouts: Sequence[Layout]
    """Its feed's, newest first."""
    labels: Labels

    @cached_property
    def layout(self) -> Layout:
        """The newest that fits the load's columns."""
        fitting = (layout for layout in self.layouts if all(self._has(c, layout) for c in layout.columns.values()))
        return next(fitting, self.layouts[0] if self.layouts else _UNKNOWN)

    @property
    def entity(self) -> str | None:
        return self.layout.entity and self.labels.name(ENTITIES, self.layout.entity)

    @property
    def is_keyless(self) -> bool:
        return "key" not in self.load.details.settings

    @property
    def cells(self) -> list[str]:
        return [f"c{position}" for position in range(len(self.load.details.columns))]

    @property
    def fields(self) -> dict[str, str]:
        """SQL for each field, by its key."""
        return {field: self.cell(column, self.layout) for field, column in self.layout.columns.items()}

    @property
    def references(self) -> list[tuple[str, str]]:
        """Each cell that holds a source's key, with that source. A later layout corrects an earlier one."""
        found: list[tuple[str, str]] = []
        for layout in self.layouts:
            settled = {part for pair in found for part in pair}
            for column, key in layout.references.items():
                pair = self.cell(column, layout), self.labels.name(FEEDS, key)
                if self._has(column, layout) and not settled.intersection(pair):
                    found.append(pair)
        return found

    def cell(self, column: str, layout: Layout) -> str:
        columns = self.load.details.columns
        return cell_of(column_in(columns, column, layout) or "", columns)

    def erased_rows(self, scope: Scope) -> str:
        """An SQL condition. A fact about the entity goes whole."""
        name, layout = self.load.name, self.layout
        tests = [is_listed("_key", scope.keys_in(name))]
        tests += [
            f"(_key = {text(former.record.id)} and {is_listed(version_of(self.fields), former.versions)})"
            for former in scope.overwritten
            if former.record.source == name
        ]
        if layout is _UNKNOWN:
            tests.append(scope.is_named_in(["_key", *self.cells]))
        elif layout.entity is None:
            tests += [scope.is_about(cell, source, self.cells, _is_earlier_fact) for cell, source in self.references]
        return any_of(tests)

    def _has(self, column: str, layout: Layout) -> bool:
        return column_in(self.load.details.columns, column, layout) is not None


def _is_earlier_fact(former: Overwritten) -> str:
    return is_listed("_digest::varchar", former.facts or ())


def stored_loads(store: Store) -> list[StoredLoad]:
    """Every load in order, including those of feeds that have since left mdm.yaml."""
    layouts, labels = store.catalogue.layouts(), store.catalogue.labels
    return [StoredLoad(load, layouts.get(labels.key(FEEDS, load.name), ()), labels) for load in store.loads.all()]


def version_of(fields: Mapping[str, str]) -> str:
    """SQL for a digest of a row's field values. Columns that feed no field do not make a new version."""
    named = "".join(f", {text(field)} || '=' || {value}" for field, value in sorted(fields.items()))
    return f"md5(concat_ws(chr(31), ''{named}))"


def erase_from_loads(store: Store, scope: Scope, rewriter: Rewriter) -> None:
    """Another entity's record loses only its reference."""
    for stored in stored_loads(store):
        load = stored.load
        referring = {cell: scope.refers_to(cell, source) for cell, source in stored.references}
        blanked = {cell: f"case when not {test} then {cell} end" for cell, test in referring.items()}
        erased, alter = stored.erased_rows(scope), any_of(referring.values())
        for table in ("news", "rows") if load.details.news_since else ("rows",):
            rewriter.rewrite(load.folder, table, drop=erased, alter=alter, values=blanked)
        rewriter.engine.read("kept", load.table("rows"))
        if (left := rewriter.engine.count("kept")) != load.row_count:
            store.loads.recount(load.id, left)
        if load.details.has_clues:
            _erase_clues(stored, scope, rewriter)


def _erase_clues(stored: StoredLoad, scope: Scope, rewriter: Rewriter) -> None:
    """A rejected row leaves only hashes of its cells, but a hash of a known value gives it away.

    All of a row's hashes go if it shows an erased key, or a private value that no row of `kept` has. The others'
    stay, since they keep a record whose row is malformed from being taken for deleted.
    """
    load, engine = stored.load, rewriter.engine
    keys, values = (
        is_listed("digest", (md5(value.encode()).hexdigest() for value in written))
        for written in (scope.keys_in(load.name), scope.private_values)
    )
    engine.read("stored", stored.load.table("clues"))
    engine.create(
        "own_rejects",
        f"""
        with held as (select md5(unnest([{", ".join(["_key", *stored.cells])}])) as digest from kept)
        select reject from stored where is_key and {keys}
        union select reject from (select * from stored where {values}) anti join held using (digest)
        """,
    )
    rewriter.rewrite(load.folder, "clues", drop=f"reject in (select reject from own_rejects) or {values}")
