"""Stored tables in a form that is equal for equal results, whichever way they were reached."""

from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.sql import name

_RIDS = ("_rid", "left_rid", "right_rid", "cluster", "component")
#: Its marks are hashes of `_rid`s.
_INCOMPARABLE = ("decision_marks",)


def comparable(project, entity, table, snapshot=None):
    """A `_rid` becomes its rank, as only their order has a meaning, and a snapshot's time becomes its number."""
    snapshot = project.store.snapshots.get(snapshot)
    with DuckDBEngine() as engine:
        engine.read("stored", snapshot.table(entity, table))
        snapshot.read(engine, entity, "crosswalk")
        engine.create("ranks", "select _rid as rid, row_number() over (order by _rid) as rank from crosswalk")
        columns = {column: name(column) for column in engine.schema("stored").names}
        for column in columns.keys() & _RIDS if table != "pending" else ():
            columns[column] = f"(select rank from ranks where rid = stored.{column})"
        if "birth_rank" in columns:
            columns["birth_rank"] = "rank() over (partition by born order by birth_rank)"
        for column in columns.keys() & {"valid_from", "valid_to"}:
            columns[column] = f"case when {column} is not null then dense_rank() over (order by {column}) end"
        selected = ", ".join(f"{value} as {name(column)}" for column, value in columns.items())
        return sorted(map(repr, engine.rows(f"select {selected} from stored")))


def differences(one, other, entity, snapshot=None):
    """For each table in which two projects differ, a few rows that only the one has, and that only the other has."""
    tables = one.store.snapshots.get(snapshot).tables(entity)
    assert tables == other.store.snapshots.get(snapshot).tables(entity)
    found = {}
    for table in set(tables).difference(_INCOMPARABLE):
        ours, theirs = (comparable(project, entity, table, snapshot) for project in (one, other))
        if ours != theirs:
            found[table] = (sorted({*ours} - {*theirs})[:3], sorted({*theirs} - {*ours})[:3])
    return found
