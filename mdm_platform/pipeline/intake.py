"""Makes loads of whatever has arrived."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from pathlib import Path
from time import sleep

from mdm_platform.config.project import Project
from mdm_platform.connectors.files import feed_name
from mdm_platform.errors import MdmError
from mdm_platform.pipeline import remote
from mdm_platform.realtime.submissions import load_submissions
from mdm_platform.stages.staging import load_files, load_landed, unloaded
from mdm_platform.stages.staging.landing import QUIET_SECONDS, OnFailure, feed_of, gathering_failures
from mdm_platform.store import Store
from mdm_platform.store.loads import Load


def feed_names(project: Project) -> list[str]:
    """The sources and fact tables that are loaded, which leaves out those that stay in the warehouse."""
    return list(project.local.settings.feeds)


def load_new(
    project: Project, store: Store, *, unattended: bool = False, on_failure: OnFailure | None = None
) -> list[Load]:
    """An unattended run leaves a file that is still being written to a later run.

    One file or source that fails keeps no other from being loaded. The failures are passed to `on_failure`, or else
    raised together at the end.
    """
    if unattended:
        _let_settle(project, store, feed_names(project))
    loads = []
    with gathering_failures(on_failure) as fail:
        for name in feed_names(project):
            loads += load_landed(project, store, name, settled_only=unattended, on_failure=fail)
            loads += _pull(project, store, name, None, unattended, fail)
        return loads + load_submissions(project, store)


def load_days(
    project: Project, store: Store, name: str, days: Collection[date], *, on_failure: OnFailure | None = None
) -> list[Load]:
    """Load one feed's partitions, unattended."""
    _let_settle(project, store, [name])
    loads = []
    with gathering_failures(on_failure) as fail:
        for day in sorted({landing.as_of.date() for landing in unloaded(project, store, name)}.intersection(days)):
            loads += load_landed(project, store, name, day=day, settled_only=True, on_failure=fail)
        return loads + _pull(project, store, name, days, True, fail)


def waiting_files(project: Project, store: Store) -> list[tuple[str, str, str | None]]:
    """The local files that no run has loaded: each one's feed, its path, and what is plainly wrong with it."""
    return [
        (name, file.place, landing.problem or (None if file.status.st_size else "The file is empty."))
        for name in feed_names(project)
        for landing in unloaded(project, store, name)
        for file in landing.members
    ]


def load_extracts(project: Project, store: Store, files: Sequence[Path], as_of: datetime) -> list[Load]:
    """Load each file as the full extract of the feed that it is named after."""
    named = {feed_name(file, project.settings): file for file in files}
    loads = [
        load_files(
            store,
            name,
            feed_of(project, name),
            [file],
            as_of,
            complete=True,
            settings=project.settings,
            root=project.root,
        )
        for name, file in named.items()
    ]
    return loads + load_submissions(project, store)


def _pull(
    project: Project, store: Store, name: str, days: Collection[date] | None, settled_only: bool, fail: OnFailure
) -> list[Load]:
    try:
        return remote.pull(project, store, name, days=days, settled_only=settled_only, on_failure=fail)
    except MdmError as error:
        error.source = error.source or name
        fail(error)
        return []


def _let_settle(project: Project, store: Store, names: Sequence[str]) -> None:
    """A finished file that landed just before the run began should still be in it."""
    if not all(landing.settled for name in names for landing in unloaded(project, store, name)):
        sleep(QUIET_SECONDS)
