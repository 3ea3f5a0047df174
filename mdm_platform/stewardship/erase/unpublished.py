"""Finds the entity among the rows that no run has placed yet: new files, submissions and records awaiting admission."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.errors import MdmError
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.index import Index
from mdm_platform.realtime.submissions import load_submissions
from mdm_platform.records import Record
from mdm_platform.stages.staging import load_landed
from mdm_platform.stages.staging.erased import DETAIL_TYPES, NAME_TYPES, any_of, is_listed
from mdm_platform.stewardship.erase.loads import StoredLoad, version_of
from mdm_platform.stewardship.erase.mentions import words
from mdm_platform.store import Snapshot, Store
from mdm_platform.store.erasures import comparable
from mdm_platform.store.labels import fields_of

#: A phone is known by its last digits, however its country and area are written.
_PHONE_DIGITS = 7


class Arrival(NamedTuple):
    record: Record
    version: str
    values: dict[str, str | None]
    """By today's names of the fields."""


def load_waiting(project: Project, store: Store) -> list[str]:
    """Load the files and submissions that are waiting, so that an erasure reaches them. Returns what failed."""
    failures = []
    with store.writer_lock():
        for feed in project.local.settings.feeds:
            try:
                load_landed(project, store, feed)
            except MdmError as error:
                failures.append(error.message)
        try:
            load_submissions(project, store)
        except MdmError as error:
            failures.append(error.message)
    return failures


def matching_arrivals(
    engine: Engine,
    store: Store,
    snapshot: Snapshot,
    entity: str,
    loads: Collection[StoredLoad],
    records: Collection[Record],
    values: Collection[str],
) -> list[Arrival]:
    """The rows that a run would join to these records, among those that share one of their `values`."""
    if entity not in snapshot.manifest.pins.models or entity not in snapshot.manifest.pins.settings["entities"]:
        return []
    basis = Basis.of(store, snapshot, entity)
    sharing = _sharing(engine, snapshot, entity, loads, values)
    arrivals = [arrival for arrival in sharing if arrival.record not in records]
    if not arrivals or not basis.can_match:
        # Without the model, two values in common are taken for a match.
        squeezed = {"".join(words(value)) for value in values}
        return [each for each in arrivals if sum("".join(words(v)) in squeezed for v in _telling(basis, each)) > 1]
    index = Index.open(store, snapshot, entity)
    own_ids = {found.get("entity_id") for record in records if (found := index.record(*record))} - {None}
    matches = {}
    for number, (record, _, fields) in enumerate(arrivals):
        known = {field: value for field, value in fields.items() if field in basis.entity.fields}
        source = record.source if record.source in basis.entity.sources else None
        found_now = index.match_fields(known, source=source) if known else []
        matches[number] = [m for m in found_now if m.is_match and Record(m.source, m.source_id) != record]
    joined = set()
    for number, found_then in matches.items():
        if next((match.entity_id for match in found_then if match.entity_id), None) in own_ids:
            joined.add(number)
    while more := {
        number
        for number, found_then in matches.items()
        if number not in joined
        and found_then
        and Record(found_then[0].source, found_then[0].source_id) in {*records, *(arrivals[n].record for n in joined)}
    }:
        joined |= more
    return [arrivals[number] for number in sorted(joined)]


def _telling(basis: Basis, arrival: Arrival) -> list[str]:
    fields = basis.entity.fields_of("person_name", "family_name", "organization_name", "email", "phone", "identifier")
    return [value for field in fields if (value := arrival.values.get(field))]


def _sharing(
    engine: Engine, snapshot: Snapshot, entity: str, loads: Collection[StoredLoad], values: Collection[str]
) -> Iterator[Arrival]:
    published, seen = set(snapshot.manifest.pins.loads), set()
    for stored in (stored for stored in loads if stored.entity == entity):
        load, types = stored.load, stored.layout.types
        labels = {field: stored.labels.name(fields_of(stored.layout.entity or ""), field) for field in types}
        if load.id not in published and not load.withdrawn:
            engine.read("stored", stored.load.table("news" if load.details.news_since else "rows"))
            yield from _rows(engine, "stored", load.name, "_key", stored.fields, types, labels, values)
        if load.name not in seen and (pending := snapshot.find(entity, "pending")):
            seen.add(load.name)
            engine.read("stored", pending)
            cells = {field: name(label) for field, label in labels.items() if label in engine.schema("stored").names}
            rows = f"(from stored where source = {text(load.name)})"
            yield from _rows(engine, rows, load.name, "source_id", cells, types, labels, values)


def _rows(
    engine: Engine,
    rows: str,
    source: str,
    key: str,
    cells: Mapping[str, str],
    types: Mapping[str, str],
    labels: Mapping[str, str],
    values: Collection[str],
) -> Iterator[Arrival]:
    squeezed = {"".join(words(value)) for value in values}
    endings = {value[-_PHONE_DIGITS:] for value in squeezed if value.isdecimal()}
    shares = any_of(
        is_listed(f"right({comparable(cell)}, {_PHONE_DIGITS})", endings)
        if types[field] == "phone"
        else is_listed(comparable(cell), squeezed)
        for field, cell in cells.items()
        if types[field] in (*NAME_TYPES, *DETAIL_TYPES) and types[field] != "given_name"
    )
    selected = f"{key} as key, {version_of(cells)} as version, [{', '.join(cells.values())}] as cells"
    for row in engine.rows(f"select {selected} from {rows} where {shares} order by key"):
        named = dict(zip(map(labels.__getitem__, cells), row["cells"], strict=True))
        yield Arrival(Record(source, row["key"]), row["version"], named)
