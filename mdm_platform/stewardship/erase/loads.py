"""Reads loads by field, and removes an entity from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import md5

from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Facts, Feed, Source
from mdm_platform.engines.sql import text
from mdm_platform.stages.staging.intake import cell_of
from mdm_platform.stages.staging.timeline import former_or_current
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform.stewardship.erase.scope import Scope, is_listed
from mdm_platform.store import Store
from mdm_platform.store.loads import Load


@dataclass(frozen=True)
class StoredLoad:
    load: Load
    feed: Feed

    def cell(self, column: str) -> str:
        columns = self.load.details.columns
        return cell_of(former_or_current(self.feed, column, columns) or "", columns)

    @property
    def fields(self) -> dict[str, str]:
        columns = self.feed.columns if isinstance(self.feed, Source) else {}
        return {field: self.cell(column) for field, column in columns.items()}

    @property
    def references(self) -> dict[str, str]:
        """For each cell that holds a source's key, that source."""
        references = self.feed.references if isinstance(self.feed, Source | Facts) else {}
        return {self.cell(column): source for column, source in references.items()}


def stored_loads(settings: Settings, store: Store) -> Iterator[StoredLoad]:
    """Every load in order, including those of sources that have since left mdm.yaml."""
    feeds = settings.feeds
    for load in store.loads.all():
        yield StoredLoad(load, feeds.get(load.name) or Feed())


def version_of(fields: Mapping[str, str]) -> str:
    """SQL for a digest of a row's field values. Columns that feed no field do not make a new version."""
    named = "".join(f", {text(field)} || '=' || {value}" for field, value in sorted(fields.items()))
    return f"md5(concat_ws(chr(31), ''{named}))"


def erase_from_loads(settings: Settings, store: Store, scope: Scope, rewriter: Rewriter) -> None:
    """A fact about the entity goes whole. Another entity's record loses only its reference."""
    for stored in stored_loads(settings, store):
        load = stored.load
        erased = [is_listed("_key", scope.keys_in(load.name))]
        erased += [
            f"(_key = {text(former.record.id)} and {is_listed(version_of(stored.fields), former.versions)})"
            for former in scope.overwritten
            if former.record.source == load.name
        ]
        referring = {cell: is_listed(cell, scope.keys_in(source)) for cell, source in stored.references.items()}
        if isinstance(stored.feed, Facts):
            erased += referring.values()
        blanked = {cell: f"case when not {test} then {cell} end" for cell, test in referring.items()}
        for table in (load.folder / "news", load.folder / "rows"):
            if table.is_dir():
                alter = " or ".join(referring.values()) or "false"
                rewriter.rewrite(table, drop=" or ".join(erased), alter=alter, values=blanked)
        rewriter.engine.read("kept", load.folder / "rows")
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
    cells = ", ".join(["_key", *map(stored.cell, load.details.columns)])
    engine.read("stored", load.folder / "clues")
    engine.create(
        "own_rejects",
        f"""
        with held as (select md5(unnest([{cells}])) as digest from kept)
        select reject from stored where is_key and {keys}
        union select reject from (select * from stored where {values}) anti join held using (digest)
        """,
    )
    rewriter.rewrite(load.folder / "clues", drop=f"reject in (select reject from own_rejects) or {values}")
