"""Routes for health, status and runs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field

from mdm_platform.stewardship.gate import at_fault
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store.loads import Load
from mdm_platform.web.access import Caller
from mdm_platform.web.activity import Activity, activity
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.master import Master
from mdm_platform.web.needs import Steward, TheMaster, require_reader
from mdm_platform.web.runs import Action

router = APIRouter(tags=["Operations"])
open_router = APIRouter(tags=["Operations"])

Reader = Annotated[Caller, Depends(require_reader)]


class RunRequest(Body):
    action: Action = "run"
    """`accept` publishes a held result, and `discard` withdraws the loads at fault."""
    plan: Annotated[Text, Field(max_length=100)] | None = None
    """The held plan to accept or discard. By default, the one that you were last shown."""


@dataclass(frozen=True)
class HeldLoad:
    source: str
    files: str
    rows: int

    @classmethod
    def of(cls, load: Load) -> "HeldLoad":
        return cls(load.name, load.details.origin, load.row_count)


@dataclass(frozen=True)
class Hold:
    plan: str
    held_at: datetime
    changes: Plan
    discards: list[HeldLoad]
    """The loads that `discard` would withdraw."""
    keeps: list[HeldLoad]
    """The run's other loads, which the next run would then publish."""


def show_hold(master: Master, caller: Caller) -> Hold | None:
    held = master.store.held.get()
    if held is None:
        return None
    master.runs.plans_shown[caller.name] = held.plan_id
    faulty = at_fault(master.store, held)
    others = [load for load in master.store.loads.all() if load.id in held.loads and load not in faulty]
    discards, keeps = ([HeldLoad.of(load) for load in loads if not load.withdrawn] for loads in (faulty, others))
    return Hold(held.plan_id, held.held_at, Plan.model_validate(held.report), discards, keeps)


@open_router.get("/health", summary="Say whether the server can answer")
def health(master: TheMaster) -> dict[str, str]:
    """503 while the first snapshot is being indexed. It needs no token."""
    if master.view(block=False) is None and master.store.snapshots.current():
        raise HTTPException(503, "The snapshot is not open yet.")
    return {"status": "ok"}


@router.get("/status", summary="Get the current snapshot, and what is waiting")
def status(master: TheMaster, caller: Reader) -> Activity:
    now = activity(master)
    if now.plan:
        master.runs.plans_shown[caller.name] = now.plan
    return now


@router.get("/held", summary="Get the held run: what it would change, and what discarding it would take")
def held_run(master: TheMaster, caller: Reader) -> Hold:
    if hold := show_hold(master, caller):
        return hold
    raise HTTPException(404, "No run is held.")


@router.post("/runs", status_code=202, summary="Start a run")
def start_run(master: TheMaster, steward: Steward, request: RunRequest | None = None) -> Activity:
    """Applies pending decisions, and takes in submitted records and new files. Follow it at /api/v1/status.

    An acceptance publishes only the plan that it names. If more has arrived since, the run is held again.
    """
    request = request or RunRequest()
    plan = None if request.action == "run" else _held_plan(master, steward, request.plan)
    if not master.runs.start(request.action, steward.name, plan):
        raise HTTPException(409, "A run is already under way. Start another when it has ended.")
    return activity(master)


def _held_plan(master: Master, steward: Caller, named: str | None) -> str:
    held = master.store.held.get()
    if held is None:
        raise HTTPException(409, "No run is held.")
    if (named or master.runs.plans_shown.get(steward.name, held.plan_id)) != held.plan_id:
        raise HTTPException(409, "Another plan is held now than the one that you saw. Look at it first.")
    return held.plan_id
