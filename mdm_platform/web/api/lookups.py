"""Routes that read the master, match against it, and submit to it."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from mdm_platform.realtime import Duplicate, Match, Receipt
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.captions import captions
from mdm_platform.web.needs import Steward, TheMaster, TheView
from mdm_platform.web.search import search
from mdm_platform.web.view import View

router = APIRouter(tags=["Entities and records"])

_LIMIT = 10
_MOST_RECORDS = 1000

Cells = dict[Text, Text | int | float | bool | None]


class Incoming(Body):
    source: Text
    record: Cells
    """By the source's column names. Any column may be left out."""
    limit: Annotated[int, Field(ge=1, le=100)] = _LIMIT


class Matches(BaseModel):
    snapshot: int
    matches: list[Match]


class IncomingBatch(Body):
    source: Text
    records: Annotated[list[Cells], Field(max_length=_MOST_RECORDS)]
    limit: Annotated[int, Field(ge=1, le=100)] = _LIMIT
    """For each record."""


class Result(BaseModel):
    matches: list[Match]


class Results(BaseModel):
    snapshot: int
    results: list[Result]


class SourceRecord(Body):
    source: str
    source_id: str
    values: dict[str, str | None]
    """By field name, as the source spelt them."""


class Origin(BaseModel):
    field: str
    source: str | None
    source_id: str | None
    rule: str


class Entity(Body):
    entity_id: str
    """The survivor's ID, if the one asked for was merged away."""
    entity_type: str
    snapshot: int
    golden: dict[str, Any]
    golden_clean: dict[str, Any] | None
    """The same values, typed and each in one format. Null until a run of this release has published."""
    records: list[SourceRecord]
    lineage: list[Origin]


class RecordAnswer(SourceRecord):
    entity_id: str | None
    """Null for a pending record, and for a submitted one until it is published."""
    entity: Entity | None
    duplicates: list[Duplicate]
    """Other entities that it may belong to, best first, except those that a steward has ruled out."""


class Hit(BaseModel):
    entity_id: str
    entity_type: str
    name: str
    description: str


class Hits(BaseModel):
    results: list[Hit]


@router.post("/match", summary="Find the entities that a record may belong to")
def match(incoming: Incoming, view: TheView) -> Matches:
    """Best first, with the evidence for each. Nothing is stored."""
    index = view.indexes[view.type_of(incoming.source)]
    return Matches(
        snapshot=view.version.snapshot, matches=index.match(incoming.source, incoming.record, incoming.limit)
    )


@router.post("/match/batch", summary="Match many records at once")
def match_batch(incoming: IncomingBatch, view: TheView) -> Results:
    """The same answers as single calls, in the order of the records."""
    found = view.indexes[view.type_of(incoming.source)].match_many(incoming.source, incoming.records, incoming.limit)
    return Results(snapshot=view.version.snapshot, results=[Result(matches=matches) for matches in found])


@router.post("/records", status_code=201, summary="Submit a record")
def submit(incoming: Incoming, steward: Steward, view: TheView) -> Receipt:
    """Stores it and answers with its likely duplicates. The next match finds it, and the next run takes it in."""
    index = view.indexes[view.type_of(incoming.source)]
    return index.submit(incoming.source, incoming.record, steward.name, incoming.limit)


@router.get("/entities/{entity_id:path}", summary="Get a golden record and its records")
def get_entity(entity_id: Text, view: TheView) -> Entity:
    """A merged ID leads to its survivor. A retired one gives 410."""
    return _entity(view, *view.follow(entity_id))


@router.get("/records/{source}/{source_id:path}", summary="Get a record's entity and its possible duplicates")
def get_record(source: Text, source_id: Text, view: TheView, master: TheMaster) -> RecordAnswer:
    """A key that its source merged away leads to the record that won, whose key is then `source_id`."""
    record, row = _record_meant(view, Record(source, source_id))
    entity_name = view.type_of(source)
    index, rulings = view.indexes[entity_name], master.rulings(entity_name)
    values = _values(view, entity_name, row)
    if entity_id := row["entity_id"]:
        found = index.duplicates(entity_id, _LIMIT, record)
    else:
        found = [
            Duplicate(other.entity_id, other.source, other.source_id, other.probability, *record)
            for other in index.match_fields(values, _LIMIT, source)
            if other.entity_id
        ]
    others = captions(index, [duplicate.entity_id for duplicate in found])
    return RecordAnswer(
        source=source,
        source_id=record.id,
        values=values,
        entity_id=entity_id,
        entity=_entity(view, entity_name, entity_id) if entity_id else None,
        duplicates=[
            duplicate
            for duplicate in found
            if not rulings.keeping_apart([record], map(Record.parse, others[duplicate.entity_id].records))
        ],
    )


@router.get("/search", summary="Search entities", name="search")
def search_entities(
    view: TheView,
    q: Annotated[Text, Query(max_length=500, description="A name, any other value, an ID, or a record's key.")],
    entity_type: Annotated[Text | None, Query(alias="type")] = None,
    limit: Annotated[int, Query(ge=1, le=100, description="For each entity type.")] = 20,
    without: Annotated[Text | None, Query(description="The ID of an entity to leave out.")] = None,
) -> Hits:
    """Best first. Words may be in any order, cut short or misspelt."""
    return Hits(
        results=[
            Hit(entity_id=found.id, entity_type=name, name=found.name, description=found.description)
            for name, ids in search(view, q, limit + 1, view.types(entity_type)).items()
            for found in captions(view.indexes[name], [one for one in ids if one != without][:limit]).values()
        ]
    )


def _record_meant(view: View, record: Record) -> tuple[Record, Row]:
    try:
        return record, view.record(record)
    except HTTPException:
        for index in view.indexes.values():
            if other := index.leads_to(record):
                return other, view.record(other)
        raise


def _entity(view: View, entity_name: str, entity_id: str) -> Entity:
    index = view.indexes[entity_name]
    return Entity(
        entity_id=entity_id,
        entity_type=entity_name,
        snapshot=view.version.snapshot,
        golden=index.golden([entity_id])[0],
        golden_clean=index.golden_clean(entity_id),
        records=[
            SourceRecord(source=row["source"], source_id=row["source_id"], values=_values(view, entity_name, row))
            for row in index.records(entity_id)
        ],
        lineage=[Origin.model_validate(row) for row in index.lineage(entity_id)],
    )


def _values(view: View, entity_name: str, row: Row) -> dict[str, str | None]:
    return {field: row[field] for field in view.settings.entities[entity_name].fields}
