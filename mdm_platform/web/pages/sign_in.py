"""Gives a browser a session, for a token or on a provider's word, and gives OpenRefine an address with a key."""

import re
import secrets
from http import HTTPStatus
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from mdm_platform.web.access import Access, Caller
from mdm_platform.web.api.reconciliation import new_address
from mdm_platform.web.needs import SESSION_COOKIE, Reader, TheAccess, TheSessions
from mdm_platform.web.oidc import Provider, SignInError
from mdm_platform.web.pages.rendering import render, templates
from mdm_platform.web.sessions import SESSION_LASTS, Sessions

router = APIRouter()

#: Holds an attempt's secret, and the page to return to, while the browser is at the provider.
_ATTEMPT_COOKIE = "mdm_sign_in"
_ATTEMPT_SECONDS = 900
_CALLBACK = "/sign-in/callback"


@router.get("/sign-in")
def ask(request: Request, access: TheAccess, then: str = "/") -> Response:
    if access.local:
        return RedirectResponse("/", HTTPStatus.SEE_OTHER)
    return _form(request, access, then)


@router.post("/sign-in")
def sign_in(
    request: Request,
    access: TheAccess,
    sessions: TheSessions,
    token: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "/",
) -> Response:
    caller = access.holder_of(token.strip())
    if caller is None:
        return _form(request, access, then, "That token is not known. Ask whoever runs this server for yours.")
    return _admit(request, sessions, caller, then)


@router.get("/sign-in/provider")
async def go_to_provider(request: Request, access: TheAccess, then: str = "/") -> Response:
    attempt = secrets.token_urlsafe(32)
    try:
        address = await _provider(access).address(attempt, _callback(request))
    except SignInError as error:
        return _form(request, access, then, str(error))
    response = RedirectResponse(address, HTTPStatus.SEE_OTHER)
    value = f"{attempt}.{quote(_ours(then), safe='')}"
    response.set_cookie(_ATTEMPT_COOKIE, value, _ATTEMPT_SECONDS, httponly=True, secure=_is_secure(request))
    return response


@router.get(_CALLBACK)
async def return_from_provider(request: Request, access: TheAccess, sessions: TheSessions) -> Response:
    provider = _provider(access)
    attempt, _, then = request.cookies.get(_ATTEMPT_COOKIE, "").partition(".")
    try:
        name, role = await provider.identify(attempt, _callback(request), request.query_params)
    except SignInError as error:
        return _form(request, access, unquote(then), str(error))
    response = await run_in_threadpool(_admit, request, sessions, Caller(name, role, provider.voucher), unquote(then))
    response.delete_cookie(_ATTEMPT_COOKIE)
    return response


@router.post("/sign-out")
def sign_out(request: Request, sessions: TheSessions) -> Response:
    sessions.end(request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse("/sign-in", HTTPStatus.SEE_OTHER)
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/openrefine")
def openrefine(request: Request, caller: Reader, access: TheAccess, sessions: TheSessions) -> Response:
    address = new_address(request, caller, access, sessions) if access.local else None
    return render(request, "openrefine.html", address=address, withdrawn=False)


@router.post("/openrefine")
def change_keys(
    request: Request,
    caller: Reader,
    access: TheAccess,
    sessions: TheSessions,
    withdraw: Annotated[bool, Form()] = False,
) -> Response:
    if withdraw:
        sessions.withdraw_keys(caller)
    address = None if withdraw else new_address(request, caller, access, sessions)
    return render(request, "openrefine.html", address=address, withdrawn=withdraw)


def _form(request: Request, access: Access, then: str, refusal: str | None = None) -> Response:
    context = {"then": _ours(then), "refusal": refusal, "has_tokens": access.holders, "has_provider": access.provider}
    status = HTTPStatus.UNAUTHORIZED if refusal else HTTPStatus.OK
    return templates.TemplateResponse(request, "sign_in.html", context, status)


def _admit(request: Request, sessions: Sessions, caller: Caller, then: str) -> Response:
    sessions.end(request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse(_ours(then), HTTPStatus.SEE_OTHER)
    seconds = int(SESSION_LASTS.total_seconds())
    response.set_cookie(SESSION_COOKIE, sessions.begin(caller), seconds, httponly=True, secure=_is_secure(request))
    return response


def _ours(path: str) -> str:
    """A link to the sign-in page must not lead on to another site."""
    return path if re.fullmatch(r"/(\w[!-~]{0,1000})?", path) else "/"


def _is_secure(request: Request) -> bool:
    """Behind a proxy that ends TLS and does not say so, a form's Origin still shows that it came over HTTPS."""
    return request.headers.get("origin", str(request.url)).startswith("https:")


def _callback(request: Request) -> str:
    return str(request.base_url).rstrip("/") + _CALLBACK


def _provider(access: Access) -> Provider:
    if access.provider is None:
        raise HTTPException(404, "This server has no OpenID Connect provider.")
    return access.provider
