"""Loads the feeds that are not local files, whatever their kind."""

from collections.abc import Collection
from datetime import date

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.sources import Delivery, Files, History, Reader, reader_of
from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError
from mdm_platform.stages.staging import load_batches, load_files, reading_of
from mdm_platform.store import Store
from mdm_platform.store.loads import Load


def readers(project: Project) -> dict[str, Reader]:
    return {name: reader for name, feed in project.settings.feeds.items() if (reader := reader_of(project, feed))}


def remote_feeds(project: Project) -> dict[str, Feed]:
    return {name: project.settings.feeds[name] for name in readers(project)}


def first_days(project: Project) -> set[date]:
    return {reader.since for reader in readers(project).values() if reader.since}


def pull(
    project: Project, store: Store, name: str, *, days: Collection[date] | None = None, settled_only: bool = False
) -> list[Load]:
    """Load what is new, or only what is of some days. A local feed gives nothing."""
    if (reader := readers(project).get(name)) is None:
        return []
    with (
        store.writer_lock(),
        reader.deliveries(_history(project, store, name), days, settled_only=settled_only) as deliveries,
    ):
        return [_load(project, store, name, delivery) for delivery in deliveries]


def waiting(project: Project, store: Store, name: str) -> list[str]:
    """A fingerprint of each thing that may be new."""
    return [digest_of([name, found], 24) for found in readers(project)[name].waiting(_history(project, store, name))]


def _load(project: Project, store: Store, name: str, delivery: Delivery) -> Load:
    settings, feed = project.settings, project.settings.feeds[name]
    if isinstance(delivery, Files):
        with store.scratch() as scratch:
            files = delivery.download(scratch)
            try:
                return load_files(store, name, feed, files, delivery.as_of, stamps=delivery.stamps, settings=settings)
            except InputError as error:
                raise InputError(error.message.replace(f"{scratch}/", delivery.scheme), keys=error.keys) from None
    return load_batches(
        store,
        name,
        feed,
        delivery.batches,
        delivery.as_of,
        origin=delivery.origin,
        # A table that is read whole is a full extract, unless `mode` says otherwise.
        complete=(delivery.is_whole and "mode" not in feed.model_fields_set) or None,
        stamps=delivery.stamps,
        settings=settings,
    )


def _history(project: Project, store: Store, name: str) -> History:
    """Withdrawn loads count, or the next run would undo a rollback. Loads made under other settings do not."""
    reading = reading_of(project.settings.feeds[name])
    loads = sorted(store.loads.all(name), key=lambda load: load.id)
    return [load.details.stamps for load in loads if load.details.settings == reading]
