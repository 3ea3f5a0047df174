"""File operations that survive a crash: write beside the destination, flush, then rename."""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import BaseFileLock, FileLock

from mdm_platform.errors import InputError


def lock(path: Path) -> BaseFileLock:
    """A lock between threads and processes, which its holder may take again and which ends with its process."""
    return FileLock(path, is_singleton=True)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def move_into_place(built: Path, destination: Path) -> None:
    """Make a finished file or folder appear whole. A file replaces the one that is there."""
    for path in (*built.rglob("*"), built):
        flush(path)
    destination.parent.mkdir(parents=True, exist_ok=True)
    built.replace(destination)
    flush(destination.parent)
    flush(destination.parent.parent)


def write_text(destination: Path, content: str) -> None:
    partial = destination.with_name(f"{destination.name}.partial")
    partial.write_text(content, encoding="utf-8")
    move_into_place(partial, destination)


def read_notes(file: Path) -> dict[str, Any]:
    """A JSON file that a run can write again. It is empty if it does not exist."""
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except ValueError:
        raise InputError(f"{file} is damaged. Delete it, and run again.") from None


def keep_out_of_git(folder: Path) -> None:
    """Stored state is full of personal values, and projects are kept in version control."""
    write_text(folder / ".gitignore", "*\n")


def share(folder: Path, destination: Path) -> None:
    """Copy a folder by hard links. That is safe because stored files are replaced, and never written in place."""
    shutil.copytree(folder, destination, copy_function=link)


def link(file: str, destination: str) -> None:
    try:
        os.link(file, destination)
    except OSError:  # Network shares and container mounts may have no hard links.
        shutil.copyfile(file, destination)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def numbered(folder: Path) -> dict[int, Path]:
    """The folder's entries whose names are numbers, in their order."""
    return dict(sorted((int(path.name), path) for path in folder.glob("*") if path.name.isdecimal()))


def keep_only(folder: Path, numbers: Collection[int]) -> None:
    for number, path in numbered(folder).items():
        if number not in numbers:
            remove(path)


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write a file at a place that the user chose. It appears whole or not at all."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("wb")
        try:
            with file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None
