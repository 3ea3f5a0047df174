"""A copy of the erasure log beside mdm.yaml, so that a restored backup learns of the erasures that came after it.

It holds keyed hashes, which tell nothing without the key in the control database.
"""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mdm_platform.errors import InputError
from mdm_platform.store import Store, files
from mdm_platform.store.erasures import Mark
from mdm_platform.store.labels import KEYS, Renaming

LEDGER_FILE = ".mdm-erasures.jsonl"


class Entry(BaseModel):
    """One erasure. Entity types and sources are given by their keys."""

    state: str
    entity: str
    entity_id: str | None
    record_count: int
    who: str
    erased_at: datetime
    marks: list[Mark]

    def renamed(self, renaming: Renaming) -> "Entry":
        marks = [replace(mark, source=renaming.feed(mark.source), erasure_id=None) for mark in self.marks]
        return self.model_copy(update={"entity": renaming.entity(self.entity), "marks": marks})


def read_ledger(file: Path) -> list[Entry]:
    try:
        return [Entry.model_validate_json(line) for line in file.read_bytes().splitlines() if line.strip()]
    except FileNotFoundError:
        return []
    except ValidationError:
        raise InputError(f"{file} is damaged. Put back a sound copy, or delete it to have it written anew.") from None


def add_to_ledger(file: Path, entries: list[Entry]) -> None:
    known = read_ledger(file)
    times = {(entry.state, entry.erased_at) for entry in known}
    if new := [entry for entry in entries if (entry.state, entry.erased_at) not in times]:
        files.write_text(file, "".join(f"{entry.model_dump_json()}\n" for entry in [*known, *new]))


def copy_log(store: Store, file: Path) -> None:
    """Add the erasures that the ledger lacks: a new one, those of format 1, or all of them if it was deleted."""
    erasures = store.erasures.all()
    noted = {entry.erased_at for entry in read_ledger(file) if entry.state == store.id}
    if not (missing := [erasure for erasure in erasures if erasure.erased_at not in noted]):
        return
    # Format 1 did not say which erasure a mark is of. A backup that lacks any of its erasures lacks the last.
    last_of_format_1 = max((erasure.id for erasure in erasures if erasure.feeds is None), default=None)
    marks = defaultdict(list)
    for mark in store.erasures.marks():
        marks[mark.erasure_id or last_of_format_1].append(mark)
    entries, to_keys = [], store.catalogue.labels.renaming_to(KEYS)
    for erasure in missing:
        known = {part: getattr(erasure, part) for part in ("entity", "entity_id", "record_count", "who", "erased_at")}
        entries.append(Entry(state=store.id, marks=marks[erasure.id], **known).renamed(to_keys))
    add_to_ledger(file, entries)


def unknown_to(store: Store, file: Path) -> list[Entry]:
    """The ledger's erasures that this state has not carried out, under today's names."""
    entries = [entry for entry in read_ledger(file) if entry.state == store.id]
    done = {erasure.erased_at for erasure in store.erasures.all()} if entries else set()
    return [entry.renamed(KEYS.renaming_to(store.catalogue.labels)) for entry in entries if entry.erased_at not in done]
