"""Carries an erasure out."""

import re

from mdm_platform.config.project import Project
from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.stewardship.decisions import kinds
from mdm_platform.stewardship.erase.loads import erase_from_loads
from mdm_platform.stewardship.erase.mentions import mentions, model_tables
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform.stewardship.erase.scope import Scope, is_listed
from mdm_platform.stewardship.erase.snapshots import erase_from_snapshot
from mdm_platform.stewardship.erase.surveying import Survey
from mdm_platform.stewardship.plan import Plan
from mdm_platform.stewardship.rollback import fill_from
from mdm_platform.store import Store, files


def erase(project: Project, store: Store, survey: Survey, who: str) -> None:
    """The caller has held the writer lock since the survey."""
    scope = survey.scope
    store.erasures.begin(scope.entity, len(scope.records), who, scope.model_dump(mode="json"), survey.marks)
    finish_erasures(project, store)


def finish_erasures(project: Project, store: Store) -> bool:
    """Whether any was unfinished."""
    with store.writer_lock():
        unfinished = [erasure for erasure in store.erasures.all() if erasure.work is not None]
        for erasure in unfinished:
            _carry_out(project, store, Scope.model_validate(erasure.work))
            store.erasures.finish(erasure.id)
    return bool(unfinished)


def _carry_out(project: Project, store: Store, scope: Scope) -> None:
    store.sweep()
    with store.scratch() as scratch, DuckDBEngine(scratch, project.settings.limits) as engine:
        rewriter = Rewriter(engine, scratch)
        for snapshot in reversed(store.snapshots.all()):
            erase_from_snapshot(snapshot, scope, rewriter)
        erase_from_loads(project.settings, store, scope, rewriter)
        for table in model_tables(store, scope.entity):
            if "value" in rewriter.columns(table):
                rewriter.rewrite(table, drop=is_listed("value", scope.private_values))
        _retire_ids(project, store, engine, scope.entity)
    _redact_decisions(store, scope)
    records = set(scope.records)
    store.submissions.delete([row.id for row in store.submissions.all() if (row.source, row.source_id) in records])
    if held := store.held.get():
        store.held.redact(Plan.model_validate(held.report).without_examples().model_dump(mode="json"))
    files.remove(store.cache)


def _retire_ids(project: Project, store: Store, engine: Engine, entity: str) -> None:
    """Publish the rewritten snapshot again, so that downstream systems get a `retired` event."""
    current = store.snapshots.current()
    if current is None or entity not in current.entities():
        return
    current.read(engine, entity, "id_registry", "crosswalk")
    if not engine.scalar(
        "select count(*) from id_registry anti join crosswalk using (entity_id) where status = 'live'"
    ):
        return
    with store.scratch() as scratch:
        draft, manifest = store.snapshots.draft(scratch), current.manifest
        summaries = fill_from(project, draft, current, scratch)
        store.snapshots.publish(
            draft, manifest.pins, summaries=summaries, checks=manifest.checks, erasure=store.erasures.last_id()
        )


def _redact_decisions(store: Store, scope: Scope) -> None:
    erased = set(scope.records)
    formers = {former.record: former.until for former in scope.overwritten}
    named = re.compile("|".join(rf"\b{re.escape(str(record))}(?!\w)" for record in erased), re.IGNORECASE)

    def tells(note: str | None) -> bool:
        return bool(note and (named.search(note) or any(mentions(note, value) for value in scope.private_values)))

    with store.decisions.lock:
        log = store.decisions.all()
        undos = {row.undoes: row for row in log if row.undoes}
        for row in log:
            gone = erased | {record for record, until in formers.items() if row.decided_at < until}
            payload = kinds.forget(row.kind, row.payload, gone)
            if payload is not None and row.id in undos:
                store.decisions.redact(undos[row.id], {}, "")
            kept = row.payload if payload is None else payload
            if tells(kept.get("replaced")):
                kept = {key: value for key, value in kept.items() if key != "replaced"}
            if kept != row.payload or tells(row.why):
                store.decisions.redact(row, kept, "")
