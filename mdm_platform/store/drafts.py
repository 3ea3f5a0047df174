"""The draft: the stages that have run since the current snapshot, kept so that other processes and runs can go on.

There is one draft at a time, and it is personal data. Whoever uses it holds the writer lock.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from mdm_platform.store import files
from mdm_platform.times import now

#: A draft that no run has touched for so long is swept.
KEPT_FOR = timedelta(days=7)

_HEADER, _MARK = "draft.json", "mark.json"


class Header(BaseModel):
    base: str
    """Stands for the parent snapshot and the erasures. The draft is worthless once they have changed."""
    run: str
    """The last run that worked on it."""
    time: datetime
    """When that run began, which is the snapshot's time if that run publishes."""
    pinned: dict[str, Any]
    """The inputs that can change without the writer lock, such as the last decision."""
    pinned_by: str | None
    """The run that pinned them for its first stage."""


class Mark(BaseModel):
    """A stage ran to its end. It counts as finished only if its checks passed too."""

    key: str
    """The digest of everything that the stage's result depends on."""
    full: bool
    time: datetime
    summary: dict[str, Any]
    checks: list[dict[str, Any]]
    passed: bool
    sizes: dict[str, int] = {}
    """Of the stage's files, by their paths in its folder."""
    warehouse_tables: dict[str, str] = {}
    """For outputs that stay in the warehouse, their names in its work dataset."""


class Drafts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def header(self) -> Header | None:
        try:
            return Header.model_validate_json((self.folder / _HEADER).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def next_header(
        self, base: str, run: str, time: datetime, pin: Callable[[], dict[str, Any]], *, continues: bool
    ) -> Header:
        """The header under which a run is to work. One that `continues` the draft keeps the inputs that it has."""
        self.sweep(base)
        earlier = self.header()
        if earlier is None:
            return Header(base=base, run=run, time=time, pinned=pin(), pinned_by=None if continues else run)
        header = earlier if earlier.run == run else earlier.model_copy(update={"run": run, "time": time})
        if earlier.pinned_by == run or (continues and (earlier.run == run or self._has_marks())):
            return header
        return header.model_copy(update={"pinned": pin(), "pinned_by": None if continues else run})

    def write_header(self, header: Header) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        files.write_text(self.folder / _HEADER, header.model_dump_json())

    def stage_folder(self, owner: str, stage: str) -> Path:
        """Holds a folder for each of the stage's outputs."""
        return self.folder / owner / stage

    def mark(self, owner: str, stage: str) -> Mark | None:
        """None if the stage never ended, or if any of its files has since been lost or cut short."""
        folder = self.stage_folder(owner, stage)
        try:
            mark = Mark.model_validate_json((folder / _MARK).read_bytes())
            return mark if all((folder / file).stat().st_size == size for file, size in mark.sizes.items()) else None
        except (FileNotFoundError, ValidationError):
            return None

    def write_mark(self, owner: str, stage: str, mark: Mark) -> None:
        folder = self.stage_folder(owner, stage)
        written = [path for path in folder.rglob("*") if path.is_file() and path != folder / _MARK]
        for file in written:
            files.flush(file)
        folder.mkdir(parents=True, exist_ok=True)
        sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in written}
        files.write_text(folder / _MARK, mark.model_copy(update={"sizes": sizes}).model_dump_json())

    def forget(self, owner: str, stage: str) -> None:
        folder = self.stage_folder(owner, stage)
        files.remove(folder / _MARK)
        files.remove(folder)

    def sweep(self, base: str) -> None:
        """Remove a draft that is old, or that builds on anything but this."""
        header = self.header()
        if header is None or header.base != base or now() - header.time > KEPT_FOR:
            self.discard()

    def discard(self) -> None:
        files.remove(self.folder / _HEADER)
        files.remove(self.folder)

    def _has_marks(self) -> bool:
        return any(self.folder.glob(f"*/*/{_MARK}"))
