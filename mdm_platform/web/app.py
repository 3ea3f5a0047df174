"""Assembles the server, and decides how failures are answered."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from threading import Event, Thread

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from mdm_platform.config.project import Project
from mdm_platform.errors import InputError, MdmError
from mdm_platform.stewardship.decisions.conflicts import ConflictError
from mdm_platform.stewardship.decisions.contradictions import ContradictionError
from mdm_platform.web.access import Access
from mdm_platform.web.api import audit, changes, decisions, lookups, metrics, operations, reconciliation, review
from mdm_platform.web.api.problems import PROBLEMS, explain_invalid
from mdm_platform.web.guard import API, RECONCILIATION, Guard
from mdm_platform.web.latencies import Latencies
from mdm_platform.web.master import Master
from mdm_platform.web.needs import require_reader
from mdm_platform.web.pages import routes, sign_in
from mdm_platform.web.pages.rendering import render_problem
from mdm_platform.web.sessions import Sessions


def create_app(
    project: Project, access: Access, *, first_type: str | None = None, shared_folder: Path | None = None
) -> FastAPI:
    """The workers of one server are given one `shared_folder`, in which they add up their latencies."""
    app = FastAPI(
        title="mdm-platform",
        summary="Look up entities, match records before creating duplicates, and record stewards' decisions.",
        version=version("mdm-platform"),
        lifespan=_following,
        # FastAPI's own documentation pages load scripts from a CDN, and its traces would hold searched names.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    master = app.state.master = Master(project, first_type)
    app.state.access, app.state.sessions = access, Sessions(access, master.store.database)
    app.state.latencies = Latencies(shared_folder)
    guarded = [Depends(require_reader)]
    for api in (lookups, changes, decisions, review, audit, operations):
        app.include_router(api.router, prefix=API, dependencies=guarded, responses=PROBLEMS)
    app.include_router(routes.router, dependencies=guarded, include_in_schema=False)
    app.include_router(reconciliation.router, prefix=RECONCILIATION, responses=PROBLEMS)
    app.include_router(reconciliation.router, prefix=RECONCILIATION + reconciliation.KEYED, include_in_schema=False)
    app.include_router(reconciliation.keys_router, prefix=API, responses=PROBLEMS)
    app.include_router(metrics.router, dependencies=guarded, responses=PROBLEMS)
    app.include_router(operations.open_router)
    app.include_router(sign_in.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    for kind in (HTTPException, MdmError, RequestValidationError):
        app.add_exception_handler(kind, _answer_failure)
    app.add_middleware(Guard, access, app.state.latencies)
    return app


@asynccontextmanager
async def _following(app: FastAPI) -> AsyncIterator[None]:
    """Open each new snapshot without waiting for a request."""
    stop = Event()

    def follow() -> None:
        while not stop.is_set():
            app.state.master.look()
            with suppress(OSError):
                app.state.latencies.save()
            stop.wait(1)

    follower = Thread(target=follow, daemon=True)
    follower.start()
    yield
    stop.set()
    follower.join()
    app.state.master.store.database.dispose()


def _answer_failure(request: Request, error: Exception) -> Response:
    body: dict[str, object] = {"detail": str(error)}
    status, headers = 400 if isinstance(error, InputError) else 500, None
    if isinstance(error, HTTPException):
        status, headers, body["detail"] = error.status_code, error.headers, error.detail
    elif isinstance(error, ContradictionError):
        status, body["decisions"] = 409, error.decisions
    elif isinstance(error, ConflictError):
        status, body["decisions"], body["conflict"] = 409, error.decisions, True
    elif isinstance(error, RequestValidationError):
        status, body["detail"] = 422, explain_invalid(error.errors())
    body["detail"] = str(body["detail"]).encode(errors="replace").decode()
    if request.url.path.startswith((API, RECONCILIATION, "/health", metrics.METRICS)):
        return JSONResponse(body, status, headers)
    return render_problem(request, status, str(body["detail"]))
