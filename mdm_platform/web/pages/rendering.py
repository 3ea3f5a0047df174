"""Renders templates inside the frame that every page shares."""

from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mdm_platform.web.activity import activity
from mdm_platform.web.captions import as_text
from mdm_platform.web.master import Master

_HUES = 8


def percent(probability: float) -> str:
    """Never rounds to a certainty."""
    if 0.99 < probability < 1:
        return f"{min(probability, 0.999):.1%}"
    return "<1%" if 0 < probability < 0.01 else f"{probability:.0%}"


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def link(path: str, **parameters: object) -> str:
    query = urlencode({key: value for key, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def words(name: str) -> str:
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1] / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {"percent": percent, "counted": counted, "words": words, "text": as_text, "n": "{:,}".format}
_environment.globals["link"] = link
templates = Jinja2Templates(env=_environment)


def render(request: Request, template: str, status: int = 200, /, **context: Any) -> Response:
    master: Master = request.app.state.master
    project, caller = master.project, request.state.caller
    now = activity(master)
    # A newer snapshot may have opened since the page's own was read, and the page must then be found stale.
    view = getattr(request.state, "view", None)
    shown = view.version.snapshot if view else now.snapshot
    frame = {
        "project": project,
        "caller_name": caller.name,
        "may_decide": caller.role == "steward",
        "signed_in": request.app.state.access.local is None,
        "activity": now,
        "version": f"{shown}/{master.runs.finished}/{master.store.erasures.last_finished()}",
        "hues": {source: f"hue-{place % _HUES}" for place, source in enumerate(project.settings.owners)},
    }
    return templates.TemplateResponse(request, template, frame | context, status)


def render_problem(request: Request, status: int, detail: str) -> Response:
    if status == HTTPStatus.UNAUTHORIZED:
        here = f"{request.url.path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(link("/sign-in", then=here), HTTPStatus.SEE_OTHER)
    context = {"title": HTTPStatus(status).phrase.capitalize(), "detail": detail}
    if not hasattr(request.state, "caller"):
        return templates.TemplateResponse(request, "lost.html", context, status)
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return render(request, "unpublished.html")
    return render(request, "problem.html", status, **context)
