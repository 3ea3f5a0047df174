"""CSV and its relatives.

Blocks that follow RFC 4180 to the letter go through Arrow's parser. Any other is split row by row, because
Arrow lets an unclosed quote swallow the rows after it.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mdm_platform.connectors.files.decoding import read_lines
from mdm_platform.connectors.files.formulas import unescape, unwrap
from mdm_platform.connectors.files.headers import (
    HEAD_ROWS,
    check_header,
    column_id,
    column_names,
    count_expected,
    filled,
    find_header,
    usual_length,
)
from mdm_platform.connectors.files.limits import MAX_COLUMNS, check_columns
from mdm_platform.connectors.files.rows import Malformed, Piece, line_numbers, text_batch
from mdm_platform.connectors.files.splitting import Row, Splitter
from mdm_platform.errors import InputError
from mdm_platform.prefetch import prefetched

_SMALL_BLOCK = 100_000
_DELIMITERS = ",;\t|"
#: Every table that this product writes has one of these columns. In other files an apostrophe is data.
_OUR_COLUMN = re.compile(r"(left)?source|.*entityid")
_OUR_KEY = re.compile(r"(source|left)ids?|.*entityid")


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    header_line: int
    names: list[str]
    #: Cells in a row. More than the names where rows end in a delimiter.
    length: int
    escaped: bool

    @property
    def is_ours(self) -> bool:
        """Whether the cells are exactly as stored. Other systems' exports have a `Source` too, but no source ID."""
        return any(_OUR_KEY.fullmatch(column_id(name)) for name in self.names)


@dataclass(frozen=True)
class _Cells:
    """Some rows, as they are written."""

    columns: list[pa.Array]
    lines: pa.Array


class _Blocks:
    """Blocks of whole lines. An irregular one is divided, so that only the rows near its fault are read slowly."""

    def __init__(self, unread: Iterator[str]) -> None:
        self.waiting: deque[str] = deque()
        self._unread = unread

    def take(self) -> str:
        return (self.waiting.popleft() if self.waiting else "") or next(self._unread, "")

    def take_small(self) -> str:
        block = self.take()
        return self.take() if self.divide(block) else block

    def divide(self, block: str) -> bool:
        """Puts a block back in small parts, unless it is small itself."""
        ends = [0]
        while ends[-1] < len(block):
            ends.append(block.find("\n", ends[-1] + _SMALL_BLOCK) + 1 or len(block))
        if len(ends) > 2:
            self.waiting.extendleft(reversed([block[start:end] for start, end in pairwise(ends)]))
        return len(ends) > 2


def read_delimited(path: Path, encoding: str, delimiter: str | None, expected: Sequence[str]) -> Iterator[Piece]:
    blocks = _Blocks(read_lines(path, encoding))
    first = blocks.take()
    layout = _layout(first, delimiter, expected)
    blocks.waiting.append(first.split("\n", layout.header_line)[-1])
    for piece in prefetched(_split_blocks(blocks, layout)):
        yield piece if isinstance(piece, Malformed) else _batch(piece, layout)


def _split_blocks(blocks: _Blocks, layout: _Layout) -> Iterator[_Cells | Malformed]:
    splitter = Splitter(iter(blocks.take_small, ""), layout.delimiter)
    splitter.line = layout.header_line + 1
    yield from _split(iter(()), layout)
    while block := blocks.take():
        if cells := _parse_regular(block, splitter.line, layout):
            splitter.line += block.count("\n")
            yield cells
        elif not blocks.divide(block):
            yield from _split(splitter.rows(block), layout)


def _layout(text: str, delimiter: str | None, expected: Sequence[str]) -> _Layout:
    declared = re.match(r'"?sep=([^"\n])"?[,;\t ]*\n', text, re.IGNORECASE)
    if declared:
        text, delimiter = "\n" + text[declared.end() :], delimiter or declared[1]
    heads = {choice: _head(text, choice) for choice in delimiter or _DELIMITERS}
    if not all(heads.values()):
        raise InputError("it is empty. Export it again; a file with no rows still needs its header.")
    delimiter = max(heads, key=lambda choice: _fit(heads[choice], expected))
    rows = heads[delimiter]
    position = find_header([row.cells for row in rows], expected)
    header, body = rows[position], [row.cells for row in rows[position + 1 :]]
    check_header(header.cells, expected)
    check_columns(len(header.cells))
    length = _row_length(header.cells, body)
    cells = header.cells[:length]
    while len(cells) > 1 and not cells[-1].strip() and not _is_used(len(cells) - 1, body, length):
        cells.pop()
    escaped = any(_OUR_COLUMN.fullmatch(column_id(cell)) for cell in cells)
    names = column_names(unescape(pa.array(cells)).to_pylist() if escaped else cells)
    last_line = header.line + sum(cell.count("\n") for cell in header.cells)
    return _Layout(delimiter, last_line, names, length, escaped)


