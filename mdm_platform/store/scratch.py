"""Private working folders. Each has a lock that its process holds, so a sweep can tell debris from work."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from mdm_platform.store import files


@contextmanager
def working_folder(root: Path) -> Iterator[Path]:
    folder = root / uuid4().hex
    in_use = FileLock(folder.with_suffix(".lock"), thread_local=False)
    with files.lock(root / "sweep"):
        in_use.acquire()
    try:
        folder.mkdir()
        yield folder
    finally:
        with files.lock(root / "sweep"):
            in_use.release()
            _discard(folder)


def sweep(root: Path) -> None:
    with files.lock(root / "sweep"):
        for name in {path.stem for path in root.iterdir() if path.is_dir() or path.suffix == ".lock"}:
            with suppress(Timeout), FileLock(root / f"{name}.lock", blocking=False):
                _discard(root / name)


def _discard(folder: Path) -> None:
    files.remove(folder)
    files.remove(folder.with_suffix(".lock"))
