"""Works out what an erasure must remove, and changes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from mdm_platform.config.project import Project
from mdm_platform.connectors.files import find_column
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.erase.fingerprints import Fingerprints
from mdm_platform.stewardship.erase.loads import stored_loads, version_of
from mdm_platform.stewardship.erase.members import Members, members_with
from mdm_platform.stewardship.erase.mentions import private_values, texts_in
from mdm_platform.stewardship.erase.scope import Overwritten, Scope, is_listed, is_one_of
from mdm_platform.store import Store
from mdm_platform.store.erasures import Mark
from mdm_platform.tables import RECORD_KEYS


@dataclass(frozen=True)
class Survey:
    scope: Scope
    members: Members
    marks: list[Mark]
    values: dict[Record, list[str]]
    """The latest field values that would go from each record, for whoever must confirm."""


class _Row(NamedTuple):
    """One load's row for a record."""

    loaded_at: datetime
    version: str
    fits: bool
    fields: list[str]
    cells: list[str]


def survey(project: Project, store: Store, record: Record) -> Survey:
    with store.reader(project.settings.limits) as engine:
        return _Surveyor(project, store, engine, record).survey()


class _Surveyor:
    def __init__(self, project: Project, store: Store, engine: Engine, record: Record) -> None:
        self._settings, self._store, self._engine, self._record = project.settings, store, engine, record
        self._name = project.entity_of(record.source)
        self._entity = project.settings.entities[self._name]
        self._current = store.snapshots.current()
        self._members = members_with(engine, self._current, self._name, record)
        self._known = sorted({record, *self._members.live, *self._members.deleted})
        self._name_others()
        self._fingerprints = Fingerprints.of(engine, store, self._name, self._entity, self._known)

    def survey(self) -> Survey:
        suspects = {*self._members.left, *self._fitting()}
        rows = self._rows_of({*self._known, *suspects})
        submitted = self._submitted()
        if self._record not in {*rows, *submitted, *self._members.live, *self._members.deleted}:
            raise InputError(f"There is no record {self._record}. It may have been erased already.")
        present = self._present_versions(suspects)
        records = {*self._known, *submitted, *(r for r in suspects & rows.keys() - present.keys() if rows[r][-1].fits)}
        formers = [self._overwritten(r, rows[r], present.get(r)) for r in sorted(suspects & rows.keys() - records)]
        scope = Scope(entity=self._name, records=sorted(records), overwritten=list(filter(None, formers)))
        going = {record: rows.get(record, []) for record in scope.records}
        for former in scope.overwritten:
            going[former.record] = [row for row in rows[former.record] if row.version in former.versions]
        own = {cell for versions in going.values() for row in versions for cell in row.cells} | self._cleaned(scope)
        scope.private_values = private_values(self._engine, self._store, self._name, own)
        marks = [Mark(source, (), self._key_digest(key)) for source, key in scope.records]
        values = {record: versions[-1].fields if versions else [] for record, versions in going.items()}
        return Survey(scope, self._members, marks + self._fingerprints.marks(), values)

    def _name_others(self) -> None:
        """Make `others`: the live and pending records that stay."""
        current = self._current
        if current and self._name in current.entities():
            self._engine.read("live", *filter(None, (current.find(self._name, t) for t in ("standardized", "pending"))))
        else:
            self._engine.register("live", RECORD_KEYS.empty_table())
        self._engine.view("others", f"select * from live where not {is_one_of(self._known)}")

    def _fitting(self) -> Iterator[Record]:
        """Each record that has, or ever had, the entity's identifying values."""
        parts = {stored.load.details.part: stored for stored in stored_loads(self._settings, self._store)}
        for stored in parts.values():
            if (source := stored.load.name) in self._entity.sources:
                # A row that the load before had too was judged there.
                self._engine.read("stored", stored.load.folder / ("news" if stored.load.details.news_since else "rows"))
                found = self._engine.rows(
                    f"select _key from stored where {self._fingerprints.fit(source, stored.fields)}"
                )
                yield from (Record(source, row["_key"]) for row in found)

    def _rows_of(self, records: set[Record]) -> dict[Record, list[_Row]]:
        rows = defaultdict(list)
        for stored in stored_loads(self._settings, self._store):
            load, fields = stored.load, stored.fields
            if not (keys := [key for source, key in records if source == load.name]):
                continue
            self._engine.read("stored", load.folder / "rows")
            fits = self._fingerprints.fit(load.name, fields) if load.name in self._entity.sources else "false"
            for row in self._engine.rows(f"""
                select _key, {version_of(fields)} as version, {fits} as fits, [{", ".join(fields.values())}] as fields,
                    [{", ".join(map(stored.cell, load.details.columns))}] as cells
                from stored where {is_listed("_key", keys)}
            """):
                values, cells = list(texts_in(row["fields"])), list(texts_in(row["cells"]))
                rows[Record(load.name, row["_key"])].append(
                    _Row(load.loaded_at, row["version"], row["fits"], values, cells)
                )
        return dict(rows)

    def _present_versions(self, records: set[Record]) -> dict[Record, str]:
        columns, versions = self._engine.schema("others").names, {}
        for source, settings in self._entity.sources.items():
            version = version_of({field: name(field) for field in settings.columns if field in columns})
            wanted = f"source = {text(source)} and {is_one_of(records)}"
            for row in self._engine.rows(f"select source_id, {version} as version from others where {wanted}"):
                versions[Record(source, row["source_id"])] = row["version"]
        return versions

    def _overwritten(self, record: Record, rows: list[_Row], present: str | None) -> Overwritten | None:
        """A record that left the entity with the values that it still has was a wrong match, and is someone else's."""
        kept, left_at = {rows[-1].version, present}, self._members.left.get(record)
        last_seen = self._store.snapshots.time_before(left_at) if left_at else datetime.min
        as_member = [row for row in rows if row.loaded_at <= last_seen]
        was_edited = bool(as_member) and as_member[-1].version not in kept
        versions = {row.version for row in rows if row.fits or (was_edited and row in as_member)} - kept
        if not versions:
            return None
        last = max(position for position, row in enumerate(rows) if row.version in versions)
        until = max(rows[last + 1].loaded_at, left_at if left_at and was_edited else datetime.min)
        return Overwritten(record=record, versions=sorted(versions), until=until)

    def _submitted(self) -> set[Record]:
        found = set()
        for submission in self._store.submissions.all():
            if source := self._entity.sources.get(submission.source):
                sent, record = submission.record, Record(submission.source, submission.source_id)
                cells = {f: sent.get(find_column(column, list(sent)) or "") for f, column in source.columns.items()}
                fit = self._fingerprints.fit(submission.source, {f: text(cell or "") for f, cell in cells.items()})
                if record in self._known or self._engine.scalar(f"select {fit}"):
                    found.add(record)
        return found

    def _cleaned(self, scope: Scope) -> set[str]:
        """The comparable forms of the values, which is how models hold them."""
        values: set[str] = set()
        for snapshot in self._store.snapshots.all():
            if folder := snapshot.find(self._name, "standardized"):
                self._engine.read("stored", folder)
                records = is_one_of(scope.records_at(snapshot.created_at))
                for row in self._engine.rows(f"select * from stored where {records}"):
                    values.update(texts_in([value for column, value in row.items() if "__" in column]))
        return values

    def _key_digest(self, key: str) -> str:
        return str(self._engine.scalar(f"select {self._store.erasures.digest_of_key(text(key))}"))