def _head(text: str, delimiter: str) -> list[Row]:
    rows = (row for row in Splitter(iter(()), delimiter).rows(text) if filled(row.cells[: MAX_COLUMNS + 1]))
    return [row._replace(cells=row.cells[: MAX_COLUMNS + 1]) for row in islice(rows, HEAD_ROWS)]


def _fit(head: list[Row], expected: Sequence[str]) -> tuple[int, float, int]:
    """How well a delimiter explains the first rows: by the names found, then by rows as long as the header."""
    rows = [row.cells for row in head]
    position = find_header(rows, expected)
    header = rows[position]
    agreeing = sum(len(row) >= len(filled(header)) and abs(len(row) - len(header)) <= 1 for row in rows[position:])
    share = round(agreeing / len(rows), 1) if len(header) > 1 else 0.3
    return count_expected(header, expected), share, len(header)


def _row_length(header: Sequence[str], body: Sequence[Sequence[str]]) -> int:
    """The header's length, unless the rows as a rule differ from it only in empty cells at the end.

    One row alone with an extra empty cell is malformed: an unquoted delimiter has shifted its values.
    """
    if not body or any(len(row) == len(header) for row in body):
        return len(header)
    length = usual_length(body)
    beyond = [header[length:], *(row[len(header) :] for row in body if len(row) == length)]
    return len(header) if any(filled(cells) for cells in beyond) else length


def _is_used(position: int, body: Sequence[Sequence[str]], length: int) -> bool:
    return any(row[position].strip() for row in body if len(row) == length)


def _parse_regular(block: str, line: int, layout: _Layout) -> _Cells | None:
    """The block's rows, or None if it has anything irregular."""
    if block.startswith("\ufeff") or ('"' in block and not _is_quoted_strictly(block, layout.delimiter)):
        return None
    if block.count("\n") * layout.length > 2 * len(block):  # Arrow would fill every blank line with cells.
        return None
    data, positions = block.encode(), [str(position) for position in range(layout.length)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=positions, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if any(pc.max(pc.binary_length(column)).as_py() for column in columns[len(layout.names) :]):
        return None
    lines = line_numbers(line, len(table))
    if len(table) < data.count(b"\n"):
        for column in columns:
            breaks = pc.count_substring(column, "\n")
            lines = pc.add(lines, pc.subtract(pc.cumulative_sum(breaks), breaks))
    return _Cells(columns, lines)


def _is_quoted_strictly(block: str, delimiter: str) -> bool:
    mark = f"\\x{ord(delimiter):02x}"
    cell = f'(?:"(?:[^"]|"")*"| *(?:[^" \\n{mark}][^\\n{mark}]*)?)'
    return bool(pc.match_substring_regex(pa.scalar(block), f"\\A(?:{cell}[\\n{mark}])*\\z").as_py())


def _split(rows: Iterator[Row], layout: _Layout) -> Iterator[_Cells | Malformed]:
    good: list[Row] = []
    width = len(layout.names)
    for row in rows:
        if not row.fault and len(row.cells) in (width, layout.length) and not filled(row.cells[width:]):
            good.append(row)
        elif filled(row.cells):
            cells = "1 cell" if len(row.cells) == 1 else f"{len(row.cells)} cells"
            reason = row.fault or f"it has {cells} where the header has {width}"
            yield Malformed(row.line, reason, row.cells, layout.names)
    columns = [pa.array([row.cells[position] for row in good], pa.string()) for position in range(width)]
    yield _Cells(columns, pa.array([row.line for row in good], pa.int64()))


def _batch(cells: _Cells, layout: _Layout) -> pa.RecordBatch:
    columns = cells.columns[: len(layout.names)]
    if layout.escaped:
        columns = [unescape(column) for column in columns]
    return text_batch(layout.names, columns if layout.is_ours else [unwrap(column) for column in columns], cells.lines)
