"""Exchanges a token for a session cookie, since a browser cannot send the token with each page."""

import re
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from mdm_platform.web.access import SESSION_SECONDS
from mdm_platform.web.needs import SESSION_COOKIE, TheAccess
from mdm_platform.web.pages.rendering import templates

router = APIRouter()


@router.get("/sign-in")
async def ask(request: Request, access: TheAccess, then: str = "/") -> Response:
    if access.local:
        return RedirectResponse("/", HTTPStatus.SEE_OTHER)
    return templates.TemplateResponse(request, "sign_in.html", {"then": then, "refused": False})


@router.post("/sign-in")
async def sign_in(
    request: Request, access: TheAccess, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    caller = access.holder_of(token.strip())
    if caller is None:
        context = {"then": then, "refused": True}
        return templates.TemplateResponse(request, "sign_in.html", context, HTTPStatus.UNAUTHORIZED)
    is_ours = re.fullmatch(r"/(\w[!-~]*)?", then)
    response = RedirectResponse(then if is_ours else "/", HTTPStatus.SEE_OTHER)
    # Behind a proxy that ends TLS, only the browser's Origin shows that the page came over HTTPS.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(SESSION_COOKIE, access.sign_in(caller), SESSION_SECONDS, httponly=True, secure=secure)
    return response


@router.post("/sign-out")
async def sign_out(request: Request, access: TheAccess) -> Response:
    access.sign_out(request.cookies.get(SESSION_COOKIE, ""))
    response = RedirectResponse("/sign-in", HTTPStatus.SEE_OTHER)
    response.delete_cookie(SESSION_COOKIE)
    return response
