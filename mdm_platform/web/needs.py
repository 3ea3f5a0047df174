"""What routes ask for: the project, the open snapshot, and a caller with the right role."""

from base64 import b64decode
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPBearer

from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.web.access import Access, Caller
from mdm_platform.web.master import Master
from mdm_platform.web.sessions import Sessions
from mdm_platform.web.view import View

SESSION_COOKIE = "mdm_session"
_SESSION_ENDED = "Your session has ended. Sign in again."
_NO_TOKEN = "Send a token as `Authorization: Bearer TOKEN`."


class NothingPublished(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "Nothing has been published yet. Run `mdm run` first.")


async def _master(request: Request) -> Master:
    master: Master = request.app.state.master
    return master


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


async def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


TheMaster = Annotated[Master, Depends(_master)]
TheAccess = Annotated[Access, Depends(_access)]
TheSessions = Annotated[Sessions, Depends(_sessions)]


async def require_reader(
    request: Request, _documented: Annotated[object, Depends(HTTPBearer(auto_error=False))] = None
) -> Caller:
    access, sessions = await _access(request), await _sessions(request)
    if access.local:
        caller: Caller | None = access.local
    elif header := request.headers.get("authorization"):
        caller = access.holder_of(_token_in(header))
    elif cookie := request.cookies.get(SESSION_COOKIE):
        caller = await run_in_threadpool(sessions.caller, cookie)
    else:
        caller = None
    if caller is None:
        # A browser drops the cookie when it expires, but always says where a request comes from.
        from_page = SESSION_COOKIE in request.cookies or request.headers.get("sec-fetch-site") == "same-origin"
        raise HTTPException(401, _SESSION_ENDED if from_page else _NO_TOKEN, {"WWW-Authenticate": "Bearer"})
    request.state.caller = caller
    return caller


def _token_in(header: str) -> str:
    """In HTTP Basic credentials, the token is the password."""
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() != "basic":
        return credentials.strip() if scheme.lower() == "bearer" else ""
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""


Reader = Annotated[Caller, Depends(require_reader)]


async def require_steward(caller: Reader) -> Caller:
    if caller.role != "steward":
        raise HTTPException(403, "This needs the steward role.")
    return caller


Steward = Annotated[Caller, Depends(require_steward)]


def open_view(request: Request, master: TheMaster) -> View:
    view = request.state.view = master.view()
    if view is None:
        raise NothingPublished
    return view


def _desk(master: TheMaster, steward: Steward) -> Desk:
    return Desk(master.project, master.store, steward.name)


TheView = Annotated[View, Depends(open_view)]
TheDesk = Annotated[Desk, Depends(_desk)]
