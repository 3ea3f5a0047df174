"""What is waiting or under way."""

from dataclasses import dataclass

from mdm_platform.web.master import Master


@dataclass(frozen=True)
class Activity:
    snapshot: int | None
    """The one that answers requests."""
    opening: bool
    """A newer snapshot is being indexed."""
    running: bool
    held: bool
    failure: str | None
    """Why the last run that this server started failed."""
    pending_decisions: int
    pending_records: int
    submissions: int
    """Submitted records that no run has taken in."""


def activity(master: Master) -> Activity:
    running = master.runs.running
    view, current = master.view(block=False), master.store.snapshots.current()
    manifest = view.snapshot.manifest if view else None
    summaries = manifest.summaries.values() if manifest else ()
    held = master.store.held.get() is not None
    return Activity(
        snapshot=view.version.snapshot if view else None,
        opening=current is not None and (view is None or view.version.snapshot < current.number),
        running=running,
        held=held,
        failure=master.runs.failure,
        pending_decisions=master.store.decisions.last_id() - (manifest.pins.last_decision if manifest else 0),
        pending_records=sum(stages.get("staging", {}).get("pending", 0) for stages in summaries),
        submissions=len(master.store.submissions.waiting()),
    )
