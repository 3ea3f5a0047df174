"""A dataset that may be shared with others. A label marks the tables of this project, and it touches no other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self

from google.api_core.exceptions import Forbidden, NotFound
from google.cloud import bigquery

from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.engines.bigquery.schemas import literal, quoted
from mdm_platform.errors import InputError

OWNER_LABEL = "mdm_state"
#: Marks a temporary table with the work that it belongs to.
WORK_LABEL = "mdm_work"

#: Should no later run remove a temporary table, BigQuery does.
_WORK_DAYS = 3

_PROJECT_WIDE = ("projectReaders", "projectWriters")


@dataclass(frozen=True)
class Dataset:
    jobs: Jobs
    reference: bigquery.DatasetReference
    owner: str

    @classmethod
    def open(cls, jobs: Jobs, name: str, owner: str, location: str | None, *, private: bool = False) -> Self:
        """Creates it if need be. Jobs then run where it is.

        A `private` one is not opened to the project's viewers and editors, as a new dataset otherwise is.
        """
        project, _, dataset_id = name.rpartition(".")
        reference = bigquery.DatasetReference(project or jobs.client.project, dataset_id)
        try:
            dataset = jobs.client.get_dataset(reference)
        except NotFound:
            if location is None:
                raise InputError(
                    f"There is no dataset {reference}. Create it, or say where to create it in google.location."
                ) from None
            dataset = _create(jobs.client, reference, location, private)
        if location and dataset.location.casefold() != location.casefold():
            raise InputError(f"The dataset {reference} is in {dataset.location}, but google.location is {location}.")
        return cls(replace(jobs, location=dataset.location), reference, owner)

    def path(self, table: str) -> str:
        return quoted(f"{self.reference}.{table}")

    def find(self, table: str) -> bigquery.Table | None:
        """Refuses a table of that name that is someone else's."""
        try:
            return self._owned(self.jobs.client.get_table(self.reference.table(table)))
        except NotFound:
            return None

    def create(self, name: str, schema: Sequence[bigquery.SchemaField], *, work: str | None = None) -> bigquery.Table:
        table = bigquery.Table(self.reference.table(name), schema)
        table.labels = self._labels(work)
        if work:
            table.expires = datetime.now(UTC) + timedelta(days=_WORK_DAYS)
        # The client repeats a request whose answer was lost, and then finds the table there.
        created = self._owned(self.jobs.client.create_table(table, exists_ok=True))
        if created.expires and not work:
            # It came from the dataset's default, and would take lasting IDs with it.
            created.expires = None
            return self.jobs.client.update_table(created, ["expires"])
        return created

    def compute(self, table: str, sql: str, *, work: str) -> None:
        """Create a temporary table from a query. Its name must tell what it holds, as one that exists is kept."""
        labels = ", ".join(f"({literal(key)}, {literal(value)})" for key, value in self._labels(work).items())
        expiry = f"timestamp_add(current_timestamp(), interval {_WORK_DAYS} day)"
        options = f"options (labels = [{labels}], expiration_timestamp = {expiry})"
        self.jobs.run_once(f"create table if not exists {self.path(table)} {options} as {sql}", table)

    def work_tables(self, work: str) -> set[str]:
        wanted = self._labels(work).items()
        listed = self.jobs.client.list_tables(self.reference)
        return {table.table_id for table in listed if wanted <= table.labels.items()}

    def drop(self, tables: Iterable[str]) -> None:
        for table in tables:
            self.jobs.client.delete_table(self.reference.table(table), not_found_ok=True)

    def _labels(self, work: str | None) -> dict[str, str]:
        return {OWNER_LABEL: self.owner} | ({WORK_LABEL: work} if work else {})

    def _owned(self, table: bigquery.Table) -> bigquery.Table:
        owner = table.labels.get(OWNER_LABEL)
        if owner is None:
            raise InputError(
                f"The table {table.reference} was not made by this project, so it is left alone. "
                "Rename it, or choose another dataset in publish.bigquery."
            )
        if owner != self.owner:
            raise InputError(
                f"The table {table.reference} belongs to a project with another state folder, so it is left alone. "
                f"Choose another dataset in publish.bigquery, or give it the label {OWNER_LABEL}:{self.owner}."
            )
        return table


def _create(
    client: bigquery.Client, reference: bigquery.DatasetReference, location: str, private: bool
) -> bigquery.Dataset:
    wanted = bigquery.Dataset(reference)
    wanted.location = location
    try:
        dataset = client.create_dataset(wanted, exists_ok=True)
    except Forbidden:
        raise InputError(
            f"There is no dataset {reference}, and this account may not create it. Create it in {location}, "
            "and give the account roles/bigquery.dataEditor on it."
        ) from None
    kept = [entry for entry in dataset.access_entries if entry.entity_id not in _PROJECT_WIDE]
    if private and len(kept) < len(dataset.access_entries):
        dataset.access_entries = kept
        return client.update_dataset(dataset, ["access_entries"])
    return dataset
