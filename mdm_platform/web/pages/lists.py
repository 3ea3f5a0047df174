"""The pages that list things: search results, pending records and the decision log."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from mdm_platform.realtime import Index, Match
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.published import LOOKALIKE_PROBABILITY
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import Caption, caption, captions
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.rendering import render

router = APIRouter()

Offset = Annotated[int, Query(ge=0, le=10**9)]
TypeName = Annotated[Text | None, Query(alias="type")]

_RESULTS = 30
_PENDING_A_PAGE = 10
_DECISIONS_A_PAGE = 50
_SUGGESTIONS = 3


@dataclass(frozen=True)
class Waiting:
    record: Record
    caption: Caption
    values: dict[str, str]
    suggestions: list[tuple[Match, Caption]]


@router.get("/search")
def search(request: Request, view: TheView, q: Annotated[Text, Query(max_length=500)] = "") -> Response:
    found = {name: list(captions(index, index.search(q, _RESULTS)).values()) for name, index in view.indexes.items()}
    return render(request, "search.html", query=q.strip(), found=found, most=_RESULTS)


@router.get("/pending")
def pending(request: Request, view: TheView, master: TheMaster, name: TypeName = None, offset: Offset = 0) -> Response:
    summaries = view.snapshot.manifest.summaries
    types = [name for name in view.indexes if summaries[name]["staging"]["pending"]]
    name = view.types(name or next(iter(types), None))[0]
    assigned = master.rulings(name).admitted
    rows = view.background[name].pending(besides=assigned, offset=offset, limit=_PENDING_A_PAGE)
    return render(
        request,
        "pending.html",
        types=types,
        type=name,
        waiting=[_waiting(view.indexes[name], row) for row in rows],
        total=rows[0]["_total"] if rows else 0,
        offset=offset,
        size=_PENDING_A_PAGE,
    )


@router.get("/decisions")
def decisions(request: Request, master: TheMaster, offset: Offset = 0) -> Response:
    journal = master.journal()
    shown = journal[offset : offset + _DECISIONS_A_PAGE]
    return render(request, "decisions.html", shown=shown, total=len(journal), offset=offset, size=_DECISIONS_A_PAGE)


def _waiting(index: Index, row: Row) -> Waiting:
    values = {field: row[field] for field in index.entity.fields if row[field]}
    matches = [
        match
        for match in index.match_fields(values, _SUGGESTIONS, row["source"])
        if match.is_match or match.probability >= LOOKALIKE_PROBABILITY
    ]
    named = captions(index, [match.entity_id for match in matches if match.entity_id])
    suggestions = [(match, named[match.entity_id]) for match in matches if match.entity_id]
    return Waiting(Record.of(row), caption(index.entity, row), values, suggestions)
