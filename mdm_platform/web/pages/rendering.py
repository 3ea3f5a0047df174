"""Renders templates inside the frame that every page shares."""

import re
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.templating import Jinja2Templates
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mdm_platform.web.activity import activity
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import as_text
from mdm_platform.web.master import Master

Offset = Annotated[int, Query(ge=0, le=10**9)]
TypeName = Annotated[Text | None, Query(alias="type")]

_HUES = 8


def offsets_in(request: Request) -> dict[str, int]:
    """For a page with several lists, each of which is paged by a parameter of its own."""
    return {key: int(value) for key, value in request.query_params.items() if re.fullmatch(r"[0-9]{1,9}", value)}


def percent(probability: float) -> str:
    """Never rounds to a certainty."""
    if 0.99 < probability < 1:
        return f"{min(probability, 0.999):.1%}"
    return "<1%" if 0 < probability < 0.01 else f"{probability:.0%}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def link(path: str, /, **parameters: object) -> str:
    query = urlencode({key: value for key, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def words(name: str) -> str:
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def with_code(message: str) -> Markup:
    """Shows the commands that a message quotes between backticks as code."""
    pieces = enumerate(re.split(r"`([^`]+)`", message))
    return Markup().join(Markup("<code>{}</code>").format(piece) if place % 2 else piece for place, piece in pieces)


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1] / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {"percent": percent, "counted": counted, "words": words, "text": as_text, "n": "{:,}".format}
_environment.filters["with_code"] = with_code
_environment.globals["link"] = link
templates = Jinja2Templates(env=_environment)


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> Response:
    master: Master = request.app.state.master
    project, caller = master.project, request.state.caller
    now = activity(master)
    # A newer snapshot may have opened since the page's own was read, and the page must then be found stale.
    view = getattr(request.state, "view", None)
    shown = view.version.snapshot if view else now.snapshot
    entities = project.settings.entities.values()
    frame = {
        "project": project,
        "caller_name": caller.name,
        "may_decide": caller.role == "steward",
        "signed_in": request.app.state.access.local is None,
        "activity": now,
        "version": f"{shown}/{now.plan}/{_last_ended(master)}/{master.store.erasures.last_finished()}",
        "last_decision": master.store.decisions.last_id(),
        "has_hierarchy": any(source.parent for entity in entities for source in entity.sources.values()),
        "hues": _hues(master),
    }
    return templates.TemplateResponse(request, template, frame | context, status)


def render_part(request: Request, template: str, /, **context: Any) -> Response:
    """A piece of a page, for a script to put in its place."""
    return templates.TemplateResponse(request, template, {"hues": _hues(request.app.state.master)} | context)


def _hues(master: Master) -> dict[str, str]:
    return {source: f"hue-{place % _HUES}" for place, source in enumerate(master.project.settings.owners)}


def _last_ended(master: Master) -> str:
    """Changes when a run ends, and when a source fails or recovers. A run that merely starts changes no page."""
    ended = next((run.id for run in master.run_log.recent(5) if run.ended_at), 0)
    return f"{ended}.{len(master.run_log.problems())}"


def render_problem(request: Request, status: int, detail: str) -> Response:
    if request.headers.get("content-type") == "application/json":
        return JSONResponse({"detail": detail}, status)
    if status == HTTPStatus.UNAUTHORIZED:
        here = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(link("/sign-in", then=here), HTTPStatus.SEE_OTHER)
    context = {"title": HTTPStatus(status).phrase.capitalize(), "detail": detail}
    if not hasattr(request.state, "caller"):
        return templates.TemplateResponse(request, "lost.html", context, status)
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return render(request, "unpublished.html")
    return render(request, "problem.html", status, **context)
