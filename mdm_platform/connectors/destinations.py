"""The places that hold copies of the current snapshot. A client is imported only when it is needed."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import duckdb

from mdm_platform.config.cloud import work_dataset
from mdm_platform.config.project import Project
from mdm_platform.connectors import claims
from mdm_platform.connectors.databases import open_database, url_in
from mdm_platform.connectors.databases.publishing import publish_schema
from mdm_platform.connectors.duckdb_file import duckdb_resource, publish_file, views_point_elsewhere
from mdm_platform.connectors.editions import Edition
from mdm_platform.connectors.renames import Renames
from mdm_platform.errors import MdmError
from mdm_platform.store import Store, files

DEFAULT_FILE = "master.duckdb"


@dataclass(frozen=True)
class Destination(ABC):
    kind: ClassVar[str]
    """Names its asset."""
    project: Project
    place: str

    def resource(self) -> Any:
        """What Dagster shows as the asset's resource. Making it connects to nothing."""
        return self.place

    def address(self) -> str:
        """Equal for two projects that would write to the same place."""
        return self.place

    def claim(self, store: Store) -> None:
        """Refuses if another copy of the project publishes here. The caller holds the writer lock."""
        claims.claim(store, f"{self.kind} {self.address()}")

    @abstractmethod
    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]: ...

    def refresh(self, resource: Any, store: Store) -> dict[str, str]:
        """Bring it up to the current snapshot, and return what was done to each table that needed it."""
        with store.writer_lock():
            try:
                self.claim(store)
                return self._publish(resource, store, Edition.current(store))
            except MdmError as error:
                raise MdmError(f"{self.place} was not updated, and the next run will try again. {error}") from None


class DuckDBFile(Destination):
    kind = "duckdb"

    def resource(self) -> Any:
        return duckdb_resource(self.project)

    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        written = publish_file(resource, store, edition, Path(self.place), self.project.settings.publish.duckdb or "")
        return dict.fromkeys(edition.tables() if written else (), "replaced")


class BigQueryDataset(Destination):
    kind = "bigquery"

    def resource(self) -> Any:
        from mdm_platform.connectors.google.access import bigquery_resource

        return bigquery_resource(self.project.settings.google)

    def address(self) -> str:
        return self.place if "." in self.place else f"{self.project.settings.google.project}.{self.place}"

    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        from mdm_platform.connectors.google.access import open_jobs
        from mdm_platform.connectors.google.dataset_publishing import publish_dataset
        from mdm_platform.engines.bigquery.dataset import Dataset

        settings = self.project.settings
        with open_jobs(resource, settings.google) as jobs:
            dataset = Dataset.open(jobs, self.place, store.id, settings.google.location)
            name = work_dataset(settings.google, settings.publish)
            assert name
            work = Dataset.open(jobs, name, store.id, dataset.jobs.location, private=True)
            return publish_dataset(dataset, work, store, edition, Renames.of(settings), settings.limits)


class SqlSchema(Destination):
    kind = "sql"

    def address(self) -> str:
        sql = self.project.settings.publish.sql
        assert sql
        url = url_in(sql.url_env)
        # SQLite finds a relative path from the working folder.
        database = Path(url.database or "").resolve() if url.get_backend_name() == "sqlite" else url.database
        return f"{url.host}:{url.port}/{database} {sql.schema_name}"

    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        settings, sql = self.project.settings, self.project.settings.publish.sql
        assert sql
        with open_database(sql.url_env) as database:
            return publish_schema(database, sql.schema_name, store, edition, Renames.of(settings), settings.limits)


class BucketFolder(Destination):
    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        from mdm_platform.connectors.bucket_publishing import publish_folder
        from mdm_platform.store.buckets import open_bucket, split_uri

        settings = self.project.settings
        with open_bucket(self.place, settings.google) as bucket:
            written = publish_folder(bucket, split_uri(self.place)[1], store, edition, settings.limits)
        return dict.fromkeys(edition.tables() if written else (), "replaced")


class GcsFolder(BucketFolder):
    kind = "gcs"


class S3Folder(BucketFolder):
    kind = "s3"


def destinations(project: Project) -> list[Destination]:
    publish = project.settings.publish
    places: list[tuple[type[Destination], str | None]] = [
        (DuckDBFile, str(project.root / Path(publish.duckdb).expanduser()) if publish.duckdb else None),
        (BigQueryDataset, publish.bigquery),
        (SqlSchema, publish.sql.place if publish.sql else None),
        (GcsFolder, publish.gcs),
        (S3Folder, publish.s3),
    ]
    found = [kind(project, place) for kind, place in places if place]
    return found if found or publish.duckdb is False else [DuckDBFile(project, str(project.state / DEFAULT_FILE))]


def mend_default_file(project: Project, store: Store) -> None:
    """The default file's views name their files in full, so it is built again when its folder has moved."""
    file = DuckDBFile(project, str(project.state / DEFAULT_FILE))
    if not Path(file.place).exists() or not views_point_elsewhere(store):
        return
    # Whoever holds the lock will write the file, and a command that only reads must work on a read-only disk too.
    with suppress(OSError, MdmError, duckdb.IOException), store.writer_lock().acquire(blocking=False):
        file.refresh(file.resource(), store)


def refresh_destinations(project: Project, store: Store) -> list[str]:
    """For commands that change the current snapshot outside a run. One failure does not hold up the others."""
    done, failures = [], []
    with store.writer_lock():
        wanted = destinations(project) if store.snapshots.current() else []
        # Left from other settings, it would keep what an erasure has just removed.
        if not any(Path(destination.place) == project.state / DEFAULT_FILE for destination in wanted):
            files.remove(project.state / DEFAULT_FILE)
        for destination in wanted:
            try:
                if destination.refresh(destination.resource(), store):
                    done.append(f"Updated {destination.place}.")
            except MdmError as error:
                failures.append(str(error))
    if failures:
        raise MdmError("\n".join([*done, *failures]))
    return done
