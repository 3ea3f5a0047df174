"""What routes ask for: the project, the open snapshot, and a caller with the right role."""

from base64 import b64decode
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPBearer

from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.web.access import Access, Caller
from mdm_platform.web.master import Master
from mdm_platform.web.view import View

SESSION_COOKIE = "mdm_session"


class NothingPublished(HTTPException):
    def __init__(self) -> None:
        super().__init__(503, "Nothing has been published yet. Run `mdm run` first.")


async def _master(request: Request) -> Master:
    master: Master = request.app.state.master
    return master


async def _access(request: Request) -> Access:
    access: Access = request.app.state.access
    return access


TheMaster = Annotated[Master, Depends(_master)]
TheAccess = Annotated[Access, Depends(_access)]


async def require_reader(
    request: Request, access: TheAccess, _documented: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    if header := request.headers.get("authorization"):
        caller = access.local or access.holder_of(_token_in(header))
    else:
        caller = access.local or access.signed_in(request.cookies.get(SESSION_COOKIE, ""))
    if caller is None:
        raise HTTPException(401, "Send a token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
    request.state.caller = caller
    return caller


def _token_in(header: str) -> str:
    """OpenRefine sends HTTP Basic credentials, whose password is then the token."""
    scheme, _, credentials = header.partition(" ")
    if scheme.lower() != "basic":
        return credentials.strip() if scheme.lower() == "bearer" else ""
    try:
        return b64decode(credentials).decode().partition(":")[2]
    except ValueError:
        return ""


async def require_steward(caller: Annotated[Caller, Depends(require_reader)]) -> Caller:
    if caller.role != "steward":
        raise HTTPException(403, "This needs a token with the steward role.")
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
