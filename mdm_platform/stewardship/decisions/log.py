"""Reads the decisions in force, and adds to the log only what can hold together with them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from mdm_platform.config.project import Project
from mdm_platform.errors import InputError
from mdm_platform.stewardship.decisions.contradictions import broken_no_matches, contradiction
from mdm_platform.stewardship.decisions.kinds import UNDO, from_payload, to_payload
from mdm_platform.stewardship.decisions.pair_files import read_lists
from mdm_platform.stewardship.decisions.rulings import Entry, Rulings
from mdm_platform.store import Store
from mdm_platform.store.decisions import LogRow, NewDecision


def rulings_in_force(store: Store, project: Project, entity_name: str, up_to: int | None = None) -> Rulings:
    return Rulings([*read_lists(project, entity_name), *standing(store.decisions.all(entity_name, up_to=up_to))])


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
        last = store.decisions.last_id()
        numbered = [
            (project.entity_of(entry.decision.record.source), replace(entry, sequence=number))
            for number, entry in enumerate(entries, last + 1)
        ]
        for entity_name in dict.fromkeys(owner for owner, _ in numbered):
            before = rulings_in_force(store, project, entity_name)
            after = [*before.entries, *(entry for owner, entry in numbered if owner == entity_name)]
            _refuse_new_contradictions(before, after, "Nothing was recorded", last)
        return store.decisions.append(
            [
                NewDecision(
                    entity=owner, kind=new.decision.kind, payload=to_payload(new.decision), who=who, why=new.why
                )
                for owner, new in numbered
            ]
        )


def undo(store: Store, project: Project, ids: Collection[int], who: str, why: str) -> list[LogRow]:
    """Take decisions back. Those that they had replaced return, so this too can be refused."""
    with store.decisions.lock:
        targets = _undoable(store.decisions.all(), ids)
        gone = {row.id for row in targets}
        for entity_name in project.settings.entities.keys() & {row.entity for row in targets}:
            before = rulings_in_force(store, project, entity_name)
            after = (entry for entry in before.entries if entry.sequence not in gone)
            opening = "Nothing was undone, because an earlier decision would return"
            _refuse_new_contradictions(before, after, opening, store.decisions.last_id())
        return store.decisions.append(
            [NewDecision(entity=row.entity, kind=UNDO, payload={}, who=who, why=why, undoes=row.id) for row in targets]
        )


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
