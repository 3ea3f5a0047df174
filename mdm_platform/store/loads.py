"""The catalogue of loads. Each load is a folder of stored tables:

- `rows`: one row for each key, with `_part`, `_key`, `_digest`, `_version`, and column n as the text `c<n>`.
- `news`: those of `rows` that differ from the load before, which spares runs from reading old loads whole.
- `rejects`: `file`, `line` and `reason` of each row that could not be loaded.
- `clues`: hashes of a rejected row's cells, which tell the record that it stands for.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from threading import local
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict

from mdm_platform.store import checksums, schema, scratch
from mdm_platform.store.catalogue import catalogue_of
from mdm_platform.times import now

_ROWS = schema.loads
_UNPARSED = sa.select(
    *(sa.cast(each, sa.Text).label(each.name) if each.name == "details" else each for each in _ROWS.c)
)

#: The origin of a load of records that came through the API.
SUBMITTED = "submitted records"


class Stamp(BaseModel):
    """A file, object or table as it was when it was loaded."""

    model_config = ConfigDict(frozen=True)

    path: str
    """An address, or for a local file the path from the state folder."""
    size: int
    modified_ns: int


class FileVersion(BaseModel):
    """What a local file is known by."""

    model_config = ConfigDict(frozen=True)

    place: str
    """Its path within the project, or its absolute path if it lies outside."""
    digest: str | None = None
    signature: str | None = None
    """Its size and times. While they are the same, it need not be hashed again."""


class Details(BaseModel):
    model_config = ConfigDict(frozen=True)

    origin: str
    """The files' names, or what else the rows came from."""
    stamps: list[Stamp] = []
    files: list[FileVersion] = []
    """One for each stamp, if those are of local files. Loads of format 1 have none."""
    file_hash: str | None = None
    replaces: list[int] = []
    """The loads of its files' earlier versions, which do not count while it does."""
    current_at: datetime | None = None
    """The latest moment that its rows can describe, where `as_of` is only the date in a path."""
    settings: dict[str, Any]
    """Those of the feed's settings that shaped the rows."""
    columns: list[str]
    key_columns: list[str]
    """The declared key, or the columns from whose content it was derived."""
    has_varied_keys: bool = True
    """Some of its keys may have another spelling too."""
    part: int
    """The `_part` of its rows. A load that repeats the one before shares that one's files and number."""
    news_since: int | None = None
    """The part that `news` was compared with, if that table is there."""
    has_clues: bool = False
    repeated_rows: int = 0
    """Rows left out as exact copies or older versions of another."""
    erased_rows: int = 0


