"""Finds a table's header, and recognises a column however its name is spelt this time."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from mdm_platform.connectors.files.limits import check_columns
from mdm_platform.connectors.files.rows import LINE
from mdm_platform.errors import InputError

#: The header is looked for among this many rows.
HEAD_ROWS = 100

_VALUE = re.compile(r"[-+($€£]?\d[\d\s.,:/()TZ+-]*|\S+@\S+\.\S+")


def column_id(name: str) -> str:
    """What is left of a name without its case and spacing: `Full Name`, `full_name` and `FullName` are one."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_.\-\ufeff]+", "", folded) or folded


def find_column(wanted: str, columns: Iterable[str]) -> str | None:
    """The column spelt exactly so, or else the only one that differs just in case and spacing."""
    identity = column_id(wanted)
    alike = [column for column in columns if column_id(column) == identity]
    if wanted in alike:
        return wanted
    return alike[0] if len(alike) == 1 else None


def column_names(cells: Sequence[str]) -> list[str]:
    """Distinct names for a header's cells. A blank is named for its position and a repeat is numbered."""
    check_columns(len(cells))
    taken = {LINE}
    names = []
    for position, cell in enumerate(cells, start=1):
        stem = unicodedata.normalize("NFC", " ".join(cell.strip("\ufeff\0").split())) or f"column_{position}"
        name, repeat = stem, 1
        while name.casefold() in taken:
            repeat += 1
            name = f"{stem}_{repeat}"
        taken.add(name.casefold())
        names.append(name)
    return names


def count_expected(cells: Sequence[str], expected: Sequence[str]) -> int:
    if not expected:
        return 0
    return len({column_id(cell) for cell in cells} & {column_id(name) for name in expected})


def filled(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def usual_length(rows: Sequence[Sequence[str]]) -> int:
    """The length of the rows that hold most of the cells. One stray row does not set it."""
    counts = Counter(map(len, rows))
    weights: Counter[int] = Counter()
    for row in rows:
        weights[len(row)] += len(filled(row))
    return max(weights, key=lambda length: (length > 1 and counts[length] > 1, weights[length]))


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int:
    """The position of the header among a table's first rows, of which none is blank.

    It is the row with the most expected names. Without any, it is the first that spans the table as a title
    or a note does not.
    """
    found = [count_expected(row, expected) for row in rows]
    if max(found) > len(expected) / 2:
        return found.index(max(found))
    length = usual_length(rows)
    span = max(len(filled(row)) for row in rows if len(row) == length)
    spanning = [index for index, row in enumerate(rows) if len(filled(row)) > span / 2]
    for index in spanning:
        if not _introduces(rows[index], rows[index + 1 : index + 6]):
            return index
    return spanning[0]


def check_header(cells: Sequence[str], expected: Sequence[str]) -> None:
    """Taking the first record for the header would lose it."""
    names = filled(cells)
    values = [name for name in names if _VALUE.fullmatch(name)]
    if not count_expected(cells, expected) and (len(values) > len(names) / 2 or any("@" in name for name in values)):
        raise InputError("it has no header. Add a first row that names the columns.")


def _introduces(row: Sequence[str], following: Sequence[Sequence[str]]) -> bool:
    """Whether a row is a note such as `Exported:,2024-05-01`, or holds group names, above the real header."""
    cells = filled(row)
    if len(cells) == 2 and (cells[0].endswith(":") or _VALUE.fullmatch(cells[1])):
        return any(_only_names(below) for below in following)
    if not following or not _only_names(following[0]):
        return False
    if len(following) > 1 and len(row) < len(following[0]) == len(following[1]):
        return True
    names = len(set(filled(following[0])))
    return names >= len(set(cells)) + 2 and names >= 1.5 * len(set(cells))


def _only_names(row: Sequence[str]) -> bool:
    cells = filled(row)
    return len(cells) > 1 and not any(_VALUE.fullmatch(cell) for cell in cells)
