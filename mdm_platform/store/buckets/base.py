"""What reading and publishing need of a bucket."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import ClassVar

#: An object's custom metadata.
Marks = Mapping[str, str]


@dataclass(frozen=True)
class StoredObject:
    uri: str
    size: int
    written_at: datetime
    generation: int
    """Differs each time that the object is written, whatever its content."""
    tag: str
    """Tells this version to the service, in a precondition."""

    @property
    def name(self) -> str:
        return split_uri(self.uri)[1]


class Bucket(ABC):
    scheme: ClassVar[str]
    name: str

    @abstractmethod
    def objects(self, prefix: str, glob: str | None = None) -> Iterator[StoredObject]:
        """Those whose names begin with the prefix, and match the glob."""

    @abstractmethod
    def download(self, stored: StoredObject, file: Path) -> str | None:
        """Copy the very version that was listed, as it is stored, and return its Content-Encoding."""

    @abstractmethod
    def marks(self, stored: StoredObject) -> Marks: ...

    @abstractmethod
    def upload(self, name: str, file: Path, marks: Marks) -> None:
        """Add an object, which appears whole or not at all."""

    @abstractmethod
    def swap(self, name: str, document: str, marks: Marks, replacing: StoredObject | None) -> None:
        """Write a small JSON object, unless someone else has written to that name meanwhile."""

    @abstractmethod
    def delete(self, stored: StoredObject) -> None: ...

    @abstractmethod
    def abort_uploads(self, prefix: str) -> None:
        """Remove what interrupted uploads have left, which no listing shows."""

    def uri(self, name: str) -> str:
        return f"{self.scheme}{self.name}/{name}"


def split_uri(uri: str) -> tuple[str, str]:
    """The bucket, and the name within it."""
    bucket, _, name = uri.partition("://")[2].partition("/")
    return bucket, name
