"""Removes an entity from a snapshot. `tables` states how a table's columns lead to a record's rows."""

from collections.abc import Iterable
from pathlib import Path

from mdm_platform.engines.sql import name, text
from mdm_platform.records import Record
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform.stewardship.erase.scope import Scope, is_listed, is_one_of
from mdm_platform.store import Snapshot
from mdm_platform.tables import FACTS, RECORD_COLUMNS, fact_column, referring_column

# These name no record and hold no value. They stay, so that an erased ID is known to be retired.
_IMPERSONAL = ("id_registry", "id_events")
_STRUCTURAL = ("entity_id", "source_ids", "valid_from", "valid_to")


def erase_from_snapshot(snapshot: Snapshot, scope: Scope, rewriter: Rewriter) -> None:
    _erase_facts(snapshot, scope, rewriter)
    for entity in snapshot.entities():
        for table in filter(None, (snapshot.find(entity, "standardized"), snapshot.find(entity, "pending"))):
            _blank_references(table, scope, rewriter)
    if scope.entity not in snapshot.entities():
        return
    records, crosswalk = scope.records_at(snapshot.created_at), snapshot.table(scope.entity, "crosswalk")
    rewriter.engine.read("stored", crosswalk)
    rewriter.engine.create("erased", f"select _rid, entity_id from stored where {is_one_of(records)}")
    # The crosswalk goes last: it is what leads an interrupted erasure to the other tables' rows.
    for table in sorted(crosswalk.parent.iterdir(), key=lambda table: table == crosswalk):
        if table.name in ("golden", "golden_history"):
            _erase_golden(table, scope, records, rewriter)
        elif table.name not in _IMPERSONAL:
            rewriter.rewrite(table, drop=_rows_of(records, table.name, rewriter.columns(table)))


def _rows_of(records: list[Record], table: str, columns: list[str]) -> str:
    tests = [is_one_of(records, *pair) for pair in RECORD_COLUMNS if set(pair) <= set(columns)]
    if not tests:
        tests = [f"{column} in (select _rid from erased)" for column in columns if column.endswith("_rid")]
    if "entity_id" in columns and (table == "lineage" or not tests):
        tests.append("entity_id in (select entity_id from erased)")
    return f"coalesce({' or '.join(tests)}, false)" if tests else "false"


def _erase_golden(table: Path, scope: Scope, records: list[Record], rewriter: Rewriter) -> None:
    """A golden record that was shared with someone else keeps their keys, but none of its mixed values."""
    columns = rewriter.columns(table)
    erased = is_listed("member", map(str, records))
    if "valid_from" in columns:
        erased = " or ".join(_erased_while_valid(scope))
    others = f"list_filter(source_ids, lambda member: not ({erased}))"
    values = {column: "null" for column in columns if column not in _STRUCTURAL} | {"source_ids": others}
    rewriter.rewrite(table, drop=f"len({others}) = 0", alter=f"len({others}) < len(source_ids)", values=values)


def _erased_while_valid(scope: Scope) -> Iterable[str]:
    yield is_listed("member", map(str, scope.records))
    for former in scope.overwritten:
        yield f"(member = {text(str(former.record))} and valid_from < timestamp '{former.until}')"


def _blank_references(table: Path, scope: Scope, rewriter: Rewriter) -> None:
    columns = rewriter.columns(table)
    for source in sorted({record.source for record in scope.records}):
        if (column := referring_column(source)) in columns:
            rewriter.rewrite(table, alter=is_listed(name(column), scope.keys_in(source)), values={column: "null"})


def _erase_facts(snapshot: Snapshot, scope: Scope, rewriter: Rewriter) -> None:
    for facts, settings in snapshot.manifest.pins.settings.get("facts", {}).items():
        if table := snapshot.find(FACTS, facts):
            references = settings["references"].items()
            tests = [is_listed(name(fact_column(header)), scope.keys_in(source)) for header, source in references]
            rewriter.rewrite(table, drop=" or ".join(tests))
