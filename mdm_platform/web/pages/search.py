"""Search results, as a page and as the choices that Merge, Move and Assign offer."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import captions
from mdm_platform.web.needs import TheView
from mdm_platform.web.pages.rendering import TypeName, render, render_part
from mdm_platform.web.search import search

router = APIRouter()

Typed = Annotated[Text, Query(max_length=500)]

_RESULTS = 30
_CHOICES = 8


@router.get("/search")
def results(request: Request, view: TheView, q: Typed = "") -> Response:
    found = {name: list(captions(view.indexes[name], ids).values()) for name, ids in search(view, q, _RESULTS).items()}
    return render(request, "search.html", query=q.strip(), found=found, most=_RESULTS)


@router.get("/matches")
def choices(
    request: Request,
    view: TheView,
    entity_name: TypeName,
    name: Literal["right", "to", "parent"],
    q: Typed = "",
    without: Text = "",
) -> Response:
    """`name` is the form's field that takes the chosen entity's ID."""
    index = view.indexes[view.types(entity_name)[0]]
    others = [entity_id for entity_id in index.search(q, _CHOICES + 1) if entity_id != without][:_CHOICES]
    return render_part(request, "matches.html", entities=captions(index, others).values(), name=name, query=q.strip())
