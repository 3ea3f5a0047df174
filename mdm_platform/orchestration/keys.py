"""The names of the assets. Users' own assets depend on these."""

import hashlib
import re

from dagster import AssetKey

LOADS = AssetKey("loads")
SNAPSHOT = AssetKey("snapshot")

#: Runs that write wait for each other in this pool.
WRITER_POOL = "mdm_writer"


def source_key(name: str) -> AssetKey:
    return AssetKey(["sources", plain_name(name)])


def table_key(entity: str, table: str) -> AssetKey:
    return AssetKey([entity, table])


def facts_key(name: str) -> AssetKey:
    return AssetKey(["facts", f"{name}_rekeyed"])


def plain_name(source: str) -> str:
    """Sources are named after files, and Dagster's keys cannot hold every character that a file name can."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", source)
    return plain if plain == source else f"{plain}_{hashlib.sha256(source.encode()).hexdigest()[:6]}"
