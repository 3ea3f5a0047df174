"""Reads the decisions in force, and adds to the log only what can hold together with them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, replace

from mdm_platform.config.project import Project
from mdm_platform.errors import InputError
from mdm_platform.stewardship.decisions.conflicts import refuse_overruling
from mdm_platform.stewardship.decisions.contradictions import broken_no_matches, contradiction
from mdm_platform.stewardship.decisions.holders import Holders
from mdm_platform.stewardship.decisions.kinds import UNDO, from_payload, to_payload
from mdm_platform.stewardship.decisions.pair_files import read_lists
from mdm_platform.stewardship.decisions.rulings import Entry, Rulings
from mdm_platform.store import Store
from mdm_platform.store.decisions import LogRow, NewDecision
from mdm_platform.times import now


def rulings_in_force(store: Store, project: Project, entity_name: str, up_to: int | None = None) -> Rulings:
    """About the records of the current snapshot."""
    holders = Holders.published(store.snapshots.current(), entity_name)
    return Rulings(holders.resolve(written_entries(store, project, entity_name, up_to)))


def written_entries(store: Store, project: Project, entity_name: str, up_to: int | None = None) -> list[Entry]:
    """The lists' lines and the standing decisions, with keys as they were written."""
    return [*read_lists(project, entity_name), *standing(store.decisions.all(entity_name, up_to=up_to))]


def standing(rows: Sequence[LogRow]) -> list[Entry]:
    """The decisions that were neither undone nor erased."""
    undone = {row.undoes for row in rows}
    return [
        Entry(decision, row.id, f"decision {row.id}", row.why)
        for row in rows
        if row.id not in undone and (decision := from_payload(row.kind, row.payload))
    ]


def append(store: Store, project: Project, entries: Sequence[Entry], who: str) -> list[LogRow]:
    """Log all of these, in order, or refuse them all."""
    with store.decisions.lock:
        return store.decisions.append(checked(store, project, entries, who))


def checked(
    store: Store, project: Project, entries: Sequence[Entry], who: str, seen: int | None = None
) -> list[NewDecision]:
    """The rows to append, unless they contradict the log, or overrule what another steward decided after `seen`."""
    with store.decisions.lock:
        last = store.decisions.last_id()
        numbered = [
            (project.entity_of(entry.decision.record.source), replace(entry, sequence=number))
            for number, entry in enumerate(entries, last + 1)
        ]
        for entity_name in dict.fromkeys(owner for owner, _ in numbered):
            before = rulings_in_force(store, project, entity_name)
            after = [*before.entries, *(entry for owner, entry in numbered if owner == entity_name)]
            if seen is not None:
                unseen = [row for row in store.decisions.all(entity_name, after=seen) if row.who != who]
                refuse_overruling(before, Rulings(after), unseen)
            _refuse_new_contradictions(before, after, "Nothing was recorded", last)
        holders = {owner: Holders.published(store.snapshots.current(), owner) for owner in dict(numbered)}
        stamped = [(owner, holders[owner].stamp(new.decision), new.why) for owner, new in numbered]
        return [
            NewDecision(entity=owner, kind=decision.kind, payload=to_payload(decision), who=who, why=why)
            for owner, decision, why in stamped
        ]


def previewed(store: Store, decisions: Sequence[NewDecision]) -> list[LogRow]:
    """The rows as the log would hold them."""
    first = store.decisions.last_id() + 1
    return [LogRow(**asdict(new), id=number, decided_at=now()) for number, new in enumerate(decisions, first)]


def checked_undo(store: Store, project: Project, ids: Collection[int], who: str, why: str) -> list[NewDecision]:
    """The rows that take decisions back. Those that they had replaced return, so this too can be refused."""
    with store.decisions.lock:
        targets = _undoable(store.decisions.all(), ids)
        gone = {row.id for row in targets}
        for entity_name in project.settings.entities.keys() & {row.entity for row in targets}:
            before = rulings_in_force(store, project, entity_name)
            after = (entry for entry in before.entries if entry.sequence not in gone)
            opening = "Nothing was undone, because an earlier decision would return"
            _refuse_new_contradictions(before, after, opening, store.decisions.last_id())
        return [
            NewDecision(entity=row.entity, kind=UNDO, payload={}, who=who, why=why, undoes=row.id) for row in targets
        ]


def undo(store: Store, project: Project, ids: Collection[int], who: str, why: str) -> list[LogRow]:
    with store.decisions.lock:
        return store.decisions.append(checked_undo(store, project, ids, who, why))


def _undoable(rows: list[LogRow], ids: Collection[int]) -> list[LogRow]:
    by_id = {row.id: row for row in rows}
    undone_by = {row.undoes: row.id for row in rows}
    for number in ids:
        if number not in by_id:
            raise InputError(f"There is no decision {number}. `mdm decide log` lists them.")
        if by_id[number].kind == UNDO:
            raise InputError(f"Decision {number} is an undo. To reverse it, make the original decision again.")
        if number in undone_by:
            raise InputError(f"Decision {number} was already undone, by decision {undone_by[number]}.")
    return [by_id[number] for number in sorted(set(ids))]


def _refuse_new_contradictions(before: Rulings, entries: Iterable[Entry], opening: str, last: int) -> None:
    """An edited list can leave a contradiction in place. That must not block the decisions that would end it."""
    known = {(broken.pair, broken.entry.sequence) for broken in broken_no_matches(before)}
    after = Rulings(entries)
    for broken in broken_no_matches(after):
        if (broken.pair, broken.entry.sequence) not in known:
            raise contradiction(after, broken, opening=opening, logged_up_to=last)
