"""Removes an entity from a snapshot. `tables` states how a table's columns lead to a record's rows."""

from collections.abc import Iterable
from functools import partial

from mdm_platform.engines.sql import name, text
from mdm_platform.records import Record
from mdm_platform.stages.staging.erased import any_of, is_listed
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform.stewardship.erase.scope import Overwritten, Scope, is_one_of
from mdm_platform.store import Snapshot
from mdm_platform.tables import FACTS, RECORD_COLUMNS, fact_column, referring_column

# These name no record and hold no value. They stay, so that an erased ID is known to be gone.
_IMPERSONAL = ("id_registry", "id_events", "golden_changes")
# These hold values of other records than those that they name, or name records that are long deleted.
_BY_ENTITY = ("lineage", "opt_outs")
_STRUCTURAL = ("entity_id", "source_ids", "valid_from", "valid_to")


def erase_from_snapshot(snapshot: Snapshot, scope: Scope, rewriter: Rewriter) -> None:
    """The snapshot is as it is stored, and the scope has the names of its day."""
    _erase_facts(snapshot, scope, rewriter)
    records = scope.records_at(snapshot.created_at)
    for entity in snapshot.entities():
        snapshot.read(rewriter.engine, entity, "crosswalk")
        rewriter.engine.create("erased", f"select _rid, entity_id from crosswalk where {is_one_of(records)}")
        erased = rewriter.engine.rows("from erased order by _rid")
        # The crosswalk goes last: it is what leads an interrupted erasure to the other tables' rows.
        for table in sorted(set(snapshot.tables(entity)) - set(_IMPERSONAL), key=lambda table: table == "crosswalk"):
            path = f"{entity}/{table}"
            columns = rewriter.columns(snapshot.folder, path)
            if "source_ids" in columns:
                _erase_golden(snapshot, path, scope, rewriter)
            else:
                references = _references(scope, columns)
                rewriter.rewrite(
                    snapshot.folder,
                    path,
                    drop=_rows_of(records, table, columns, is_own=entity == scope.entity),
                    alter=any_of(references.values()),
                    values={
                        column: f"case when not {test} then {name(column)} end" for column, test in references.items()
                    },
                    given=erased,
                )


def _rows_of(records: list[Record], table: str, columns: list[str], *, is_own: bool) -> str:
    has_fields = "_created_at" in columns
    pairs = RECORD_COLUMNS[:1] if has_fields else (*RECORD_COLUMNS, ("source", "survivor_id"))
    tests = [is_one_of(records, *pair) for pair in pairs if set(pair) <= set(columns)]
    if not tests:
        tests = [f"{column} in (select _rid from erased)" for column in columns if column.endswith("_rid")]
    if "entity_id" in columns and (not tests or table == "lineage" or (table in _BY_ENTITY and is_own)):
        tests.append("entity_id in (select entity_id from erased)")
    return f"coalesce({any_of(tests)}, false)"


def _references(scope: Scope, columns: list[str]) -> dict[str, str]:
    """For each column in which a record can refer to an erased one, the condition that it does."""
    sources = sorted({record.source for record in scope.records})
    tests = {referring_column(source): scope.refers_to(name(referring_column(source)), source) for source in sources}
    tests["_parent"] = any_of(
        f"(source = {text(source)} and {scope.refers_to('_parent', source)})" for source in sources
    )
    return {column: test for column, test in tests.items() if column in columns}


def _erase_golden(snapshot: Snapshot, path: str, scope: Scope, rewriter: Rewriter) -> None:
    """A golden record that was shared with someone else keeps their keys, but none of its mixed values."""
    columns = rewriter.columns(snapshot.folder, path)
    erased = is_listed("member", map(str, scope.records_at(snapshot.created_at)))
    if "valid_from" in columns:
        erased = " or ".join(_erased_while_valid(scope))
    others = f"list_filter(source_ids, lambda member: not ({erased}))"
    values = {column: "null" for column in columns if column not in _STRUCTURAL} | {"source_ids": others}
    drop, alter = f"len({others}) = 0", f"len({others}) < len(source_ids)"
    rewriter.rewrite(snapshot.folder, path, drop=drop, alter=alter, values=values, given=[])


def _erased_while_valid(scope: Scope) -> Iterable[str]:
    yield is_listed("member", map(str, scope.records))
    for former in scope.overwritten:
        yield f"(member = {text(str(former.record))} and valid_from < timestamp '{former.until}')"


def _erase_facts(snapshot: Snapshot, scope: Scope, rewriter: Rewriter) -> None:
    def was_before(entity_id: str, former: Overwritten) -> str:
        """Once a key has changed hands, the facts of its former holder have no ID."""
        return "true" if snapshot.created_at < former.until else f"{name(entity_id)} is null"

    for facts, settings in snapshot.manifest.pins.settings.get("facts", {}).items():
        if snapshot.has(FACTS, facts):
            cells = [name(column) for column in rewriter.columns(snapshot.folder, f"{FACTS}/{facts}")]
            references, tests = settings["references"], []
            for column, source in ((fact_column(header), source) for header, source in references.items()):
                entity_id = "entity_id" if len(references) == 1 else f"{column}_entity_id"
                tests.append(scope.is_about(name(column), source, cells, partial(was_before, entity_id)))
            rewriter.rewrite(snapshot.folder, f"{FACTS}/{facts}", drop=any_of(tests))
