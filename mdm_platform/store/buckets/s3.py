"""A bucket in S3, or in a service that speaks its protocol. Credentials, region and endpoint are boto3's to find."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore import exceptions
from botocore.config import Config

from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError, MdmError
from mdm_platform.store.buckets.base import Bucket, Marks, StoredObject
from mdm_platform.times import naive_utc

_SIGN_IN = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the machine a role."
_PERMISSIONS = (
    "The account needs s3:ListBucket and s3:GetObject to read, and to publish also s3:PutObject, s3:DeleteObject, "
    "s3:ListBucketMultipartUploads and s3:AbortMultipartUpload."
)
_OVERTAKEN = "An object changed while it was in use. Run again."
_REMEDIES = {
    "AccessDenied": _PERMISSIONS,
    "403": _PERMISSIONS,
    "InvalidAccessKeyId": _SIGN_IN,
    "SignatureDoesNotMatch": _SIGN_IN,
    "ExpiredToken": _SIGN_IN,
    "NoSuchBucket": "Check the name in mdm.yaml, and AWS_ENDPOINT_URL if the bucket is not Amazon's.",
    "InvalidObjectState": "Restore the archived object, or move it out of the source's path.",
    "NoSuchKey": _OVERTAKEN,
    "PreconditionFailed": _OVERTAKEN,
    "ConditionalRequestConflict": _OVERTAKEN,
}

_GLOB_PART = re.compile(r"\*\*/|\*\*|\[[!^]?\]?[^]]*\]|\{[^{}]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class S3Bucket(Bucket):
    scheme = "s3://"

    def __init__(self, client: Any, name: str) -> None:
        self.name = name
        self._client = client

    def objects(self, prefix: str, glob: str | None = None) -> Iterator[StoredObject]:
        wanted = re.compile(_as_regex(glob or "**"), re.DOTALL)
        for item in self._listed("list_objects_v2", "Contents", prefix):
            if wanted.fullmatch(item["Key"]):
                # The time is in whole seconds, and the tag is the same for the same content, so it takes both.
                written_at = naive_utc(item["LastModified"])
                generation = int(digest_of([item["ETag"], written_at.isoformat()], 15), 16)
                yield StoredObject(self.uri(item["Key"]), item["Size"], written_at, generation, item["ETag"])

    def download(self, stored: StoredObject, file: Path) -> str | None:
        answer = self._client.get_object(Bucket=self.name, Key=stored.name, IfMatch=stored.tag)
        with closing(answer["Body"]) as body, file.open("wb") as target:
            shutil.copyfileobj(body, target, 1 << 20)
        # Some services keep the encoding of the upload's own transfer beside it: "gzip,aws-chunked".
        return "gzip" if "gzip" in answer.get("ContentEncoding", "") else None

    def marks(self, stored: StoredObject) -> Marks:
        headers = self._client.head_object(Bucket=self.name, Key=stored.name)["Metadata"]
        return {key.lower().replace("-", "_"): value for key, value in headers.items()}

    def upload(self, name: str, file: Path, marks: Marks) -> None:
        self._client.upload_file(str(file), self.name, name, ExtraArgs={"Metadata": _as_headers(marks)})

    def swap(self, name: str, document: str, marks: Marks, replacing: StoredObject | None) -> None:
        self._client.put_object(
            Bucket=self.name,
            Key=name,
            Body=document.encode(),
            ContentType="application/json",
            CacheControl="no-store",
            Metadata=_as_headers(marks),
            **({"IfMatch": replacing.tag} if replacing else {"IfNoneMatch": "*"}),
        )

    def delete(self, stored: StoredObject) -> None:
        self._client.delete_object(Bucket=self.name, Key=stored.name)

    def abort_uploads(self, prefix: str) -> None:
        for upload in self._listed("list_multipart_uploads", "Uploads", prefix):
            self._client.abort_multipart_upload(Bucket=self.name, Key=upload["Key"], UploadId=upload["UploadId"])

    def _listed(self, operation: str, member: str, prefix: str) -> Iterator[dict[str, Any]]:
        for page in self._client.get_paginator(operation).paginate(Bucket=self.name, Prefix=prefix):
            yield from page.get(member, [])


@contextmanager
def open_s3(name: str) -> Iterator[S3Bucket]:
    try:
        with closing(boto3.Session().client("s3", config=Config(retries={"mode": "standard"}))) as client:
            yield S3Bucket(client, name)
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
        raise InputError(f"S3 needs credentials, and none were found. {_SIGN_IN}") from None
    except exceptions.ClientError as error:
        raise _refusal(name, error) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError):
        raise MdmError("S3 could not be reached. Check the network and AWS_ENDPOINT_URL, and run again.") from None
    except (exceptions.BotoCoreError, Boto3Error) as error:
        # A failed upload wraps the service's answer.
        if isinstance(error.__context__, exceptions.ClientError):
            raise _refusal(name, error.__context__) from None
        raise MdmError(f"S3 could not be used: {error}") from None


def _refusal(bucket: str, error: exceptions.ClientError) -> MdmError:
    answer = error.response.get("Error", {})
    said = f"S3 said of the bucket {bucket}: {str(answer.get('Message') or answer.get('Code')).rstrip('.')}."
    remedy = _REMEDIES.get(answer.get("Code", ""))
    return InputError(f"{said} {remedy}") if remedy else MdmError(said)


def _as_headers(marks: Marks) -> dict[str, str]:
    """Proxies drop a header whose name has an underscore."""
    return {key.replace("_", "-"): value for key, value in marks.items()}


def _as_regex(glob: str) -> str:
    """S3 lists by prefix alone. These are the wildcards that Cloud Storage knows."""
    translated = []
    for part in _GLOB_PART.findall(glob):
        if part.startswith("{") and len(part) > 1:
            translated.append(f"(?:{'|'.join(map(_as_regex, part[1:-1].split(',')))})")
        elif part.startswith("[") and (members := part[1:-1].lstrip("!^")):
            negation = "^" if part[1] in "!^" else ""
            translated.append(f"[{negation}{'-'.join(map(re.escape, members.split('-')))}]")
        else:
            translated.append(_WILDCARDS.get(part) or re.escape(part))
    return "".join(translated)
