"""The places that hold copies of the current snapshot. Google's clients are imported only for those that need them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from mdm_platform.config.project import Project
from mdm_platform.connectors.editions import Edition
from mdm_platform.errors import MdmError
from mdm_platform.store import Store, files

DEFAULT_FILE = "master.duckdb"


@dataclass(frozen=True)
class Destination(ABC):
    kind: ClassVar[str]
    """Names its asset."""
    project: Project
    place: str

    @abstractmethod
    def resource(self) -> Any: ...

    @abstractmethod
    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]: ...

    def refresh(self, resource: Any, store: Store) -> dict[str, str]:
        """Bring it up to the current snapshot, and return what was done to each table that needed it."""
        with store.writer_lock():
            try:
                return self._publish(resource, store, Edition.current(store))
            except MdmError as error:
                raise MdmError(f"{self.place} was not updated, and the next run will try again. {error}") from None


class DuckDBFile(Destination):
    kind = "duckdb"

    def resource(self) -> Any:
        from mdm_platform.connectors.duckdb_file import duckdb_resource

        return duckdb_resource(self.project)

    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        from mdm_platform.connectors.duckdb_file import publish_file

        written = publish_file(resource, store, edition, Path(self.place), self.project.settings.publish.duckdb or "")
        return dict.fromkeys(edition.tables() if written else (), "replaced")


class BigQueryDataset(Destination):
    kind = "bigquery"

    def resource(self) -> Any:
        from mdm_platform.connectors.google.access import bigquery_resource

        return bigquery_resource(self.project.settings.google)

    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        from mdm_platform.connectors.google.access import open_jobs
        from mdm_platform.connectors.google.dataset_publishing import publish_dataset
        from mdm_platform.engines.bigquery.dataset import Dataset

        settings = self.project.settings
        with open_jobs(resource, settings.google) as jobs:
            dataset = Dataset.open(jobs, self.place, store.id, settings.google.location)
            return publish_dataset(dataset, store, edition, settings.limits)


class BucketFolder(Destination):
    kind = "gcs"

    def resource(self) -> Any:
        from mdm_platform.connectors.google.access import storage_resource

        return storage_resource(self.project.settings.google)

    def _publish(self, resource: Any, store: Store, edition: Edition) -> dict[str, str]:
        from mdm_platform.connectors.google.access import open_storage
        from mdm_platform.connectors.google.bucket_publishing import publish_folder

        with open_storage(resource) as client:
            written = publish_folder(client, self.place, store, edition, self.project.settings.limits)
        return dict.fromkeys(edition.tables() if written else (), "replaced")


def destinations(project: Project) -> list[Destination]:
    publish = project.settings.publish
    found: list[Destination] = []
    if publish.duckdb:
        found.append(DuckDBFile(project, str(project.root / Path(publish.duckdb).expanduser())))
    elif publish.duckdb is None and not publish.bigquery and not publish.gcs:
        found.append(DuckDBFile(project, str(project.state / DEFAULT_FILE)))
    if publish.bigquery:
        found.append(BigQueryDataset(project, publish.bigquery))
    if publish.gcs:
        found.append(BucketFolder(project, publish.gcs))
    return found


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
