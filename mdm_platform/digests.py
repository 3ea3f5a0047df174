"""Digests, which tell whether something stored was made from what is at hand now."""

import hashlib
import json
from functools import cache
from importlib.resources import files
from pathlib import Path


def digest_of(description: object, length: int = 64) -> str:
    """Of lists, dicts and plain values, and of anything else whose `repr` is the same in every process."""
    return hashlib.sha256(json.dumps(description, default=repr).encode()).hexdigest()[:length]


@cache
def rules_digest(package: str) -> str:
    """A package's own text stands in for a version number, which someone would forget to raise."""
    folder = Path(str(files(package)))
    sources = sorted([*folder.rglob("*.py"), *folder.rglob("*.toml")])
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
