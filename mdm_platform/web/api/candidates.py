"""Answers reconciliation queries from the live index."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from mdm_platform.config.base import listed, not_one_of
from mdm_platform.config.entities import EntityType
from mdm_platform.errors import InputError
from mdm_platform.realtime import Index
from mdm_platform.realtime.arrivals import LONGEST_VALUE
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import captions, naming_fields
from mdm_platform.web.view import View

Json = dict[str, Any]

_MOST_CANDIDATES = 50

#: No name is longer. More of a cell is not read, and no candidate for it is called a match.
_LONGEST_NAME = 500

#: A spreadsheet's cell may hold anything, and one that cannot be used must not fail the others in its batch.
Cell = Annotated[str, AfterValidator(lambda text: text.replace("\0", "")[:LONGEST_VALUE])]


class Reconciled(BaseModel):
    id: Cell
    name: Cell | None = None


class Property(BaseModel):
    pid: Text
    v: Annotated[list[Cell | bool | int | float | Reconciled | None], BeforeValidator(listed)] = []

    @property
    def text(self) -> str | None:
        """A field holds one value, so the first counts."""
        given = (value for value in self.v if value is not None)
        return next((value.name or value.id if isinstance(value, Reconciled) else str(value) for value in given), None)


class Query(BaseModel):
    query: Cell | None = None
    type: Annotated[list[Text], BeforeValidator(listed)] = []
    limit: Annotated[int, Field(ge=1)] = 5
    properties: list[Property] = []
    type_strict: Literal["should", "all", "any"] | None = None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if "query" not in self.model_fields_set and not self.properties:
            raise ValueError("give a query, properties, or both")
        return self


def reconcile(view: View, query: Query) -> list[Json]:
    names = [name for asked in dict.fromkeys(query.type) for name in view.types(asked)] or view.types(None)
    fields = {field for index in view.indexes.values() for field in index.entity.fields}
    for given in query.properties:
        if given.pid not in fields:
            raise InputError(not_one_of(given.pid, sorted(fields), "a property"))
    limit = min(query.limit, _MOST_CANDIDATES)
    found = [candidate for name in names for candidate in _candidates(view.indexes[name], name, query, limit + 1)]
    # A client links a match without asking, so two that are both good enough make none.
    if sum(candidate["match"] for candidate in found) > 1 or len(query.query or "") > _LONGEST_NAME:
        found = [candidate | {"match": False} for candidate in found]
    return sorted(found, key=lambda candidate: -candidate["score"])[:limit]


def _candidates(index: Index, entity_name: str, query: Query, limit: int) -> list[Json]:
    """Entities that the model scores, then those that a search finds. Another type's properties are left out."""
    text = (query.query or "")[:_LONGEST_NAME].strip()
    scores: dict[str, Json] = {}
    if successors := index.successors(text):
        scores[successors[0]] = {"score": 100, "match": True}
    else:
        values = _name_values(index.entity, text)
        values |= {given.pid: given.text for given in query.properties if given.pid in index.entity.fields}
        for match in index.match_fields(values, limit) if any(values.values()) else ():
            if match.entity_id:
                features = [{"id": piece.name, "value": piece.weight} for piece in match.evidence]
                score = round(100 * match.probability, 3)
                scores[match.entity_id] = {"score": score, "match": match.is_match, "features": features}
        for entity_id in index.search(text, limit):
            scores.setdefault(entity_id, {"score": 0, "match": False})
    kind = [{"id": entity_name, "name": entity_name}]
    return [
        {"id": found.id, "name": found.name, "description": found.description, "type": kind, **scores[found.id]}
        for found in captions(index, list(scores)).values()
    ]


def _name_values(entity: EntityType, name: str) -> dict[str, str | None]:
    given, family = entity.fields_of("given_name"), entity.fields_of("family_name")
    if given and family and entity.kind == "person" and not entity.fields_of("person_name"):
        last, comma, first = name.partition(",")
        first, _, last = (first, "", last) if comma else name.rpartition(" ")
        return {given[0]: first or None, family[0]: last or None}
    return dict.fromkeys((naming_fields(entity) or list(entity.fields))[:1], name or None)
