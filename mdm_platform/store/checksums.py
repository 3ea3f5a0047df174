"""Each stored load, snapshot and model lists its files, with their sizes and checksums.

All reading and placing of these folders goes through here, which is how state can be in a bucket too.
"""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.parquet as pq

from mdm_platform.errors import MdmError
from mdm_platform.store import files

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from mdm_platform.store.mirror import Mirror

LIST_FILE = "checksums.json"
KINDS = ("loads", "snapshots", "models")

#: The state folders of this process that mirror a bucket.
mirrors: dict[Path, "Mirror"] = {}

#: For each file, its size and SHA-256 as `size:hex`. While an erasure replaces a file, it has both versions.
Listing = dict[str, list[str]]

#: Stored files are replaced and never written in place, so a process need hash each only once.
_hashed: dict[tuple[int, int, int, int], str] = {}
_MOST_REMEMBERED = 10_000
_MOST_READERS = 8
#: After each block, a thread waits for its turn in the interpreter. With small ones it stalls while another is busy.
_BLOCK_BYTES = 32 << 20
#: A thread that wants a whole snapshot checked waits for any that is at it, and then finds the checksums remembered.
_hashing_snapshot = threading.Lock()


@dataclass(frozen=True)
class Damage:
    file: Path
    problem: str
    checksum: str | None = None
    """What the file should have, if it should be there."""

    def __str__(self) -> str:
        return f"{self.file} {self.problem}."


class DamageError(MdmError):
    """A stored file is no longer as it was written."""

    def __init__(self, damage: Damage) -> None:
        super().__init__(f"Stored state is damaged: {damage} `mdm verify` lists all the damage, and the way back.")
        self.damage = damage


def forget() -> None:
    """Have every file read again, as a disk can change one without a trace."""
    _hashed.clear()


def checksum(file: Path) -> str:
    status = file.stat()
    identity = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    if (found := _hashed.get(identity)) is None:
        if len(_hashed) > _MOST_REMEMBERED:
            forget()
        found = _hashed[identity] = hash_file(file)
    return found


def hash_file(file: Path) -> str:
    size, digest = file.stat().st_size, hashlib.sha256()
    block = memoryview(bytearray(min(size + 1, _BLOCK_BYTES)))
    with file.open("rb", buffering=0) as opened:
        while length := opened.readinto(block):
            digest.update(block[:length])
    return f"{size}:{digest.hexdigest()}"


def sealed_folders(root: Path) -> list[Path]:
    """The loads, snapshots and models that lie on disk, in a state folder or a backup."""
    found = (*root.glob("loads/*"), *root.glob("snapshots/*"), *root.glob("models/*/*"))
    return sorted(folder for folder in found if folder.name.isdecimal())


def listing(folder: Path) -> Listing:
    """Empty for a folder that is still being built."""
    return mirror.listing(folder) if (mirror := _mirror_of(folder)) else listing_on_disk(folder)


def listing_on_disk(folder: Path) -> Listing:
    try:
        return {name: list(versions) for name, versions in json.loads((folder / LIST_FILE).read_bytes()).items()}
    except FileNotFoundError:
        return {}
    except (ValueError, AttributeError, TypeError):
        raise DamageError(Damage(folder / LIST_FILE, "cannot be read")) from None


def seal(folder: Path) -> None:
    """List a folder's files. A copy of a sealed folder keeps its entries, so that damage is not passed off as sound."""
    listed = listing(folder)
    new = [name for name in contents(folder) if name not in listed]
    with _readers() as readers:
        found = readers.map(checksum, (folder / name for name in new))
        write_to_disk(folder, {name: [own] for name, own in zip(new, found, strict=True)} | listed)


def place(built: Path, folder: Path, connection: "Connection | None" = None) -> None:
    """Seal a finished folder and put it in its place. In a bucket, it is there once that transaction commits."""
    seal(built)
    if mirror := _mirror_of(folder):
        listed = listing(built)
        mirror.put(folder, listed, {name: built / name for name in listed}, connection)
    files.remove(folder)
    files.move_into_place(built, folder)


