"""The pages about the project as a whole: its overview, its runs and its API."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from mdm_platform.quality.checks import CheckResult
from mdm_platform.realtime.lookups import Row
from mdm_platform.store.loads import Load
from mdm_platform.tables import FACTS
from mdm_platform.web.api.operations import Reader, show_hold
from mdm_platform.web.captions import Caption, captions
from mdm_platform.web.health import HELD, concerns
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.rendering import render
from mdm_platform.web.view import View

router = APIRouter()

_EVENTS_SHOWN = 5
_RUNS_SHOWN = 20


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
    return render(
        request,
        "overview.html",
        manifest=manifest,
        concerns=concerns(master, view),
        types=types,
        facts=manifest.summaries.get(FACTS, {}),
        last_loads=last_loads,
    )


@router.get("/runs")
def runs(request: Request, master: TheMaster, caller: Reader) -> Response:
    snapshots = [snapshot.manifest for snapshot in master.store.snapshots.all()[: -_RUNS_SHOWN - 1 : -1]]
    return render(
        request,
        "runs.html",
        concerns=[
            one for one in concerns(master, master.view(block=False)) if one.level != "warning" and one.link != HELD
        ],
        hold=show_hold(master, caller),
        runs=master.run_log.recent(_RUNS_SHOWN),
        snapshots=snapshots,
    )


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
