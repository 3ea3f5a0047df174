"""Clients from dagster-gcp's resources, and Google's errors in words that name the remedy."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from dagster_gcp import BigQueryResource, GCSResource
from google.api_core import exceptions
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError
from google.cloud import bigquery, storage
from google.cloud.storage.exceptions import DataCorruption  # type: ignore[import-untyped]

from mdm_platform.config.cloud import Google
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.errors import InputError, MdmError

_SIGN_IN = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's file."
)
_BIGQUERY_ROLES = (
    "The account needs roles/bigquery.jobUser on the project, roles/bigquery.dataViewer on the sources "
    "and roles/bigquery.dataEditor on the dataset that it publishes to and on the work dataset. "
    "On a published table with row access policies, it needs one that is FILTER USING (TRUE)."
)
_STORAGE_ROLES = (
    "The account needs roles/storage.objectViewer to read a bucket, and roles/storage.objectUser to publish."
)
_REMEDIES = {
    "bytesBilledLimitExceeded": "Raise google.maximum_bytes_billed in mdm.yaml, or read less.",
    "quotaExceeded": "Wait for the quota to refill, ask Google for more, or run less often.",
    "responseTooLarge": "Name a dataset for large results in google.work_dataset, or read less with a `watermark`.",
    "rateLimitExceeded": "Try again later.",
    "billingNotEnabled": "Enable billing for the project: publishing uses DML, which the sandbox does not allow.",
    "accessNotConfigured": "Enable the API for the project in google.project.",
}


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
        # The stock resources connect as a run starts, where a failure would stop every asset, and unexplained.
        return self


class Storage(GCSResource):
    def get_object_to_set_on_execution_context(self) -> Any:
        return self


def bigquery_resource(google: Google) -> BigQuery:
    return BigQuery(project=google.project)


def storage_resource(google: Google) -> Storage:
    return Storage(project=google.project)


@contextmanager
def open_jobs(resource: BigQueryResource, google: Google) -> Iterator[Jobs]:
    with _explained("BigQuery", _BIGQUERY_ROLES), resource.get_client() as client, closing(client):
        yield Jobs(client, google.maximum_bytes_billed)


@contextmanager
def open_storage(resource: GCSResource) -> Iterator[storage.Client]:
    with _explained("Cloud Storage", _STORAGE_ROLES), closing(resource.get_client()) as client:
        yield client


def reason_of(error: exceptions.GoogleAPICallError) -> str:
    """Tells apart failures that share a status: an exhausted quota is a 403, like a missing permission."""
    return next((str(detail.get("reason")) for detail in error.errors if isinstance(detail, dict)), "")


@contextmanager
def _explained(service: str, roles: str) -> Iterator[None]:
    try:
        yield
    except DefaultCredentialsError:
        raise InputError(f"{service} needs Google Cloud credentials, and none were found. {_SIGN_IN}") from None
    except (RefreshError, exceptions.Unauthorized):
        raise InputError(f"Google refused the credentials, which may have expired. {_SIGN_IN}") from None
    except (exceptions.RetryError, TransportError, DataCorruption):
        raise MdmError(f"{service} kept failing or could not be reached. Check the network, and run again.") from None
    except exceptions.GoogleAPICallError as error:
        raise _refusal(service, roles, error) from None
    except OSError as error:
        if "Project was not passed" in str(error):
            raise InputError("The credentials name no Google Cloud project. Set google.project in mdm.yaml.") from None
        raise


def _refusal(service: str, roles: str, error: exceptions.GoogleAPICallError) -> MdmError:
    details = [detail["message"] for detail in error.errors if isinstance(detail, dict) and "message" in detail]
    said = f"{service} said: {(details or [error.message])[0].strip().rstrip('.')}."
    if remedy := _REMEDIES.get(reason_of(error)):
        return MdmError(f"{said} {remedy}")
    if isinstance(error, exceptions.Forbidden):
        return InputError(f"{said} {roles}")
    if isinstance(error, exceptions.NotFound):
        return InputError(f"{said} Check the name in mdm.yaml, and that the datasets of one query share a location.")
    return MdmError(said)
