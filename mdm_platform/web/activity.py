"""What is waiting or under way."""

from dataclasses import dataclass

from mdm_platform.web.master import CANNOT_OPEN, Master
from mdm_platform.web.view import View


@dataclass(frozen=True)
class Activity:
    snapshot: int | None
    """The one that answers requests."""
    opening: bool
    """A newer snapshot is being indexed."""
    running: bool
    held: bool
    plan: str | None
    """Names the held run's plan, for accepting or discarding it."""
    failure: str | None
    """The latest failure that no run has got past, whoever started it, or that the snapshot could not be opened."""
    pending_decisions: int
    pending_records: int
    """Those that still wait for a steward."""
    submissions: int
    """Submitted records that no run has taken in."""


def activity(master: Master) -> Activity:
    running = master.runs.running or master.run_log.running()
    view, current, held = master.view(block=False), master.store.snapshots.current(), master.store.held.get()
    is_behind = current is not None and (view is None or view.version.snapshot < current.number)
    failure = next((problem.message for problem in master.run_log.problems()), None)
    applied = view.snapshot.manifest.pins.last_decision if view else 0
    return Activity(
        snapshot=view.version.snapshot if view else None,
        opening=is_behind and not master.cannot_open,
        running=running,
        held=held is not None,
        plan=held.plan_id if held else None,
        failure=CANNOT_OPEN if master.cannot_open else failure,
        pending_decisions=master.store.decisions.last_id() - applied,
        pending_records=sum(waiting_records(master, view, name) for name in view.indexes) if view else 0,
        submissions=len(master.store.submissions.waiting()),
    )


def waiting_records(master: Master, view: View, name: str) -> int:
    """Without those that a steward has assigned since the snapshot."""
    if not view.snapshot.manifest.summaries[name]["staging"]["pending"]:
        return 0
    rulings = master.rulings(name)

    def count() -> int:
        rows = view.background[name].pending(besides=rulings.admitted, offset=0, limit=1)
        return rows[0]["_total"] if rows else 0

    return master.remember(("waiting records", name), (view.version, rulings), count)
