"""Routes for health, status and runs."""

from fastapi import APIRouter, HTTPException

from mdm_platform.web.activity import Activity, activity
from mdm_platform.web.api.problems import Body
from mdm_platform.web.needs import Steward, TheMaster
from mdm_platform.web.runs import Action

router = APIRouter(tags=["Operations"])
open_router = APIRouter(tags=["Operations"])


class RunRequest(Body):
    action: Action = "run"
    """`accept` publishes a held result, and `discard` withdraws its loads."""


@open_router.get("/health", summary="Say whether the server can answer")
def health(master: TheMaster) -> dict[str, str]:
    """503 while the first snapshot is being indexed. It needs no token."""
    if master.view(block=False) is None and master.store.snapshots.current():
        raise HTTPException(503, "The snapshot is not open yet.")
    return {"status": "ok"}


@router.get("/status", summary="Get the current snapshot, and what is waiting")
def status(master: TheMaster) -> Activity:
    return activity(master)


@router.post("/runs", status_code=202, summary="Start a run")
def start_run(master: TheMaster, _steward: Steward, request: RunRequest | None = None) -> Activity:
    """Applies pending decisions, and takes in submitted records and new files. Follow it at /api/v1/status."""
    action = request.action if request else "run"
    if action != "run" and master.store.held.get() is None:
        raise HTTPException(409, "No run is held.")
    if not master.runs.start(action):
        raise HTTPException(409, "A run is already under way. Start another when it has ended.")
    return activity(master)