class NewLoad(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    as_of: datetime
    content_hash: str
    complete: bool
    """It is a full extract: a record that it lacks is deleted."""
    details: Details
    row_count: int
    reject_count: int
    folder: Path


class Load(NewLoad):
    id: int
    loaded_at: datetime
    withdrawn: bool = False

    @property
    def is_submitted(self) -> bool:
        return self.details.origin == SUBMITTED

    @property
    def current_at(self) -> datetime:
        return self.details.current_at or self.as_of

    def table(self, name: str) -> Path:
        return checksums.intact(self.folder, name)


class _Provisional(local):
    folder: Path | None = None

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.loads: list[Load] = []
        self.notes: list[sa.Update] = []
        self.withdrawn: dict[int, bool] = {}


class Loads:
    """Adding needs the writer lock."""

    def __init__(self, database: sa.Engine, folder: Path) -> None:
        self._database = database
        self.folder = folder
        self._provisional = _Provisional()
        #: A run asks for the loads many times, and a feed may have thousands. Each row is parsed only when it changes.
        self._parsed: dict[int, tuple[sa.Row[Any], Load]] = {}

    def all(self, name: str | None = None) -> list[Load]:
        """In the order in which they apply, with withdrawn loads and repeats."""
        query = _UNPARSED if name is None else _UNPARSED.where(_ROWS.c.name == name)
        with self._database.connect() as connection:
            rows = connection.execute(query).all()
        stored = [self._stored(row) for row in rows]
        provisional = [load for load in self._provisional.loads if name in (None, load.name)]
        return _in_order([*stored, *provisional])

    def in_force(self, name: str | None = None) -> list[Load]:
        """The loads that make one feed's rows, or every feed's, each feed's in order.

        A repeat of the load before is left out. It is on record all the same, because it counts again
        once a late load comes between the two.
        """
        feeds: dict[str, list[Load]] = defaultdict(list)
        seen: set[tuple[str, datetime]] = set()
        known = self.all(name)
        replaced = _replaced(known)
        for load in (load for load in known if not load.withdrawn and load.id not in replaced):
            loads = feeds[load.name]
            if (load.name, load.as_of) in seen:
                loads[:] = [other for other in loads if other.as_of < load.as_of or not _is_read_again(other, load)]
            seen.add((load.name, load.as_of))
            if not loads or loads[-1].details.part != load.details.part or load.complete > loads[-1].complete:
                loads.append(load)
        return [load for loads in feeds.values() for load in loads]

    def replaced(self) -> set[int]:
        """The loads whose files have since been loaded in another version, or under other settings."""
        return _replaced(self.all())

    def add(self, new: NewLoad) -> Load:
        """Takes over the new load's folder."""
        with self._database.connect() as connection:
            last = connection.scalar(sa.select(sa.func.max(_ROWS.c.id))) or 0
        number = last + len(self._provisional.loads) + 1
        load = Load(**dict(new), id=number, loaded_at=now())
        if self._provisional.folder is None:
            return self._commit([load])[0]
        load = load.model_copy(update={"folder": new.folder.rename(self._provisional.folder / str(number))})
        self._provisional.loads.append(load)
        return load

    def note_submissions(self, load: Load, ids: Iterable[int]) -> None:
        """Record that a load holds these submissions. Those of a provisional load keep waiting until it is kept."""
        listed: sa.BindParameter[list[int]] = sa.bindparam("ids", list(ids), literal_execute=True)
        note = schema.submissions.update().where(schema.submissions.c.id.in_(listed)).values(load_id=load.id)
        if load in self._provisional.loads:
            self._provisional.notes.append(note)
        else:
            self._commit([], [note])

    def note_files(self, load: Load, versions: Sequence[FileVersion]) -> None:
        """Record that a stored load's files are still the same, though their places or times are not."""
        details = load.details.model_copy(update={"files": list(versions)}).model_dump(mode="json")
        note = _ROWS.update().where(_ROWS.c.id == load.id).values(details=details)
        if self._provisional.folder:
            self._provisional.notes.append(note)
        else:
            self._commit([], [note])

    def set_withdrawn(self, ids: Collection[int], withdrawn: bool) -> None:
        """Of stored loads. Inside `provisional`, this too lasts only if it is kept."""
        note = _ROWS.update().where(_ROWS.c.id.in_(ids)).values(withdrawn=withdrawn)
        if self._provisional.folder:
            self._provisional.withdrawn |= dict.fromkeys(ids, withdrawn)
            self._provisional.notes.append(note)
        else:
            self._commit([], [note])

    def recount(self, load_id: int, rows: int) -> None:
        """After an erasure. The gate must not take erased rows for rows that the next extract has lost."""
        self._commit([], [_ROWS.update().where(_ROWS.c.id == load_id).values(row_count=rows)])

    @contextmanager
    def provisional(self) -> Iterator[Callable[[], None]]:
        """Loads added inside are seen by this thread alone, and vanish unless the function yielded is called.

        That call stores them all or none, and moves their folders: ask for them again afterwards.
        """
        with self._scratch() as folder:
            self._provisional.folder = folder
            try:
                yield self._keep
            finally:
                self._provisional.folder = None
                self._provisional.clear()

    def _stored(self, row: sa.Row[Any]) -> Load:
        if (parsed := self._parsed.get(row.id)) is None or parsed[0] != row:
            own = {"details": Details.model_validate_json(row.details), "folder": self.folder / str(row.id)}
            parsed = self._parsed[row.id] = row, Load.model_validate(row._asdict() | own)
        withdrawn = self._provisional.withdrawn.get(row.id)
        return parsed[1] if withdrawn is None else parsed[1].model_copy(update={"withdrawn": withdrawn})

    def _scratch(self) -> AbstractContextManager[Path]:
        return scratch.working_folder(self.folder.parent / "scratch")

    def _keep(self) -> None:
        self._commit(self._provisional.loads, self._provisional.notes)
        self._provisional.clear()

    def _commit(self, loads: Sequence[Load], notes: Sequence[sa.Update] = ()) -> list[Load]:
        stored = [load.model_copy(update={"folder": self.folder / str(load.id)}) for load in loads]
        for load in loads:
            checksums.seal(load.folder)
        with self._database.begin() as connection:
            for built, load in zip(loads, stored, strict=True):
                catalogue_of(connection).note_layout(connection, load.name)
                row = load.model_dump(exclude={"folder"}) | {"details": load.details.model_dump(mode="json")}
                connection.execute(_ROWS.insert().values(row))
                checksums.place(built.folder, load.folder, connection)
            for note in notes:
                connection.execute(note)
        return stored


def _in_order(loads: Sequence[Load]) -> list[Load]:
    """By `as_of`, except that submitted records go just before the first delivery that can know of them."""
    ordered = sorted(loads, key=lambda load: (load.as_of, load.id))
    places = {load.id: (load.as_of, float(load.id), load.as_of) for load in ordered}
    for name in {load.name for load in ordered if load.is_submitted}:
        own = [load for load in ordered if load.name == name]
        delivered = [load for load in own if not load.is_submitted and not load.withdrawn]
        known_until = list(accumulate((load.current_at for load in delivered), max))
        for load in (load for load in own if load.is_submitted):
            position = bisect_right(known_until, load.as_of)
            if position < len(delivered) and (following := delivered[position]).as_of <= load.as_of:
                places[load.id] = (following.as_of, following.id - 0.5, load.as_of)
            elif position and (preceding := delivered[position - 1]).as_of > load.as_of:
                places[load.id] = (preceding.as_of, preceding.id + 0.25, load.as_of)
    return sorted(ordered, key=lambda load: places[load.id])


def _replaced(loads: Iterable[Load]) -> set[int]:
    return {number for load in loads if not load.withdrawn for number in load.details.replaces}


def _is_read_again(earlier: Load, later: Load) -> bool:
    """Whether the later load holds the very same files under new settings, and so takes the other's place."""
    old, new = earlier.details, later.details
    return bool(old.stamps) and old.settings != new.settings and set(old.stamps) <= set(new.stamps)
