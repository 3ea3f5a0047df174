"""Works out what an erasure must remove, and changes nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stages.staging.erased import NAME_TYPES, any_of, is_listed
from mdm_platform.stages.staging.spellings import plain
from mdm_platform.stewardship.erase.fingerprints import Fingerprints, own_rows
from mdm_platform.stewardship.erase.loads import StoredLoad, stored_loads, version_of
from mdm_platform.stewardship.erase.members import Members, emptied_ids, latest_with, members_with
from mdm_platform.stewardship.erase.mentions import private_values, texts_in, unshared, words
from mdm_platform.stewardship.erase.scope import Overwritten, Scope, is_one_of, spells
from mdm_platform.stewardship.erase.unpublished import matching_arrivals
from mdm_platform.store import Store
from mdm_platform.store.erasures import Mark
from mdm_platform.store.labels import ENTITIES, fields_of
from mdm_platform.tables import RECORD_KEYS

#: A shorter name, email or phone could turn up inside other text by chance.
_SHORTEST_IDENTIFIER = 9


@dataclass(frozen=True)
class Targets:
    scope: Scope
    members: Members
    marks: list[Mark]
    values: dict[Record, list[str]]
    """The latest field values that would go from each record, for whoever must confirm."""


class _Row(NamedTuple):
    """One load's row for a record."""

    stored: StoredLoad
    version: str
    digest: int
    fits: bool
    fields: dict[str, str]
    cells: list[str]

    @property
    def loaded_at(self) -> datetime:
        return self.stored.load.loaded_at


def find_targets(project: Project, store: Store, record: Record) -> Targets:
    """For the whole entity of one record."""
    with store.reader(project.settings.limits) as engine:
        entity = _entity_of(project, store, record.source)
        members = members_with(engine, latest_with(store, entity), entity, record)
        finder = _Finder(project, store, engine, entity, members, [record])
        is_submitted = any((row.source, row.source_id) == record for row in store.submissions.all())
        if not (members.entity_id or record in finder.known_rows or is_submitted):
            raise InputError(f"There is no record {record}. It may have been erased already.")
        return finder.find()


def targets_among(project: Project, store: Store, entity: str, records: list[Record]) -> Targets:
    """For just these records, whoever else their entities hold."""
    with store.reader(project.settings.limits) as engine:
        return _Finder(project, store, engine, entity, Members(), records).find()


def _entity_of(project: Project, store: Store, source: str) -> str:
    known = (stored.entity for stored in reversed(stored_loads(store)) if stored.load.name == source)
    return project.settings.owners.get(source) or next(known, None) or project.entity_of(source)


