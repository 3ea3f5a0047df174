"""What every request passes before it reaches a route, and the headers that every answer carries."""

import logging
import re
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mdm_platform.web.access import Access
from mdm_platform.web.latencies import Latencies

MAX_BODY_BYTES = 1_000_000
API = "/api/v1"
RECONCILIATION = "/reconcile"

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors "
)
_log = logging.getLogger("uvicorn.mdm")


class Guard:
    def __init__(self, app: ASGIApp, access: Access, latencies: Latencies) -> None:
        self._access, self._latencies = access, latencies
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)
        self._shared_app = CORSMiddleware(
            self._app, allow_origins=access.origins, allow_methods=["GET", "POST"], allow_headers=["Authorization"]
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        shared = scope["path"].startswith(RECONCILIATION)
        friends = self._access.origins if shared else []
        headers = Headers(scope=scope)
        # Links to this server, such as the one that a provider sends people back by, must keep a proxy's HTTPS.
        if headers.get("x-forwarded-proto", "").startswith("https"):
            scope["scheme"] = "https"
        answer: ASGIApp = self._shared_app if shared else self._app
        if not self._is_for_us(headers):
            answer = JSONResponse({"detail": "Unknown host name. Name it with mdm serve --allow-host."}, 400)
        elif headers.get("origin") not in friends and _is_cross_site(scope["method"], headers):
            answer = JSONResponse({"detail": "Requests from other sites' pages are refused."}, 403)
        await answer(scope, receive, _with_headers(self._observed(scope, send), scope, friends))

    def _observed(self, scope: Scope, send: Send) -> Send:
        """Paths and query strings hold keys and names, so the log and the metrics have only the route's pattern."""
        started = time.perf_counter()

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                status, route = message["status"], _pattern(scope)
                method = scope["method"] if scope["method"] in ("GET", "HEAD", "POST", "DELETE") else "OTHER"
                self._latencies.observe(method, route, status, time.perf_counter() - started)
                if method != "GET" or 400 <= status != 503:
                    _log.info("%s %s %d", method, route, status)
            await send(message)

        return sending

    def _is_for_us(self, headers: Headers) -> bool:
        host = _HOST.fullmatch(headers.get("host", "").lower())
        return host is not None and self._access.serves(host[1] or host[2])


def _is_cross_site(method: str, headers: Headers) -> bool:
    """Browsers say which site a request comes from, and a page cannot forge that. Other clients say nothing.

    Following a link to us is harmless, since no GET changes anything.
    """
    if "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]:
        return True
    return method not in ("GET", "HEAD") and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")


def _with_headers(send: Send, scope: Scope, friends: list[str]) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers["Content-Security-Policy"] = _POLICY + (" ".join(friends) or "'none'")
            headers["X-Content-Type-Options"] = "nosniff"
            headers["Referrer-Policy"] = "same-origin"
            headers["Cache-Control"] = "no-cache" if scope["path"].startswith("/static/") else "no-store"
        await send(message)

    return sending


def _pattern(scope: Scope) -> str:
    """A route does not know the prefix under which it was included."""
    if "route" not in scope:
        return "-"
    prefix = next((prefix for prefix in (API, RECONCILIATION) if scope["path"].startswith(prefix)), "")
    return prefix + str(scope["route"].path).removeprefix(prefix)
