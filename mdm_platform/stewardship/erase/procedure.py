"""Carries an erasure out."""

import re
from contextlib import suppress

import sqlalchemy as sa

from mdm_platform.config.project import Project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.records import Record
from mdm_platform.stages.staging.erased import any_of, is_listed
from mdm_platform.stages.staging.spellings import spellings_sql
from mdm_platform.stewardship.decisions import kinds
from mdm_platform.stewardship.erase import ledger
from mdm_platform.stewardship.erase.loads import erase_from_loads, stored_loads
from mdm_platform.stewardship.erase.mentions import mentions, model_tables
from mdm_platform.stewardship.erase.rewriting import Rewriter
from mdm_platform.stewardship.erase.scope import Scope
from mdm_platform.stewardship.erase.snapshots import erase_from_snapshot
from mdm_platform.stewardship.erase.targets import Targets, targets_among
from mdm_platform.stewardship.erase.unpublished import load_waiting
from mdm_platform.stewardship.plan import Plan
from mdm_platform.stewardship.rollback import fill_from
from mdm_platform.store import Store, files, schema
from mdm_platform.store.labels import KEYS
from mdm_platform.store.verification import find_damage, require_sound


def erase(project: Project, store: Store, targets: Targets, who: str) -> None:
    """The caller has held the writer lock since the targets were found."""
    # A damaged file cannot be rewritten, and an erasure that cannot finish would stop every run.
    require_sound(find_damage(store).values())
    scope = targets.scope
    work = scope.renamed(store.catalogue.labels.renaming_to(KEYS)).model_dump(mode="json")
    store.erasures.begin(
        scope.entity, len(scope.records), who, work, targets.marks, entity_id=targets.members.entity_id
    )
    finish_erasures(project, store)


def finish_erasures(project: Project, store: Store) -> int:
    """Carry out those that were interrupted, and those that a restored backup has not heard of. Returns how many."""
    with store.writer_lock():
        finished = _finish_begun(project, store)
        for entry in ledger.unknown_to(store, project.root / ledger.LEDGER_FILE):
            _begin_again(project, store, entry)
            finished += _finish_begun(project, store)
    return finished


def _finish_begun(project: Project, store: Store) -> int:
    unfinished = store.erasures.unfinished()
    # A project folder that cannot be written to must not stop an erasure. The log still names the ID.
    with suppress(OSError):
        ledger.copy_log(store, project.root / ledger.LEDGER_FILE)
    for erasure in unfinished:
        scope = Scope.model_validate(erasure.work).renamed(KEYS.renaming_to(store.catalogue.labels))
        _carry_out(project, store, scope, erasure.id)
        store.erasures.finish(erasure.id)
    return len(unfinished)


def _begin_again(project: Project, store: Store, entry: ledger.Entry) -> None:
    load_waiting(project, store)
    found: set[Record] = set()
    with store.reader(project.settings.limits) as engine:
        for stored in stored_loads(store):
            source = stored.load.name
            keys = [mark.digest for mark in entry.marks if mark.source == source and mark.kind in ("key", None)]
            if keys:
                engine.read("stored", stored.load.table("rows"))
                marked = any_of(is_listed(store.erasures.digest_of_key(key), keys) for key in spellings_sql("_key"))
                found.update(
                    Record(source, row["_key"]) for row in engine.rows(f"select _key from stored where {marked}")
                )
    targets = targets_among(project, store, entry.entity, sorted(found))
    work = targets.scope.renamed(store.catalogue.labels.renaming_to(KEYS)).model_dump(mode="json")
    marks = {*entry.marks, *targets.marks}
    store.erasures.begin(
        entry.entity, entry.record_count, entry.who, work, marks, entity_id=entry.entity_id, erased_at=entry.erased_at
    )


