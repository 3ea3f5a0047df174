"""BigQuery's client, from dagster-gcp's resource."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from dagster_gcp import BigQueryResource
from google.auth.credentials import AnonymousCredentials
from google.cloud import bigquery

from mdm_platform.config.cloud import Google
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.errors import InputError
from mdm_platform.store.buckets.google_errors import explained

_BIGQUERY_ROLES = (
    "The account needs roles/bigquery.jobUser on the project, roles/bigquery.dataViewer on the sources "
    "and roles/bigquery.dataEditor on the dataset that it publishes to and on the work dataset. "
    "On a published table with row access policies, it needs one that is FILTER USING (TRUE)."
)


class BigQuery(BigQueryResource):
    """Anonymous towards an emulator, as the storage client is. The stock resource would look for credentials."""

    @contextmanager
    def get_client(self) -> Iterator[bigquery.Client]:
        if endpoint := os.environ.get("BIGQUERY_EMULATOR_HOST"):
            if not self.project:
                raise InputError("With BIGQUERY_EMULATOR_HOST set, mdm.yaml must give google.project.")
            options = {"api_endpoint": endpoint}
            yield bigquery.Client(self.project, AnonymousCredentials(), client_options=options)  # type: ignore[no-untyped-call]
        else:
            with super().get_client() as client:
                yield client

    def get_object_to_set_on_execution_context(self) -> Any:
        # The stock resource connects as a run starts, where a failure would stop every asset, and unexplained.
        return self


def bigquery_resource(google: Google) -> BigQuery:
    return BigQuery(project=google.project)


@contextmanager
def open_jobs(resource: BigQueryResource, google: Google) -> Iterator[Jobs]:
    with explained("BigQuery", _BIGQUERY_ROLES), resource.get_client() as client, closing(client):
        yield Jobs(client, google.maximum_bytes_billed)
