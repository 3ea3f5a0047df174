"""The Reconciliation Service API, version 0.2, as OpenRefine uses it. Types are entity types, properties fields.

https://www.w3.org/community/reports/reconciliation/CG-FINAL-specs-0.2-20230410/
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Form, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, TypeAdapter, ValidationError

from mdm_platform.config.base import not_one_of
from mdm_platform.errors import InputError
from mdm_platform.web.api import candidates
from mdm_platform.web.api.candidates import Json
from mdm_platform.web.api.problems import Text, explain_invalid
from mdm_platform.web.captions import as_text, caption, captions
from mdm_platform.web.guard import RECONCILIATION
from mdm_platform.web.needs import Reader, TheAccess, TheMaster, TheSessions, TheView, open_view, require_reader
from mdm_platform.web.pages.rendering import templates
from mdm_platform.web.search import search
from mdm_platform.web.view import View

T = TypeVar("T")

router = APIRouter(tags=["Reconciliation"])
keys_router = APIRouter(tags=["Reconciliation"])

#: Follows the service's path where that holds a key.
KEYED = "/key/{key}"
BATCH_SIZE = 50
_MOST_EXTENDED = 1000
_SUGGESTIONS = 10

Cursor = Annotated[int, Query(ge=0, le=1000)]


async def _reader_or_key(request: Request, sessions: TheSessions) -> None:
    if "key" not in request.path_params:
        await require_reader(request)
    elif not await run_in_threadpool(sessions.is_key, request.path_params["key"]):
        raise HTTPException(401, "This address has expired or was withdrawn. Make another at /openrefine.")


_guarded = APIRouter(dependencies=[Depends(_reader_or_key)])


class Named(BaseModel):
    id: Text


class Extension(BaseModel):
    ids: list[Text]
    properties: list[Named]


_QUERIES, _EXTENSION = TypeAdapter(dict[str, candidates.Query]), TypeAdapter(Extension)


class Address(BaseModel):
    url: str
    expires_at: datetime | None


@keys_router.post("/openrefine-keys", status_code=201, summary="Get an address for OpenRefine")
def new_address(request: Request, caller: Reader, access: TheAccess, sessions: TheSessions) -> Address:
    """OpenRefine sends no credentials, so the address holds a key, which is good for reconciling and nothing else."""
    service = str(request.base_url).rstrip("/") + RECONCILIATION
    if access.local:
        return Address(url=service, expires_at=None)
    key = sessions.issue_key(caller)
    return Address(url=service + KEYED.format(key=key.secret), expires_at=key.expires_at)


@keys_router.delete("/openrefine-keys", status_code=204, summary="Withdraw your addresses for OpenRefine")
def withdraw_addresses(caller: Reader, sessions: TheSessions) -> None:
    sessions.withdraw_keys(caller)


async def _reader_unless_manifest(request: Request, sessions: TheSessions) -> None:
    asks_more = request.query_params.keys() & {"queries", "extend"}
    if asks_more or "authorization" in request.headers or "key" in request.path_params:
        await _reader_or_key(request, sessions)


@router.get("", dependencies=[Depends(_reader_unless_manifest)], summary="Get the service manifest, or send a query")
def get_service(
    request: Request, master: TheMaster, access: TheAccess, queries: str | None = None, extend: str | None = None
) -> Json:
    """Give this address to OpenRefine as a standard service. The manifest needs no token."""
    if queries is not None or extend is not None:
        return post_service(open_view(request, master), queries, extend)
    site, key = str(request.base_url).rstrip("/"), request.path_params.get("key")
    service = site + RECONCILIATION + (KEYED.format(key=key) if key else "")
    manifest = {
        "versions": ["0.2"],
        "name": f"{master.project.root.name} (mdm-platform)",
        "identifierSpace": f"{site}/entities/",
        "schemaSpace": "https://schema.org/Thing",
        "defaultTypes": _named(master.project.local.settings.entities),
        "batchSize": BATCH_SIZE,
        "view": {"url": site + "/entities/{{id}}"},
        "preview": {"url": service + "/preview/{{id}}", "width": 420, "height": 260},
        "suggest": {
            kind: {"service_url": service, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type", "property")
        },
        "extend": {"propose_properties": {"service_url": service, "service_path": "/properties"}},
    }
    return manifest if access.local or key else manifest | {"authentication": {"type": "http", "scheme": "basic"}}


@router.post("", dependencies=[Depends(_reader_or_key)], summary="Reconcile a batch, or fetch golden values")
def post_service(
    view: TheView, queries: Annotated[str | None, Form()] = None, extend: Annotated[str | None, Form()] = None
) -> Json:
    if extend is not None:
        return _extend(view, _parse(_EXTENSION, extend))
    if queries is None:
        raise InputError("Send a form with `queries` or `extend`.")
    batch = _parse(_QUERIES, queries)
    if len(batch) > BATCH_SIZE:
        raise HTTPException(413, f"A batch may hold at most {BATCH_SIZE} queries.")
    return {key: {"result": candidates.reconcile(view, query)} for key, query in batch.items()}


@_guarded.get("/suggest/entity", summary="Complete an entity's name")
def suggest_entity(view: TheView, prefix: candidates.Cell = "", cursor: Cursor = 0) -> Json:
    found = [
        {"id": hit.id, "name": hit.name, "description": hit.description, "notable": _named([name])}
        for name, ids in search(view, prefix, cursor + _SUGGESTIONS).items()
        for hit in captions(view.indexes[name], ids).values()
    ]
    return {"result": found[cursor : cursor + _SUGGESTIONS]}


@_guarded.get("/suggest/type", summary="Complete an entity type's name")
def suggest_type(view: TheView, prefix: str = "", cursor: Cursor = 0) -> Json:
    return {"result": _named(name for name in view.indexes if prefix.lower() in name)[cursor:]}


@_guarded.get("/suggest/property", summary="Complete a field's name")
def suggest_property(view: TheView, prefix: str = "", cursor: Cursor = 0) -> Json:
    return {"result": _named(field for field in _fields(view, None) if prefix.lower() in field.lower())[cursor:]}


@_guarded.get("/properties", summary="List the fields that can be fetched")
def propose_properties(
    view: TheView,
    entity_type: Annotated[str, Query(alias="type")] = "",
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> Json:
    proposal = {"type": entity_type, "properties": _named(_fields(view, entity_type or None))[:limit]}
    return proposal | {"limit": limit} if limit else proposal


@_guarded.get("/preview/{entity_id:path}", summary="Show a golden record in a frame")
def preview(request: Request, entity_id: Text, view: TheView) -> Response:
    name, entity_id = view.follow(entity_id)
    entity, golden = view.settings.entities[name], view.indexes[name].golden([entity_id])[0]
    values = {field: golden[field] for field in entity.fields if golden[field]}
    return templates.TemplateResponse(request, "preview.html", {"caption": caption(entity, golden), "cells": values})


router.include_router(_guarded)


def _extend(view: View, extension: Extension) -> Json:
    fields = list(dict.fromkeys(asked.id for asked in extension.properties))
    for field in fields:
        if field not in (known := _fields(view, None)):
            raise InputError(not_one_of(field, known, "a property"))
    if len(extension.ids) > _MOST_EXTENDED:
        raise HTTPException(413, f"Ask for at most {_MOST_EXTENDED} entities at once.")
    rows = {}
    for entity_id in extension.ids:
        found = (row for index in view.indexes.values() for row in index.golden(index.successors(entity_id) or []))
        golden = next(found, {})
        rows[entity_id] = {field: _cells(golden.get(field)) for field in fields}
    return {"meta": _named(fields), "rows": rows}


def _cells(value: object) -> list[Json]:
    return [{"str": as_text(item)} for item in (value if isinstance(value, list) else [value]) if item]


def _fields(view: View, entity_name: str | None) -> list[str]:
    return list(dict.fromkeys(field for name in view.types(entity_name) for field in view.indexes[name].entity.fields))


def _named(names: Iterable[str]) -> list[Json]:
    return [{"id": name, "name": name} for name in names]


def _parse(adapter: TypeAdapter[T], text: str) -> T:
    try:
        return adapter.validate_json(text)
    except ValidationError as error:
        raise InputError(explain_invalid(error.errors())) from None
