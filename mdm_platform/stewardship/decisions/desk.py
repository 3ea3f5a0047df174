"""A steward's verbs. Each checks what it names against the current snapshot, and logs a decision.

Wherever an entity is meant, it can be named by its ID or by any of its records as `SOURCE:ID`.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mdm_platform.config.base import not_one_of
from mdm_platform.config.project import Project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions import log
from mdm_platform.stewardship.decisions.kinds import Admit, Decision, Match, NoMatch, Override, Parent, Primary
from mdm_platform.stewardship.decisions.moves import plan_move
from mdm_platform.stewardship.decisions.pair_files import read_answers
from mdm_platform.stewardship.decisions.published import Published
from mdm_platform.stewardship.decisions.rulings import Entry
from mdm_platform.store import Store
from mdm_platform.store.decisions import LogRow, NewDecision

MAX_TEXT = 10_000
_HEIRS = 20
_NEW = "this decision"


class Desk:
    def __init__(
        self,
        project: Project,
        store: Store,
        who: str,
        *,
        seen: int | None = None,
        request_id: str | None = None,
        dry_run: bool = False,
        entity_name: str | None = None,
    ) -> None:
        """`seen` is the last decision that the steward knows of: overruling a colleague's later one is refused.

        A save with the `request_id` of an earlier one stores nothing, and returns that one's rows. A `dry_run` checks
        and returns the rows, and never stores them. `entity_name` says which type an entity ID is of.
        """
        self._project = project
        self._store = store
        self._who = _storable(who, "name")
        self._seen = seen
        self._request_id = request_id and _storable(request_id, "request's ID")
        self._dry_run = dry_run
        self._entity_name = entity_name

    def match(self, left: Record, right: Record, *, primary: Record | None = None, why: str = "") -> LogRow:
        if primary not in (None, left, right):
            raise InputError(f"The primary record must be {left} or {right}.")
        return self._decide(Match(record=left, other=right, primary=primary), why)

    def no_match(self, left: Record, right: Record, *, why: str = "") -> LogRow:
        return self._decide(NoMatch(record=left, other=right), why)

    def make_primary(self, record: Record, *, why: str = "") -> LogRow:
        return self._decide(Primary(record=record), why)

    def decide_file(self, path: Path, *, why: str = "") -> list[LogRow]:
        answers = read_answers(path, self._project.settings.region)
        entries = [replace(entry, why=entry.why or why) for entry in answers]
        return self._save(lambda: self._about_live_records(entries))

    def move(self, record: Record, to: str | None, *, why: str = "") -> LogRow:
        """Move a record to an entity, or with None to a new one. A pending record is thereby assigned."""
        named = self._renamed(record)
        entity_name = self._project.entity_of(named.source)

        def entries() -> list[Entry]:
            with self._published(entity_name) as published:
                record = published.as_stored([named])[named]
                target = self._record_in(published, entity_name, to) if to is not None else None
                if target == record:
                    raise InputError(f"{record} cannot move to itself. Name another entity, or one of its records.")
                rulings = log.rulings_in_force(self._store, self._project, entity_name)
                both = [record, target] if target else [record]
                waiting = published.waiting(both)
                let_in = waiting.keys() if record in waiting else waiting.keys() & rulings.admitted
                self._require_live(published, [(one, _NEW) for one in both if one not in let_in])
                return [Entry(plan_move(self._store, entity_name, published, rulings, record, target), 0, _NEW, why)]

        return self._save(entries)[0]

    def admit(self, records: Sequence[Record], *, why: str = "") -> list[LogRow]:
        """Let pending records in, all or none, for the matcher to place as it does any other."""
        named = list(dict.fromkeys(map(self._renamed, records)))

        def entries() -> list[Entry]:
            owners = {record: self._project.entity_of(record.source) for record in named}
            for entity_name in dict.fromkeys(owners.values()):
                own = [record for record in named if owners[record] == entity_name]
                with self._published(entity_name) as published:
                    waiting = published.waiting(own)
                if stray := next((record for record in own if record not in waiting), None):
                    raise InputError(f"{stray} is not pending, so nothing was recorded.", keys=[stray])
            return [Entry(Admit(record=record), 0, _NEW, why) for record in named]

        return self._save(entries)

    def waiting(self) -> list[Record]:
        """The pending records that nobody has admitted or assigned yet, oldest first."""
        records = []
        for entity_name in self._entity_names():
            decided = log.rulings_in_force(self._store, self._project, entity_name).admitted
            with self._published(entity_name) as published:
                records += [record for record in published.all_waiting() if record not in decided]
        return records

    def override(self, entity: str, field: str, value: str | None, *, until_changed: bool, why: str = "") -> LogRow:
        """Set a golden value, or with None blank it."""
        return self.override_fields(entity, {field: value}, until_changed=until_changed, why=why)[0]

    def override_fields(
        self, entity: str, values: Mapping[str, str | None], *, until_changed: bool, why: str = ""
    ) -> list[LogRow]:
        """Set several of an entity's golden values, all or none."""

        def entries() -> list[Entry]:
            entity_name = self._type_of(entity)
            fields = self._project.settings.entities[entity_name].fields
            if unknown := [field for field in values if field not in fields]:
                raise InputError(not_one_of(unknown[0], fields, f"a field of {entity_name}"))
            with self._published(entity_name) as published:
                record, heirs = self._members_of(published, entity_name, entity)
                entity_id = published.entity_ids([record])[record]
                overrides = [
                    Override(
                        record=record,
                        field=field,
                        value=_storable(value or "", "value").strip() or None,
                        until_changed=until_changed,
                        replaced=published.sourced_value(entity_id, field),
                        heirs=heirs,
                    )
                    for field, value in values.items()
                ]
            return [Entry(override, 0, _NEW, why) for override in overrides]

        return self._save(entries)

    def set_parent(self, entity: str, parent: str | None, *, why: str = "") -> LogRow:
        """Put an entity under another, or with None make it a root."""

        def entries() -> list[Entry]:
            entity_name = self._type_of(entity)
            if not any(source.parent for source in self._project.settings.entities[entity_name].sources.values()):
                raise InputError(f"The type {entity_name} has no hierarchy. Give one of its sources `parent` first.")
            with self._published(entity_name) as published:
                record, heirs = self._members_of(published, entity_name, entity)
                above = self._members_of(published, entity_name, parent)[0] if parent is not None else None
                if above and len(published.entities_of([record, above])) == 1:
                    raise InputError("An entity cannot be its own parent. Name another entity, or one of its records.")
            return [Entry(Parent(record=record, parent=above, heirs=heirs), 0, _NEW, why)]

        return self._save(entries)[0]

    def undo(self, ids: Collection[int], *, why: str = "") -> list[LogRow]:
        with self._store.decisions.lock:
            if self._request_id:
                # An undo has no payload to hold the request's ID, but no decision can be undone twice.
                done = [row for row in self._store.decisions.all() if row.undoes in ids and row.who == self._who]
                if len(done) == len(set(ids)):
                    return done
            return self._store_rows(
                log.checked_undo(self._store, self._project, ids, self._who, _storable(why, "reason"))
            )

    def _decide(self, decision: Decision, why: str) -> LogRow:
        return self._save(lambda: self._about_live_records([Entry(decision, 0, _NEW, why)]))[0]

    def _save(self, make_entries: Callable[[], Sequence[Entry]]) -> list[LogRow]:
        # Erasure takes this lock too, so a record that is checked here is not erased before it is logged.
        with self._store.decisions.lock:
            if saved := self._saved_before():
                return saved
            entries = [
                replace(entry, decision=entry.decision.model_copy(update={"request": self._request_id}))
                for entry in make_entries()
            ]
            for entry in entries:
                _storable(entry.why, "reason")
            return self._store_rows(log.checked(self._store, self._project, entries, self._who, self._seen))

    def _saved_before(self) -> list[LogRow]:
        rows = self._store.decisions.all() if self._request_id else []
        return [row for row in rows if (row.payload.get("request"), row.who) == (self._request_id, self._who)]

    def _store_rows(self, rows: Sequence[NewDecision]) -> list[LogRow]:
        return log.previewed(self._store, rows) if self._dry_run else self._store.decisions.append(rows)

    def _about_live_records(self, entries: Sequence[Entry]) -> list[Entry]:
        entries = [replace(entry, decision=entry.decision.with_records(self._renamed)) for entry in entries]
        named: dict[str, list[tuple[Record, str]]] = {}
        owners = self._project.settings.owners
        for entry in entries:
            named.setdefault(_owner(entry, owners), []).extend((one, entry.origin) for one in entry.decision.subjects)
        stored: dict[Record, Record] = {}
        for entity_name, records in named.items():
            with self._published(entity_name) as published:
                stored |= published.as_stored({record for record, _ in records})
                self._require_live(published, [(stored[record], origin) for record, origin in records])
        entries = [replace(entry, decision=entry.decision.with_records(stored.__getitem__)) for entry in entries]
        for entry in entries:
            if len(set(entry.decision.subjects)) < len(entry.decision.subjects):
                twice = f"{_place(entry.origin)}{entry.decision.record} is named twice."
                raise InputError(f"{twice} Name two different records.")
        return entries

    def _renamed(self, record: Record) -> Record:
        """A source may be named by a former name."""
        return record._replace(source=self._project.settings.source_named(record.source))

    @contextmanager
    def _published(self, entity_name: str) -> Iterator[Published]:
        snapshot = self._store.snapshots.get()
        if not snapshot.has(entity_name, "crosswalk"):
            raise InputError(f"No {entity_name} has been published yet. Run `mdm run` first.")
        with DuckDBEngine() as engine:
            yield Published(engine, snapshot, entity_name)

    def _entity_names(self) -> list[str]:
        published = self._project.settings.entities.keys() & self._store.snapshots.get().entities()
        return sorted(name for name in published if self._entity_name in (None, name))

    def _type_of(self, entity: str) -> str:
        """An ID that was adopted from another master may hold a colon, or be in use in two types."""
        owners = self._project.settings.owners
        if ":" in entity and (owner := owners.get(self._renamed(Record.parse(entity)).source)):
            return owner
        types = []
        for entity_name in self._entity_names():
            with self._published(entity_name) as published:
                types += [entity_name] if published.oldest_record(entity) else []
        if len(types) > 1:
            raise InputError(f"Both a {' and a '.join(types)} have that ID. Name one of its records as SOURCE:ID.")
        if types:
            return types[0]
        if ":" in entity:
            return self._project.entity_of(self._renamed(Record.parse(entity)).source)
        raise InputError("No entity has that ID now. Give a current ID, or one of its records as SOURCE:ID.")

    def _record_in(self, published: Published, entity_name: str, entity: str) -> Record:
        if oldest := published.oldest_record(entity):
            return oldest
        if (other_type := self._type_of(entity)) != entity_name:
            raise InputError(f"That entity's type is {other_type}, and the record's is {entity_name}.")
        record = self._renamed(Record.parse(entity))
        return published.as_stored([record])[record]

    def _members_of(self, published: Published, entity_name: str, entity: str) -> tuple[Record, list[Record]]:
        """The record that stands for a live entity, and its heirs."""
        record = self._record_in(published, entity_name, entity)
        self._require_live(published, [(record, _NEW)])
        return record, [member for member in published.entities_of([record])[0] if member != record][:_HEIRS]

    def _require_live(self, published: Published, named: Sequence[tuple[Record, str]]) -> None:
        live = published.entity_ids(record for record, _ in named)
        for record, origin in named:
            if record in live:
                continue
            if published.waiting([record]):
                raise InputError(f"{_place(origin)}{record} is pending. Assign it with `mdm decide move`, then run.")
            raise InputError(f"{_place(origin)}{record} is not in the current snapshot. Check its ID, or run first.")


def _owner(entry: Entry, owners: dict[str, str]) -> str:
    subjects = entry.decision.subjects
    for record in subjects:
        if record.source not in owners:
            raise InputError(_place(entry.origin) + not_one_of(record.source, owners, "a source"))
    if owners[subjects[0].source] != owners[subjects[-1].source]:
        raise InputError(f"{_place(entry.origin)}{subjects[0]} and {subjects[-1]} are of different entity types.")
    return owners[subjects[0].source]


def _place(origin: str) -> str:
    return "" if origin == _NEW else f"{origin}: "


def _storable(text: str, what: str) -> str:
    if len(text) > MAX_TEXT or re.search("[\0\ud800-\udfff]", text):
        raise InputError(f"The {what} must be plain text of at most {MAX_TEXT:,} characters.")
    return text
