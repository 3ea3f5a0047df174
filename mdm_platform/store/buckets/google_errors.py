"""Google's errors, from Cloud Storage or BigQuery, in words that name the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager

from google.api_core import exceptions
from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError
from google.cloud.storage.exceptions import DataCorruption  # type: ignore[import-untyped]

from mdm_platform.errors import InputError, MdmError

_SIGN_IN = (
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a service account's file."
)
_REMEDIES = {
    "bytesBilledLimitExceeded": "Raise google.maximum_bytes_billed in mdm.yaml, or read less.",
    "quotaExceeded": "Wait for the quota to refill, ask Google for more, or run less often.",
    "responseTooLarge": "Name a dataset for large results in google.work_dataset, or read less with a `watermark`.",
    "rateLimitExceeded": "Try again later.",
    "billingNotEnabled": "Enable billing for the project: publishing uses DML, which the sandbox does not allow.",
    "accessNotConfigured": "Enable the API for the project in google.project.",
}


def reason_of(error: exceptions.GoogleAPICallError) -> str:
    """Tells apart failures that share a status: an exhausted quota is a 403, like a missing permission."""
    return next((str(detail.get("reason")) for detail in error.errors if isinstance(detail, dict)), "")


@contextmanager
def explained(service: str, roles: str) -> Iterator[None]:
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
