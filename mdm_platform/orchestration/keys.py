"""The names of a project's assets and other definitions. Users' own assets depend on these."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dagster import AssetKey

from mdm_platform.errors import InputError

#: Runs that write wait for each other in this pool.
WRITER_POOL = "mdm_writer"


@dataclass(frozen=True)
class Names:
    """With a prefix, nothing of one project has the name of anything in another."""

    prefix: tuple[str, ...] = ()

    @classmethod
    def of(cls, key_prefix: str | Sequence[str] | None) -> Self:
        parts = tuple(key_prefix.split("/") if isinstance(key_prefix, str) else key_prefix or ())
        if not all(re.fullmatch(r"[A-Za-z0-9_]+", part) for part in parts):
            raise InputError(
                f"The key prefix {key_prefix!r} may hold only letters, digits and _, with / between parts."
            )
        return cls(parts)

    def key(self, *path: str) -> AssetKey:
        return AssetKey([*self.prefix, *path])

    def name(self, name: str) -> str:
        """Of a job, sensor, schedule, group or resource."""
        return "_".join([*self.prefix, name])

    def source(self, name: str) -> AssetKey:
        return self.key("sources", plain_name(name))

    @property
    def loads(self) -> AssetKey:
        return self.key("loads")

    @property
    def snapshot(self) -> AssetKey:
        return self.key("snapshot")

    @property
    def job(self) -> str:
        return self.name("update_master")

    @property
    def resource(self) -> str:
        return self.name("mdm")


def plain_name(source: str) -> str:
    """Sources are named after files, and Dagster's keys cannot hold every character that a file name can."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", source)
    return plain if plain == source else f"{plain}_{hashlib.sha256(source.encode()).hexdigest()[:6]}"
