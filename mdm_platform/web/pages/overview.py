"""The pages about the project as a whole: its overview, its runs and its API."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from mdm_platform.quality.checks import CheckResult
from mdm_platform.realtime.lookups import Row
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store.loads import Load
from mdm_platform.web.captions import Caption, captions
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.rendering import render
from mdm_platform.web.view import View

router = APIRouter()

_EVENTS_SHOWN = 5
_SNAPSHOTS_SHOWN = 20


@dataclass(frozen=True)
class TypeOverview:
    name: str
    stages: dict[str, Any]
    checks: list[CheckResult]
    events: list[Row]
    captions: dict[str, Caption]
    changes: dict[str, int]
    """Counted from the tables, since a type that was not run again keeps an earlier run's summaries."""


@router.get("/")
def overview(request: Request, view: TheView, master: TheMaster) -> Response:
    manifest = view.snapshot.manifest
    pinned = set(manifest.pins.loads)
    last_loads: dict[str, Load] = {load.name: load for load in master.store.loads.all() if load.id in pinned}
    types = master.remember("overview", view.version, lambda: [_summarize(view, name) for name in view.indexes])
    return render(request, "overview.html", manifest=manifest, types=types, last_loads=last_loads)


@router.get("/runs")
def runs(request: Request, master: TheMaster) -> Response:
    held = master.store.held.get()
    plan = Plan.model_validate(held.report) if held else None
    snapshots = [snapshot.manifest for snapshot in master.store.snapshots.all()[: -_SNAPSHOTS_SHOWN - 1 : -1]]
    return render(request, "runs.html", held=held, plan=plan, snapshots=snapshots)


@router.get("/activity")
def activity_bar(request: Request) -> Response:
    return render(request, "activity.html")


@router.get("/docs")
def api_reference(request: Request) -> Response:
    return render(request, "api.html", api=request.app.openapi())


def _summarize(view: View, name: str) -> TypeOverview:
    manifest, background = view.snapshot.manifest, view.background[name]
    events = background.latest_events(_EVENTS_SHOWN)
    named = [entity_id for event in events for entity_id in (event["entity_id"], event["other_entity_id"]) if entity_id]
    return TypeOverview(
        name=name,
        stages=manifest.summaries[name],
        checks=[CheckResult.model_validate(check) for check in manifest.checks if check["entity"] == name],
        events=events,
        captions=captions(view.indexes[name], named),
        changes=background.change_counts() | background.event_counts(),
    )
