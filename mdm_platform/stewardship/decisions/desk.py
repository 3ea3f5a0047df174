"""A steward's verbs. Each checks what it names against the current snapshot, and logs a decision.

Wherever an entity is meant, it can be named by its ID or by any of its records as `SOURCE:ID`.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mdm_platform.config.base import not_one_of
from mdm_platform.config.project import Project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions import log
from mdm_platform.stewardship.decisions.kinds import Assign, Decision, Match, Move, NoMatch, Override, Primary
from mdm_platform.stewardship.decisions.pair_files import read_answers
from mdm_platform.stewardship.decisions.published import LOOKALIKE_PROBABILITY, Published
from mdm_platform.stewardship.decisions.rulings import Entry
from mdm_platform.store import Store
from mdm_platform.store.decisions import LogRow

MAX_TEXT = 10_000
_HEIRS = 20
_LOOKALIKES = 50
_NEW = "this decision"


class Desk:
    def __init__(self, project: Project, store: Store, who: str) -> None:
        self._project = project
        self._store = store
        self._who = _storable(who, "name")

    def match(self, left: Record, right: Record, *, primary: Record | None = None, why: str = "") -> LogRow:
        if primary not in (None, left, right):
            raise InputError(f"The primary record must be {left} or {right}.")
        return self._decide(Match(record=left, other=right, primary=primary), why)

    def no_match(self, left: Record, right: Record, *, why: str = "") -> LogRow:
        return self._decide(NoMatch(record=left, other=right), why)

    def make_primary(self, record: Record, *, why: str = "") -> LogRow:
        return self._decide(Primary(record=record), why)

    def decide_file(self, path: Path, *, why: str = "") -> list[LogRow]:
        return self._decide_all([replace(entry, why=entry.why or why) for entry in read_answers(path)])

    def move(self, record: Record, to: str | None, *, why: str = "") -> LogRow:
        """Move a record to an entity, or with None to a new one. A pending record is thereby assigned."""
        entity_name = self._project.entity_of(record.source)
        with self._store.decisions.lock, self._published(entity_name) as published:
            target = self._record_in(published, entity_name, to) if to is not None else None
            if target == record:
                raise InputError(f"{record} cannot move to itself. Name another entity, or one of its records.")
            waiting = published.pending_values(record)
            self._require_live(published, [(named, _NEW) for named in (None if waiting else record, target) if named])
            joining = [member for entity in published.entities_of([target] if target else []) for member in entity]
            rivals = [record, *log.rulings_in_force(self._store, self._project, entity_name).matches.get(record, ())]
            if target is None:
                rivals += self._pending_lookalikes(entity_name, waiting) if waiting else published.lookalikes(record)
            move = (Assign if waiting else Move)(
                record=record,
                to=target,
                joining=[member for member in joining if member != record],
                leaving=_others(record, published.entities_of(rivals), rivals, staying=set(joining)),
            )
            return self._append([Entry(move, 0, _NEW, why)])[0]

    def override(self, entity: str, field: str, value: str | None, *, until_changed: bool, why: str = "") -> LogRow:
        """Set a golden value, or with None blank it."""
        entity_name = self._type_of(entity)
        if field not in (fields := self._project.settings.entities[entity_name].fields):
            raise InputError(not_one_of(field, fields, f"a field of {entity_name}"))
        with self._store.decisions.lock, self._published(entity_name) as published:
            record = self._record_in(published, entity_name, entity)
            self._require_live(published, [(record, _NEW)])
            entity_id = published.entity_ids([record])[record]
            override = Override(
                record=record,
                field=field,
                value=_storable(value or "", "value").strip() or None,
                until_changed=until_changed,
                replaced=published.sourced_value(entity_id, field),
                heirs=[member for member in published.entities_of([record])[0] if member != record][:_HEIRS],
            )
            return self._append([Entry(override, 0, _NEW, why)])[0]

    def undo(self, ids: Collection[int], *, why: str = "") -> list[LogRow]:
        return log.undo(self._store, self._project, ids, self._who, _storable(why, "reason"))

    def _decide(self, decision: Decision, why: str) -> LogRow:
        if len(set(decision.subjects)) < len(decision.subjects):
            raise InputError(f"{decision.record} is named twice. Name two different records.")
        return self._decide_all([Entry(decision, 0, _NEW, why)])[0]

    def _decide_all(self, entries: Sequence[Entry]) -> list[LogRow]:
        named: dict[str, list[tuple[Record, str]]] = {}
        owners = self._project.settings.owners
        for entry in entries:
            named.setdefault(_owner(entry, owners), []).extend((one, entry.origin) for one in entry.decision.subjects)
        # Erasure takes this lock too, so a record that is checked here is not erased before it is logged.
        with self._store.decisions.lock:
            for entity_name, records in named.items():
                with self._published(entity_name) as published:
                    self._require_live(published, records)
            return self._append(entries)

    def _append(self, entries: Sequence[Entry]) -> list[LogRow]:
        for entry in entries:
            _storable(entry.why, "reason")
        return log.append(self._store, self._project, entries, self._who)

    @contextmanager
    def _published(self, entity_name: str) -> Iterator[Published]:
        snapshot = self._store.snapshots.get()
        if not snapshot.has(entity_name, "crosswalk"):
            raise InputError(f"No {entity_name} has been published yet. Run `mdm run` first.")
        with DuckDBEngine() as engine:
            yield Published(engine, snapshot, entity_name)

    def _type_of(self, entity: str) -> str:
        if ":" in entity:
            return self._project.entity_of(Record.parse(entity).source)
        for entity_name in self._project.settings.entities.keys() & self._store.snapshots.get().entities():
            with self._published(entity_name) as published:
                if published.oldest_record(entity):
                    return entity_name
        raise InputError("No entity has that ID now. Give a current ID, or one of its records as SOURCE:ID.")

    def _record_in(self, published: Published, entity_name: str, entity: str) -> Record:
        if (other_type := self._type_of(entity)) != entity_name:
            raise InputError(f"That entity's type is {other_type}, and the record's is {entity_name}.")
        return published.oldest_record(entity) or Record.parse(entity)

    def _require_live(self, published: Published, named: Sequence[tuple[Record, str]]) -> None:
        live = published.entity_ids(record for record, _ in named)
        for record, origin in named:
            if record in live:
                continue
            if published.pending_values(record):
                raise InputError(f"{_place(origin)}{record} is pending. Assign it with `mdm decide move`, then run.")
            raise InputError(f"{_place(origin)}{record} is not in the current snapshot. Check its ID, or run first.")

    def _pending_lookalikes(self, entity_name: str, values: dict[str, str | None]) -> list[Record]:
        """No run has compared a pending record, so this matches it live."""
        from mdm_platform.realtime import Index

        index = Index.open(self._store, self._store.snapshots.get(), entity_name)
        fields = {field: values[field] for field in index.entity.fields}
        return [
            Record(match.source, match.source_id)
            for match in index.match_fields(fields, _LOOKALIKES, values["source"])
            if match.is_match or match.probability >= LOOKALIKE_PROBABILITY
        ]


def _owner(entry: Entry, owners: dict[str, str]) -> str:
    subjects = entry.decision.subjects
    for record in subjects:
        if record.source not in owners:
            raise InputError(_place(entry.origin) + not_one_of(record.source, owners, "a source"))
    if owners[subjects[0].source] != owners[subjects[-1].source]:
        raise InputError(f"{_place(entry.origin)}{subjects[0]} and {subjects[-1]} are of different entity types.")
    return owners[subjects[0].source]


def _others(
    record: Record, entities: list[list[Record]], rivals: list[Record], *, staying: set[Record]
) -> list[list[Record]]:
    """The entities that a record leaves. A rival that is in none, being pending or deleted, counts as its own."""
    placed = {member for entity in entities for member in entity}
    groups = [*entities, *([rival] for rival in dict.fromkeys(rivals) if rival not in placed)]
    left = ([member for member in group if member != record and member not in staying] for group in groups)
    return [group for group in left if group]


def _place(origin: str) -> str:
    return "" if origin == _NEW else f"{origin}: "


def _storable(text: str, what: str) -> str:
    if len(text) > MAX_TEXT or re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"The {what} must be plain text of at most {MAX_TEXT:,} characters.")
    return text
