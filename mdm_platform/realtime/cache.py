"""Keeps the latest index of each entity type on disk, where erasure and pruning will find it."""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from mdm_platform.digests import digest_of
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.building import build_index
from mdm_platform.store import Store, files

Opened = TypeVar("Opened")

#: Raised when the files change.
_FORMAT = 3


def open_cached(store: Store, basis: Basis, read: Callable[[Path], Opened]) -> Opened:
    """Build the index unless it is there, and `read` it. Its files may be deleted as soon as they are mapped."""
    with files.lock(store.root / f"index-{basis.name}.lock"):
        finished = store.erasures.last_finished()
        home = store.cache / str(basis.snapshot.number) / "live" / basis.name / _edition(store, basis, finished)
        with suppress(FileNotFoundError):
            return read(home)
        with store.scratch() as scratch:
            build_index(basis, scratch / "index", scratch)
            opened = read(scratch / "index")
            for older in store.cache.glob(f"*/live/{basis.name}"):
                files.remove(older)
            files.move_into_place(scratch / "index", home)
        # An erasure that began meanwhile may have cleared the cache before this index of its records arrived.
        if store.erasures.last_id() != finished:
            files.remove(home)
        return opened


def _edition(store: Store, basis: Basis, last_erasure: int) -> str:
    """Keys are DuckDB's hashes, which may change with its version."""
    makings = [_FORMAT, version("mdm-platform"), version("duckdb"), last_erasure, basis.can_match, basis.recipe]
    return digest_of([*makings, store.catalogue.version], 16)
