"""What files' names say: which to load, when each is from, and which are parts of one delivery."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time
from itertools import pairwise
from pathlib import Path

from mdm_platform.connectors.files import is_data_file

_DATE = re.compile(
    r"(?<![0-9])((?:19|20)\d\d)(?:([-_./]?)(\d\d)\2(\d\d)|/month=(\d\d?)/day=(\d\d?))"
    r"(?P<clock>T(\d\d)[-_:]?(\d\d)(?:[-_:]?(\d\d))?|[ _-](\d\d)[-:.](\d\d)[-:.](\d\d)|(\d\d)(\d\d)(\d\d)?)?(?![0-9])"
)
#: Straight after a date, this is the time of day or the number of a part.
_NUMBER = re.compile(r"[ _./-](\d\d[-:.h]\d\d|\d{4}|\d{6})(?![0-9])")
#: Numbers that lie closer together than this may well be parts, of which some are missing.
_LEAST_STEP = 5
#: BigQuery counts an export's shards from zero, in twelve digits. A time such as 202601010200 has twelve too.
SHARD = re.compile(r"0{6}\d{6}(?=\.)")
#: How Spark and Snowflake number theirs.
_PART = re.compile(r"^part-\d+.*|(?<=^data)_\d+_\d+_\d+(?=\.)")


@dataclass(frozen=True)
class Dated:
    """The files of one delivery."""

    as_of: datetime
    paths: list[str]
    problem: str | None = None
    """Why they must not be loaded as they are named."""


def is_delivery(file: Path) -> bool:
    """Whether a path inside a landing folder is to be loaded.

    Tools write under hidden or temporary names, and rename when they are done.
    """
    return is_data_file(file) and not any(part.startswith((".", "_", "~")) for part in file.parts)


def export_of(path: str) -> str:
    """A path, with `*` for its number among the parts of an export."""
    folder, slash, file = path.rpartition("/")
    return folder + slash + _PART.sub("*", SHARD.sub("*", file))


def date_in_path(path: str) -> datetime | None:
    """The last date in a path, year first, with its time if one plainly follows."""
    found = _last_date(path)
    return found[0] if found else None


def group_by_time(paths: Iterable[str], *, is_full: bool, earlier: Iterable[str] = ()) -> list[Dated]:
    """The deliveries among the paths that have a date, oldest first.

    `earlier` are paths that were loaded and may be gone. They help to tell parts from times of day.
    """
    present = set(paths)
    groups: dict[datetime, list[str]] = defaultdict(list)
    numbered: dict[datetime, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for path in sorted({*present, *earlier}):
        if found := _last_date(path):
            moment, date = found
            if not date["clock"] and (number := _NUMBER.match(path, date.end())):
                rest = path[: number.start()] + path[number.end() :]
                numbered[moment][re.sub(r"\D", "", number[1])][path] = rest
            else:
                groups[moment].append(path)
    unclear = set()
    for day, files in numbered.items():
        are_times = _are_times({number: set(rests.values()) for number, rests in files.items()}, is_full)
        unclear |= {day} if are_times is None else set()
        for digits, rests in files.items():
            clock = _time_of_day(digits) if are_times else None
            groups[datetime.combine(day, clock or time())] += rests
    return list(_deliveries(groups, present, unclear))


def _deliveries(groups: Mapping[datetime, list[str]], present: set[str], unclear: set[datetime]) -> Iterator[Dated]:
    for as_of, known in sorted(groups.items()):
        if paths := sorted(present.intersection(known)):
            problem = (
                f"It is unclear whether {' and '.join(sorted(known)[:2])} are parts of one extract, or separate ones. "
                f"Number parts from 0000 or 0001 without gaps, or write times as in {as_of:%Y%m%d}T0800."
            )
            yield Dated(as_of, paths, problem if as_of in unclear else None)


def _last_date(path: str) -> tuple[datetime, re.Match[str]] | None:
    for found in reversed(list(_DATE.finditer(path))):
        parts = (found[1], *found.groups()[2:6], *found.groups()[7:])
        year, month, day, *clock = (int(part) for part in parts if part)
        hour, minute, second = [*clock, 0, 0, 0][:3]
        try:
            return datetime(year, month, day, hour, minute, second), found
        except ValueError:
            continue
    return None


def _are_times(names: Mapping[str, Collection[str]], is_full: bool) -> bool | None:
    """Judges one day's numbers, each with the rest of its files' names. None if they could be either.

    Only a full extract is harmed by being taken in two, since each half would delete the other.
    """
    numbers = sorted(map(int, names))
    if numbers[0] <= 1 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return False
    could_be = all(_time_of_day(number) is not None for number in names)
    if len(numbers) == 1 or not is_full:
        return could_be
    all_names = {name for rests in names.values() for name in rests}
    if len(all_names) == sum(map(len, names.values())):
        # No name comes twice: east_..._0800 and west_..._0802 are parts that were written at different times.
        return False
    is_spread = all(later - first >= _LEAST_STEP for first, later in pairwise(numbers))
    return True if could_be and is_spread and any(len(rests) == len(all_names) for rests in names.values()) else None


def _time_of_day(number: str) -> time | None:
    try:
        return time(int(number[:2]), int(number[2:4]), int(number[4:] or 0))
    except ValueError:
        return None