def discard(folder: Path) -> None:
    if mirror := _mirror_of(folder):
        mirror.unlist(folder)
    files.remove(folder)


def survey(folder: Path) -> Listing:
    """A list for a folder that has none to go by. A file that cannot be read gets a checksum that nothing matches."""
    return {name: [checksum(folder / name) if is_readable(folder / name) else "-1:"] for name in contents(folder)}


def is_readable(file: Path) -> bool:
    try:
        if file.suffix == ".parquet":
            pq.read_metadata(file)
        elif file.suffix == ".json":
            json.loads(file.read_bytes())
    except (OSError, ValueError):
        return False
    return True


def write_to_disk(folder: Path, listed: Mapping[str, list[str]]) -> None:
    files.write_text(folder / LIST_FILE, json.dumps(listed, indent=1, sort_keys=True))


def contents(folder: Path, part: str = "") -> list[str]:
    """The files that count. Spark writes hidden ones of its own."""
    found = (path.relative_to(folder).as_posix() for path in (folder / part).rglob("[!._]*") if path.is_file())
    return sorted(name for name in found if not name.startswith(LIST_FILE))


def damage_in(folder: Path, part: str = "") -> Iterator[Damage]:
    """In a whole folder, or in one of its tables or files."""
    listed = listing(folder)
    wanted = [name for name in listed if not part or name == part or name.startswith(f"{part}/")]
    if mirror := _mirror_of(folder):
        mirror.fetch(folder, listed, wanted)
        if not listed:
            yield Damage(folder, "is missing")
    if not part and folder.parent.name == "snapshots":
        # Reading every file is most of a small run on a large master. The checksums are remembered.
        largest_first = sorted(wanted, key=lambda name: -_size_in(listed[name][-1]))
        with _hashing_snapshot, _readers() as readers:
            list(readers.map(lambda name: _problem(folder / name, listed[name]), largest_first))
    for name in wanted:
        if problem := _problem(folder / name, listed[name]):
            yield Damage(folder / name, problem, listed[name][-1])
    if listed:
        strays = (name for name in contents(folder, part) if name not in listed and name.endswith(".parquet"))
        yield from (Damage(folder / name, "does not belong there") for name in strays)


def intact(folder: Path, part: str = "") -> Path:
    """The path of a folder's table or file, once it has been checked."""
    # An erasure may replace a file between reading the list and reading the file, so a first failure does not count.
    if next(damage_in(folder, part), None) and (damage := next(damage_in(folder, part), None)):
        raise DamageError(damage)
    return folder / part


def replace(folder: Path, file: Path, built: Path) -> None:
    """Put a new version in the place of a sealed folder's file. The list is true whenever the process is killed."""
    listed, name, new = listing(folder), file.relative_to(folder).as_posix(), checksum(built)
    if mirror := _mirror_of(folder):
        mirror.put(folder, listed | {name: [new]}, {name: built})
    write_to_disk(folder, listed | {name: list(dict.fromkeys([*listed.get(name, ()), new]))})
    files.move_into_place(built, file)
    write_to_disk(folder, listed | {name: [new]})


def _readers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_READERS))


def _mirror_of(folder: Path) -> "Mirror | None":
    root = next((parent for parent in folder.parents[1:3] if parent in mirrors), None) if mirrors else None
    return mirrors[root] if root and folder.relative_to(root).parts[0] in KINDS else None


def _size_in(version: str) -> int:
    return int(version.partition(":")[0])


def _problem(file: Path, versions: list[str]) -> str | None:
    try:
        found = checksum(file)
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    if found in versions:
        return None
    size, expected = _size_in(found), _size_in(versions[-1])
    if expected < 0:
        return "cannot be read"
    return "has changed since it was written" if size == expected else f"has {size:,} bytes, and had {expected:,}"