def _carry_out(project: Project, store: Store, scope: Scope, erasure_id: int) -> None:
    store.sweep()
    store.drafts.discard()
    sources = {record.source for record in scope.records}
    owners = {scope.entity, *(each.entity for each in stored_loads(store) if each.entity and each.load.name in sources)}
    with store.scratch() as scratch, DuckDBEngine(scratch, project.settings.limits) as engine:
        rewriter = Rewriter(engine, scratch)
        for snapshot in store.snapshots.as_stored():
            erase_from_snapshot(snapshot, scope.renamed(store.catalogue.labels.renaming_to(snapshot.labels)), rewriter)
        erase_from_loads(store, scope, rewriter)
        for model, table in model_tables(store, owners):
            if "value" in rewriter.columns(model, table):
                rewriter.rewrite(model, table, drop=is_listed("value", scope.private_values))
    _announce(project, store, scope, erasure_id)
    _redact_decisions(store, scope)
    _delete_submissions(store, scope)
    _forget_pairs(store, scope)
    if held := store.held.get():
        store.held.redact(Plan.model_validate(held.report).without_examples().model_dump(mode="json"))
    files.remove(store.cache)
    # In a bucket, the files that were replaced are still there.
    store.sweep()


def _announce(project: Project, store: Store, scope: Scope, erasure_id: int) -> None:
    """Publish the rewritten snapshot again, so that downstream systems hear which IDs were erased."""
    current = store.snapshots.current()
    if (
        current is None
        or current.manifest.erasure == erasure_id
        or not (scope.ids or scope.entity in current.entities())
    ):
        return
    with store.scratch() as scratch:
        draft, manifest = store.snapshots.draft(scratch), current.manifest
        summaries = fill_from(project, draft, current, scratch, erased=scope.ids)
        store.snapshots.publish(draft, manifest.pins, summaries=summaries, checks=manifest.checks, erasure=erasure_id)


def _redact_decisions(store: Store, scope: Scope) -> None:
    # A steward's note has the name that the source had then.
    written = {f"{name}:{key}" for source, key in scope.records for name in store.catalogue.names_of_feed(source)}
    patterns = [re.compile(rf"\b{re.escape(record)}(?!\w)", re.IGNORECASE) for record in written]

    def tells(note: str | None) -> bool:
        if not note:
            return False
        return any(each.search(note) for each in patterns) or any(mentions(note, v) for v in scope.private_values)

    with store.decisions.lock:
        log = store.decisions.all()
        undos = {row.undoes: row for row in log if row.undoes}
        for row in log:
            payload = kinds.forget(row.kind, row.payload, set(scope.records_at(row.decided_at)))
            if payload is not None and row.id in undos:
                store.decisions.redact(undos[row.id], {}, "")
            kept = row.payload if payload is None else payload
            if tells(kept.get("replaced")):
                kept = {key: value for key, value in kept.items() if key != "replaced"}
            if kept != row.payload or tells(row.why):
                store.decisions.redact(row, kept, "")


def _delete_submissions(store: Store, scope: Scope) -> None:
    """Those of its records, and those that name it where its rows in the loads could not be told by their key."""
    records, shared = set(scope.records), {former.record for former in scope.overwritten}
    erased = []
    for row in store.submissions.all():
        record, written = Record(row.source, row.source_id), " | ".join(filter(None, row.record.values()))
        is_unsure = record in shared or row.load_id is None
        if record in records or (is_unsure and any(mentions(written, value) for value in scope.identifiers)):
            erased.append(row.id)
    store.submissions.delete(erased)


def _forget_pairs(store: Store, scope: Scope) -> None:
    """Those of audits, and the hashes by which the review queue knows pairs."""
    pairs = schema.audit_pairs.c
    with store.database.begin() as connection:
        for source, key in [*scope.records, *(former.record for former in scope.overwritten)]:
            left = sa.and_(pairs.left_source == source, pairs.left_id == key)
            right = sa.and_(pairs.right_source == source, pairs.right_id == key)
            connection.execute(schema.audit_pairs.delete().where(left | right))
        connection.execute(schema.review_claims.delete())
        connection.execute(schema.review_skips.delete())
