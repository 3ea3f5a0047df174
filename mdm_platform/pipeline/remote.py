"""Loads feeds that are in Cloud Storage or BigQuery. Google's clients are imported only when there is one."""

from collections.abc import Collection, Iterable
from datetime import date, timedelta
from typing import TYPE_CHECKING

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError
from mdm_platform.stages.staging import date_in_path, load_batches, load_files, reading_of
from mdm_platform.stages.staging.landing import is_delivery
from mdm_platform.store import Store
from mdm_platform.store.loads import Load, Stamp
from mdm_platform.times import now

if TYPE_CHECKING:
    from google.cloud import storage

    from mdm_platform.connectors.google.objects import Objects

#: Each object appears whole, but a full extract may be several, and loading some would delete the others' records.
QUIET = timedelta(seconds=30)


def remote_feeds(project: Project) -> dict[str, Feed]:
    feeds = project.settings.feeds
    return {name: feed for name, feed in feeds.items() if feed.bigquery or (feed.path or "").startswith("gs://")}


def first_days(project: Project) -> set[date]:
    return {feed.bigquery.since for feed in remote_feeds(project).values() if feed.bigquery and feed.bigquery.since}


def pull(
    project: Project, store: Store, name: str, *, days: Collection[date] | None = None, settled_only: bool = False
) -> list[Load]:
    """Load what is new, or only what is of some days. A local feed gives nothing."""
    if (feed := remote_feeds(project).get(name)) is None:
        return []
    with store.writer_lock():
        if feed.bigquery:
            return _pull_rows(project, store, name, feed, days)
        return _pull_objects(project, store, name, feed, days, settled_only)


def waiting(project: Project, store: Store, name: str) -> list[str]:
    """A fingerprint of each thing that may be new. It runs no billed query, so a sensor can ask often."""
    from mdm_platform.connectors.google import access
    from mdm_platform.connectors.google.relations import Relation
    from mdm_platform.connectors.google.slices import whole_stamp

    feed, google = remote_feeds(project)[name], project.settings.google
    if feed.bigquery:
        with access.open_jobs(access.bigquery_resource(google), google) as jobs:
            stamp = whole_stamp(Relation(jobs, feed.bigquery))
        return [] if stamp in _known(store, name, feed) else [_fingerprint(name, [stamp])]
    with access.open_storage(access.storage_resource(google)) as client:
        found = _new_objects(client, store, name, feed)
    return [_fingerprint(name, objects.stamps) for objects in found if _is_settled(objects, feed)]


def _pull_rows(project: Project, store: Store, name: str, feed: Feed, days: Collection[date] | None) -> list[Load]:
    from mdm_platform.connectors.google import access
    from mdm_platform.connectors.google.relations import Relation
    from mdm_platform.connectors.google.slices import new_slices

    assert feed.bigquery
    settings = project.settings
    # A table that is read whole is a full extract, unless `mode` says otherwise.
    is_whole = not (feed.bigquery.partitioned or feed.bigquery.watermark or "mode" in feed.model_fields_set)
    with access.open_jobs(access.bigquery_resource(settings.google), settings.google) as jobs:
        relation = Relation(jobs, feed.bigquery)
        return [
            load_batches(
                store,
                name,
                feed,
                relation.batches(piece.condition),
                piece.as_of,
                origin=relation.label,
                complete=is_whole or None,
                stamps=[piece.stamp, *piece.marks],
                settings=settings,
            )
            for piece in new_slices(relation, _known(store, name, feed), days)
        ]


def _pull_objects(
    project: Project, store: Store, name: str, feed: Feed, days: Collection[date] | None, settled_only: bool
) -> list[Load]:
    from mdm_platform.connectors.google import access

    with access.open_storage(access.storage_resource(project.settings.google)) as client:
        return [
            _load_objects(project, store, name, feed, objects)
            for objects in _new_objects(client, store, name, feed)
            if (days is None or objects.as_of.date() in days) and (_is_settled(objects, feed) or not settled_only)
        ]


def _load_objects(project: Project, store: Store, name: str, feed: Feed, objects: "Objects") -> Load:
    with store.scratch() as scratch:
        # Downloading replaces what the listing said of each object.
        stamps = objects.stamps
        files = objects.download(scratch)
        try:
            return load_files(store, name, feed, files, objects.as_of, stamps=stamps, settings=project.settings)
        except InputError as error:
            raise InputError(error.message.replace(f"{scratch}/", "gs://"), keys=error.keys) from None


def _new_objects(client: "storage.Client", store: Store, name: str, feed: Feed) -> list["Objects"]:
    from mdm_platform.connectors.google.objects import find_objects

    assert feed.path
    known = _known(store, name, feed)
    found = find_objects(client, feed.path, is_delivery, date_in_path)
    return [objects for objects in found if not known.issuperset(objects.stamps)]


def _is_settled(objects: "Objects", feed: Feed) -> bool:
    return feed.mode != "full" or now() - objects.written_at >= QUIET


def _known(store: Store, name: str, feed: Feed) -> set[Stamp]:
    """Withdrawn loads count, or the next run would undo a rollback."""
    reading = reading_of(feed)
    return {
        stamp for load in store.loads.all(name) if load.details.settings == reading for stamp in load.details.stamps
    }


def _fingerprint(name: str, stamps: Iterable[Stamp]) -> str:
    return digest_of([name, *stamps], 24)
