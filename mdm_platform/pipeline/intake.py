"""Makes loads of whatever has arrived."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from pathlib import Path
from time import sleep

from mdm_platform.config.project import Project
from mdm_platform.connectors.files import feed_name
from mdm_platform.pipeline import remote
from mdm_platform.realtime.submissions import load_submissions
from mdm_platform.stages.staging import discover, load_files, load_landed, unloaded
from mdm_platform.stages.staging.landing import QUIET_SECONDS, feed_of
from mdm_platform.store import Store
from mdm_platform.store.loads import Load
from mdm_platform.times import now


def feed_names(project: Project) -> list[str]:
    """The sources and fact tables that are loaded, which leaves out those that stay in the warehouse."""
    return list(project.local.settings.feeds)


def load_new(project: Project, store: Store, *, unattended: bool = False) -> list[Load]:
    """An unattended run leaves a file that is still being written to a later run."""
    if unattended:
        _let_settle(project, store, feed_names(project))
    loads = [
        load
        for name in feed_names(project)
        for fetch in (load_landed, remote.pull)
        for load in fetch(project, store, name, settled_only=unattended)
    ]
    return loads + load_submissions(project, store)


def load_days(project: Project, store: Store, name: str, days: Collection[date]) -> list[Load]:
    """Load one feed's partitions, unattended."""
    _let_settle(project, store, [name])
    landed = sorted({landing.as_of.date() for landing in unloaded(project, store, name)}.intersection(days))
    loads = [load for day in landed for load in load_landed(project, store, name, day=day, settled_only=True)]
    return loads + remote.pull(project, store, name, days=days, settled_only=True)


def load_extracts(project: Project, store: Store, files: Sequence[Path], as_of: datetime) -> list[Load]:
    """Load each file as the full extract of the feed that it is named after."""
    named = {feed_name(file, project.settings): file for file in files}
    loads = [
        load_files(store, name, feed_of(project, name), [file], as_of, complete=True, settings=project.settings)
        for name, file in named.items()
    ]
    return loads + load_submissions(project, store)


def days_with_data(project: Project, store: Store) -> set[date]:
    landed = [landing for name in feed_names(project) for landing in discover(project, name)]
    times = [landing.as_of for landing in landed] + [load.as_of for load in store.loads.all()]
    # Nothing remote is listed here, so it may have data up to this day.
    times += [now()] if remote.remote_feeds(project) else []
    return {time.date() for time in times} | remote.first_days(project)


def _let_settle(project: Project, store: Store, names: Sequence[str]) -> None:
    """A finished file that landed just before the run began should still be in it."""
    if not all(landing.settled for name in names for landing in unloaded(project, store, name)):
        sleep(QUIET_SECONDS)
