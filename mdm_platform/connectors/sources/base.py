"""What a kind of source must do: tell what is new, and read it. Loading, sensors and backfills are shared."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa

from mdm_platform.store.loads import Stamp

#: The stamps of each of a feed's loads, in the order in which the loads were made.
History = Sequence[Sequence[Stamp]]

#: The time of rows that belong to no day, which makes them apply before all others.
UNDATED = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Rows:
    """Rows of any Arrow types, which become one load."""

    as_of: datetime
    stamps: list[Stamp]
    """Stored with the load, so that the reader can later tell what it has read."""
    origin: str
    """Stands for the rows in messages and rejects."""
    batches: Generator[pa.RecordBatch]
    """It is closed after use, which ends a query that was not read to its end."""
    is_whole: bool
    """They are all the rows of a table."""


@dataclass(frozen=True)
class Files:
    """Files that are fetched, and then read as landed files are, to become one load."""

    as_of: datetime
    stamps: list[Stamp]
    is_dated: bool
    """`as_of` is the date in their names, so they correct the loads that were made from those names."""
    scheme: str
    """Such as `s3://`. With a file's path inside the folder, it makes the file's address."""
    download: Callable[[Path], list[Path]]


Delivery = Rows | Files


@dataclass(frozen=True)
class Reader(ABC):
    """Making one connects to nothing and imports no client."""

    kind: str
    """The service, as Dagster's icons name it."""
    place: str
    """Where the rows are, for people to read."""
    sensor: str
    """The name of the sensor that watches it."""
    sensor_minutes: int
    since: date | None
    """The first day that has data, where the settings tell."""

    @abstractmethod
    def waiting(self, history: History) -> list[object]:
        """Something for each delivery that is ready, which changes when it does. Sensors ask often."""

    @abstractmethod
    def deliveries(
        self, history: History, days: Collection[date] | None, *, settled_only: bool
    ) -> AbstractContextManager[Iterable[Delivery]]:
        """What no load holds, oldest first, or only what is of some days. It can be read inside the context."""


def stamps_in(history: History) -> set[Stamp]:
    return {stamp for stamps in history for stamp in stamps}
