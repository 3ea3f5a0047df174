"""Reads the tables of a snapshot as users see them."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from mdm_platform.config.base import not_one_of
from mdm_platform.config.project import Project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.duckdb import stream
from mdm_platform.engines.sql import names
from mdm_platform.errors import InputError
from mdm_platform.stages import hierarchy
from mdm_platform.stages.increments import PAIR
from mdm_platform.store import Snapshot, Store
from mdm_platform.tables import FACTS, PUBLISHED

_BATCH_ROWS = 50_000
#: What each table is sorted by. Any other is sorted by all its columns from the left.
_ORDER = {
    **dict.fromkeys(("golden", "golden_clean", "golden_changes"), ("entity_id",)),
    "golden_history": ("entity_id", "valid_from"),
    "crosswalk": ("source", "source_id"),
}


@contextmanager
def open_table(
    project: Project, store: Store, snapshot: Snapshot, table: str, entity: str | None = None
) -> Iterator[pa.RecordBatchReader]:
    """A published or fact table without its internal columns, in an order that never varies."""
    if table not in (*PUBLISHED, *project.settings.facts):
        raise InputError(not_one_of(table, [*PUBLISHED, *project.settings.facts], "a table"))
    owner = project.entity_name(entity) if table in PUBLISHED else FACTS
    if not snapshot.has(owner, table):
        if table in hierarchy.STORED and not hierarchy.applies(project.settings.entities[owner]):
            raise InputError(f"'{owner}' has no hierarchy. Give one of its sources `parent` in mdm.yaml.")
        raise InputError(f"Snapshot {snapshot.number} has no such table yet. `mdm run` makes it.")
    with store.reader(project.settings.limits) as engine:
        engine.read("stored", snapshot.table(owner, table))
        internal = PAIR if table == "pairs" else ()
        columns = [name for name in engine.schema("stored").names if not name.startswith("_") and name not in internal]
        query = f"select {names(columns)} from stored"
        if table == "rejects" and project.settings.facts:
            query += f" union all select {names(columns)} from {_rejected_facts(engine, project, store, snapshot)}"
        order = names(_ORDER.get(table, columns))
        yield stream(engine.connection, f"{query} order by {order}", _BATCH_ROWS)


def _rejected_facts(engine: DuckDBEngine, project: Project, store: Store, snapshot: Snapshot) -> str:
    """Fact tables belong to no entity type, so their rejects are listed with those of each."""
    from mdm_platform.stages.staging import stage_rejects

    pinned = set(snapshot.manifest.pins.loads)
    stage_rejects(
        engine, {name: [load for load in store.loads.all(name) if load.id in pinned] for name in project.settings.facts}
    )
    return "rejects"
