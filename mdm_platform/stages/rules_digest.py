"""Tells whether stored results were made by the code that is running now."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path


@cache
def rules_digest(package: str) -> str:
    """A package's own text stands in for a version number, which someone would forget to raise."""
    folder = Path(str(files(package)))
    sources = sorted([*folder.rglob("*.py"), *folder.rglob("*.toml")])
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
