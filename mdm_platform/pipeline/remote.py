"""Loads the feeds that are not local files, whatever their kind."""

from collections.abc import Collection
from contextlib import ExitStack, closing
from datetime import date

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.sources import Delivery, Files, History, Reader, reader_of
from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError
from mdm_platform.stages.staging import load_batches, load_files, reading_of
from mdm_platform.stages.staging.landing import OnFailure, gathering_failures
from mdm_platform.stages.staging.loading import naming_origin
from mdm_platform.store import Store
from mdm_platform.store.loads import Load


def readers(project: Project) -> dict[str, Reader]:
    return {name: reader for name, feed in project.settings.feeds.items() if (reader := reader_of(project, feed))}


def remote_feeds(project: Project) -> dict[str, Feed]:
    return {name: project.settings.feeds[name] for name in readers(project)}


def first_days(project: Project) -> set[date]:
    return {reader.since for reader in readers(project).values() if reader.since}


def pull(
    project: Project,
    store: Store,
    name: str,
    *,
    days: Collection[date] | None = None,
    settled_only: bool = False,
    on_failure: OnFailure | None = None,
) -> list[Load]:
    """Load what is new, or only what is of some days. A local feed gives nothing.

    A delivery that cannot be loaded holds up no other. It is passed to `on_failure`, or else raised at the end.
    """
    if (reader := readers(project).get(name)) is None:
        return []
    loads = []
    with (
        store.writer_lock(),
        gathering_failures(on_failure) as fail,
        ExitStack() as connection,
    ):
        with naming_origin(name, project.settings.feeds[name], None):
            history = _history(project, store, name)
            deliveries = connection.enter_context(reader.deliveries(history, days, settled_only=settled_only))
        for delivery in deliveries:
            try:
                loads.append(_load(project, store, name, delivery))
            except InputError as error:
                fail(error)
    return loads


def waiting(project: Project, store: Store, name: str) -> list[str]:
    """A fingerprint of each thing that may be new."""
    return [digest_of([name, found], 24) for found in readers(project)[name].waiting(_history(project, store, name))]


def _load(project: Project, store: Store, name: str, delivery: Delivery) -> Load:
    settings, feed = project.settings, project.settings.feeds[name]
    if isinstance(delivery, Files):
        return _load_files(project, store, name, delivery)
    with closing(delivery.batches):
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


def _load_files(project: Project, store: Store, name: str, delivery: Files) -> Load:
    feed = project.settings.feeds[name]
    with store.scratch() as scratch:
        with naming_origin(name, feed, delivery.stamps[0].path):
            files = delivery.download(scratch)
        try:
            return load_files(
                store,
                name,
                feed,
                files,
                delivery.as_of,
                stamps=delivery.stamps,
                is_dated=delivery.is_dated,
                settings=project.settings,
            )
        except InputError as error:
            message, file = (
                (text or "").replace(f"{scratch}/", delivery.scheme) for text in (error.message, error.file)
            )
            raise InputError(message, keys=error.keys, source=name, file=file or None) from None


def _history(project: Project, store: Store, name: str) -> History:
    """Withdrawn loads count, or the next run would undo a rollback. Loads made under other settings do not."""
    reading = reading_of(project.settings.feeds[name])
    loads = sorted(store.loads.all(name), key=lambda load: load.id)
    return [load.details.stamps for load in loads if load.details.settings == reading]