class _Finder:
    def __init__(
        self, project: Project, store: Store, engine: Engine, entity: str, members: Members, named: list[Record]
    ) -> None:
        self._settings, self._store, self._engine, self._entity = project.settings, store, engine, entity
        self._members, self._loads = members, stored_loads(store)
        self._snapshot = latest_with(store, entity)
        self._known = sorted({*named, *members.live, *members.deleted})
        self._name_others(self._known)
        self._fingerprints = Fingerprints.of(engine, store, entity, self._known, members)
        self._digests: set[str] = set()
        self.known_rows = self._rows_of(self._known)
        self._own = [row for record, rows in self.known_rows.items() for row in self._held(record, rows)]
        self._digests = {str(row.digest) for row in self._own if row.fields}

    def find(self) -> Targets:
        suspects = {*self._members.left, *self._fitting()} - {*self._known}
        rows, arriving = self.known_rows | self._rows_of(suspects), self._arriving()
        rows |= self._rows_of(arriving.keys() - rows.keys())
        records, formers = set(self._known), []
        present = self._present_versions({*suspects, *arriving})
        for record in sorted({*suspects, *arriving} & rows.keys()):
            own = [row for row in rows[record] if row.fits or row.version in arriving.get(record, ())]
            if record not in present and rows[record][-1] in own:
                records.add(record)
            elif former := self._overwritten(record, rows[record], own, present.get(record)):
                formers.append(former)
        scope = Scope(entity=self._entity, records=sorted(records), overwritten=formers)
        going = {record: rows.get(record, []) for record in scope.records}
        going |= {f.record: [row for row in rows[f.record] if row.version in f.versions] for f in formers}
        self._add_values(scope, [row for versions in going.values() for row in versions])
        if current := self._store.snapshots.current():
            ids = {entity: emptied_ids(self._engine, current, entity, records) for entity in current.entities()}
            scope.ids = {entity: found for entity, found in ids.items() if found}
        values = {record: list(versions[-1].fields.values()) if versions else [] for record, versions in going.items()}
        return Targets(scope, self._members, sorted(set(self._marks(scope, going)), key=repr), values)

    def _name_others(self, records: list[Record]) -> None:
        """Make `others`: the published records that stay."""
        if self._snapshot:
            self._engine.read("live", self._snapshot.table(self._entity, "standardized"))
        else:
            self._engine.register("live", RECORD_KEYS.empty_table())
        self._engine.view("others", f"select * from live where not {is_one_of(records)}")

    def _fitting(self) -> Iterator[Record]:
        for stored in self._distinct_loads():
            if (fits := self._fits(stored)) != "false":
                # A row that the load before had too was judged there.
                self._engine.read("stored", stored.load.table("news" if stored.load.details.news_since else "rows"))
                found = self._engine.rows(f"select _key from stored where {fits}")
                yield from (Record(stored.load.name, row["_key"]) for row in found)

    def _fits(self, stored: StoredLoad) -> str:
        """An SQL condition: the row has the entity's identifying values, or is a copy of one of its rows."""
        is_copy = is_listed("_digest::varchar", self._digests)
        if stored.entity is None:
            return "false"
        # A source that has left mdm.yaml may be an earlier name of any other.
        if stored.entity == self._entity or stored.load.name not in self._settings.owners:
            return f"({self._fingerprints.fit(stored)} or {is_copy})"
        # A person's row may also feed a household or an employer, but a company's records are not its people's.
        entity = self._settings.entities.get(self._entity)
        return is_copy if entity and entity.kind == "person" else "false"

    def _distinct_loads(self) -> list[StoredLoad]:
        """Without those that repeat another."""
        return list({stored.load.details.part: stored for stored in reversed(self._loads)}.values())

    def _held(self, record: Record, rows: list[_Row]) -> list[_Row]:
        """Of a key that has changed hands, the rows of its other holders must not lead to further records."""
        return [row for row in rows if row.fits or row is rows[-1]] if record in self._members.reused else rows

    def _rows_of(self, records: Collection[Record]) -> dict[Record, list[_Row]]:
        rows = defaultdict(list)
        for stored in self._loads:
            source, fields = stored.load.name, stored.fields
            if not (keys := [key for name, key in records if name == source]):
                continue
            self._engine.read("stored", stored.load.table("rows"))
            for row in self._engine.rows(f"""
                select _key, _digest, {version_of(fields)} as version, {self._fits(stored)} as fits,
                    [{", ".join(fields.values())}] as fields, [{", ".join(stored.cells)}] as cells
                from stored where {is_listed("_key", keys)}
            """):
                values = {field: value for field, value in zip(fields, row["fields"], strict=True) if value}
                found = _Row(stored, row["version"], row["_digest"], row["fits"], values, [*texts_in(row["cells"])])
                rows[Record(source, row["_key"])].append(found)
        return dict(rows)

    def _arriving(self) -> dict[Record, set[str]]:
        """For each record, its unpublished versions that a run would join to the entity."""
        values = {value for row in self._own for value in row.fields.values()}
        found = defaultdict(set)
        if self._snapshot and values:
            for arrival in matching_arrivals(
                self._engine, self._store, self._snapshot, self._entity, self._loads, self._known, values
            ):
                found[arrival.record].add(arrival.version)
        return found

    def _present_versions(self, records: set[Record]) -> dict[Record, str]:
        """Of the records that are published in the entity's type."""
        columns, versions = self._engine.schema("others").names, {}
        labels = self._store.catalogue.labels
        scope = fields_of(labels.key(ENTITIES, self._entity))
        for source, stored in {stored.load.name: stored for stored in self._loads}.items():
            named = {field: labels.name(scope, field) for field in stored.fields}
            version = version_of({field: name(label) for field, label in named.items() if label in columns})
            wanted = f"source = {text(source)} and {is_one_of(records)}"
            for row in self._engine.rows(f"select source_id, {version} as version from others where {wanted}"):
                versions[Record(source, row["source_id"])] = row["version"]
        return versions

    def _overwritten(
        self, record: Record, rows: list[_Row], own: list[_Row], present: str | None
    ) -> Overwritten | None:
        """A record that left the entity with the values that it still has was a wrong match, and is someone else's."""
        kept = {present} if present and rows[-1] in own else {present, rows[-1].version}
        left_at = self._members.left.get(record)
        last_seen = self._store.snapshots.time_before(left_at) if left_at else datetime.min
        as_member = [row for row in rows if row.loaded_at <= last_seen]
        was_edited = bool(as_member) and as_member[-1].version not in kept
        versions = {row.version for row in [*own, *(as_member if was_edited else ())]} - kept
        if not versions:
            return None
        # The record is someone else's again from the first row after its last published one that goes.
        followed = [later for row, later in pairwise(rows) if row.version in versions]
        ends = [later.loaded_at for later in followed if later.version not in versions]
        until = max([*ends, left_at if left_at and was_edited else datetime.min])
        facts = self._facts_of(record, last_seen) if was_edited and record in self._members.reused else None
        return Overwritten(record=record, versions=sorted(versions), until=until, facts=facts)

    def _facts_of(self, record: Record, until: datetime) -> list[str]:
        digests = set()
        for stored in (each for each in self._loads if each.entity is None and each.load.loaded_at <= until):
            self._engine.read("stored", stored.load.table("rows"))
            about = any_of(spells(cell, [record.id]) for cell, source in stored.references if source == record.source)
            digests |= {str(row["_digest"]) for row in self._engine.rows(f"select _digest from stored where {about}")}
        return sorted(digests)

    def _add_values(self, scope: Scope, rows: list[_Row]) -> None:
        """Its values as sources wrote them, as stewards set them, and as they were cleaned for the models."""
        self._name_others(scope.records)
        own = {cell for row in rows for cell in row.cells}
        for _ in own_rows(self._engine, self._store, self._entity, scope.records_at, Members()):
            for cleaned in self._engine.rows("from own"):
                own.update(texts_in([value for column, value in cleaned.items() if "__" in column]))
        for decision in self._store.decisions.all():
            if "field" in decision.payload and Record(*decision.payload["record"]) in scope.records_at(
                decision.decided_at
            ):
                own.update(texts_in([decision.payload.get("value"), decision.payload.get("replaced")]))
        owners = {self._entity, *filter(None, (row.stored.entity for row in rows))}
        scope.private_values = private_values(self._engine, self._store, owners, own)
        identifiers = set()
        for row in rows:
            types = row.stored.layout.types
            identifiers |= {value for field, value in row.fields.items() if types[field] in ("email", "phone")}
            identifiers.add(" ".join(value for field, value in row.fields.items() if types[field] in NAME_TYPES[:3]))
        long_enough = (value for value in identifiers if len("".join(words(value))) >= _SHORTEST_IDENTIFIER)
        scope.identifiers = unshared(self._engine, long_enough)

    def _marks(self, scope: Scope, going: dict[Record, list[_Row]]) -> Iterator[Mark]:
        erasures = self._store.erasures
        for record in scope.records:
            digest = self._engine.scalar(f"select {erasures.digest_of_key(plain(text(record.id)))}")
            keyed_by = {tuple(row.stored.load.details.settings.get("key", ())) for row in going[record]}
            yield from (Mark(record.source, columns, digest, "key") for columns in keyed_by)
            if not keyed_by:
                yield Mark(record.source, (), digest)
        for source in {record.source for record in going}:
            yield from (Mark(source, (), digest, "values") for digest in self._fingerprints.digests)
        for stored in self._distinct_loads():
            self._engine.read("stored", stored.load.table("rows"))
            # A row with nothing but a key and a delete flag is the same in any source.
            filled = f"coalesce({', '.join(stored.fields.values())}) is not null" if stored.fields else "true"
            found = self._engine.rows(f"""
                select {erasures.digest_of_row()} as digest from (
                    select _digest from stored where {stored.erased_rows(scope)} and {filled}
                    except select _digest from stored where not {stored.erased_rows(scope)}
                )
            """)
            yield from (Mark(stored.load.name, (), row["digest"], "row") for row in found)
