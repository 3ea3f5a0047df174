"""What is waiting or under way."""

from dataclasses import dataclass

from mdm_platform.web.master import CANNOT_OPEN, Master


@dataclass(frozen=True)
class Activity:
    snapshot: int | None
    """The one that answers requests."""
    opening: bool
    """A newer snapshot is being indexed."""
    running: bool
    held: bool
    failure: str | None
    """Why the last run that this server started failed, or that its snapshot could not be opened."""
    pending_decisions: int
    pending_records: int
    submissions: int
    """Submitted records that no run has taken in."""


def activity(master: Master) -> Activity:
    running = master.runs.running
    view, current = master.view(block=False), master.store.snapshots.current()
    manifest = view.snapshot.manifest if view else None
    summaries = manifest.summaries.values() if manifest else ()
    is_behind = current is not None and (view is None or view.version.snapshot < current.number)
    return Activity(
        snapshot=view.version.snapshot if view else None,
        opening=is_behind and not master.cannot_open,
        running=running,
        held=master.store.held.get() is not None,
        failure=CANNOT_OPEN if master.cannot_open else master.runs.failure,
        pending_decisions=master.store.decisions.last_id() - (manifest.pins.last_decision if manifest else 0),
        pending_records=sum(stages.get("staging", {}).get("pending", 0) for stages in summaries),
        submissions=len(master.store.submissions.waiting()),
    )
