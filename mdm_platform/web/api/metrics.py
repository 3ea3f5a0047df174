"""Freshness, runs, backlogs and latencies, in Prometheus's text format. Labels hold names from mdm.yaml only."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import accumulate
from typing import get_args

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from mdm_platform.store.runs import Outcome
from mdm_platform.web.activity import activity
from mdm_platform.web.latencies import BUCKETS, Histograms
from mdm_platform.web.master import Master
from mdm_platform.web.needs import TheMaster
from mdm_platform.web.view import View

router = APIRouter(tags=["Operations"])

METRICS = "/metrics"


@router.get(METRICS, response_class=PlainTextResponse, summary="Get metrics for Prometheus")
def metrics(request: Request, master: TheMaster) -> PlainTextResponse:
    view = master.view()
    lines = [*(_of_snapshot(master, view) if view else ()), *_of_runs(master)]
    lines += _of_requests(request.app.state.latencies.totals())
    return PlainTextResponse("\n".join(lines) + "\n", media_type="text/plain; version=0.0.4")


def _of_snapshot(master: Master, view: View) -> Iterator[str]:
    yield from _gauge("snapshot", "The snapshot that answers requests.", view.version.snapshot)
    yield from _gauge("snapshot_timestamp_seconds", "When it was made.", _seconds(view.snapshot.created_at))
    pinned, newest = set(view.snapshot.manifest.pins.loads), dict[str, float]()
    for load in master.store.loads.all():
        if load.id in pinned:
            newest[load.name] = max(newest.get(load.name, 0), _seconds(load.as_of))
    yield from _gauges("source_timestamp_seconds", "The date of a source's newest published load.", "source", newest)
    sizes = {name: index.sizes for name, index in view.indexes.items()}
    yield from _gauges("records", "Published records.", "type", {name: size[0] for name, size in sizes.items()})
    yield from _gauges("entities", "Published entities.", "type", {name: size[1] for name, size in sizes.items()})
    backlog = {name: master.queue(view, name).left(master.rulings(name)) for name in view.indexes}
    yield from _gauges("review_backlog", "Doubtful pairs that nobody has decided.", "type", backlog)


def _of_runs(master: Master) -> Iterator[str]:
    now, ended = activity(master), master.run_log.latest_by_outcome()
    counts = {name: ended[name][0] if name in ended else 0 for name in get_args(Outcome) if name != "running"}
    yield from _gauges("runs", "Runs by how they ended, of the last 10,000.", "outcome", counts)
    times = {str(name): _seconds(last) for name, (_, last) in ended.items()}
    yield from _gauges("last_run_timestamp_seconds", "When a run last ended in this way.", "outcome", times)
    yield from _gauge("run_in_progress", "1 while a run is under way.", int(now.running))
    yield from _gauge("run_held", "1 while the gate holds a run.", int(now.held))
    yield from _gauge("problems", "Failures that no later run has got past.", len(master.run_log.problems()))
    yield from _gauge("pending_decisions", "Decisions that no run has applied.", now.pending_decisions)
    yield from _gauge("pending_records", "Records that wait for a steward.", now.pending_records)
    yield from _gauge("pending_submissions", "Submitted records that no run has taken in.", now.submissions)


def _of_requests(histograms: Histograms) -> Iterator[str]:
    name = "mdm_request_duration_seconds"
    yield from (f"# HELP {name} Time to the start of the answer.", f"# TYPE {name} histogram")
    for series, (*counts, seconds) in sorted(histograms.items()):
        labels = ",".join(map(_label, ("method", "route", "status"), series.split(" ")))
        for end, count in zip((*BUCKETS, "+Inf"), accumulate(counts), strict=True):
            yield f'{name}_bucket{{{labels},le="{end}"}} {count}'
        yield from (f"{name}_sum{{{labels}}} {seconds}", f"{name}_count{{{labels}}} {sum(counts)}")


def _gauge(name: str, meaning: str, value: float) -> Iterator[str]:
    yield from (f"# HELP mdm_{name} {meaning}", f"# TYPE mdm_{name} gauge", f"mdm_{name} {value}")


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Iterator[str]:
    yield from (f"# HELP mdm_{name} {meaning}", f"# TYPE mdm_{name} gauge")
    yield from (f"mdm_{name}{{{_label(label, key)}}} {value}" for key, value in values.items())


def _label(name: str, value: str) -> str:
    escaped = value.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
    return f'{name}="{escaped}"'


def _seconds(time: datetime) -> float:
    return time.replace(tzinfo=UTC).timestamp()
