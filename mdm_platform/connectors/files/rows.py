"""What every reader yields: batches of text, and the rows that could not be read."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.connectors.files.limits import MAX_CELL_CHARACTERS, cell_too_long, check_columns

#: A batch's last column: the line, or the row of a sheet or Parquet file, where each row starts.
LINE = "_line"
BATCH_ROWS = 50_000

_PADDING = " \u00a0\0"
_NULL = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Malformed:
    """A row that is not loaded. Its cells are kept only to tell which record it stands for."""

    line: int
    reason: str
    cells: Sequence[str] = ()
    header: Sequence[str] = ()


Piece = pa.RecordBatch | Malformed


def text_batch(names: Sequence[str], columns: Sequence[pa.Array], lines: pa.Array) -> pa.RecordBatch:
    """A batch whose cells have no padding, have their accents composed, and are null where empty."""
    check_columns(len(names))
    cells = [_tidy(column, lines) for column in columns]
    return pa.record_batch([*cells, lines], names=[*names, LINE])


def line_numbers(first: int, count: int) -> pa.Array:
    return pa.arange(first, first + count)


def _tidy(column: pa.Array, lines: pa.Array) -> pa.Array:
    if (pc.max(pc.binary_length(column)).as_py() or 0) > MAX_CELL_CHARACTERS:
        too_long = lines.filter(pc.greater(pc.utf8_length(column), MAX_CELL_CHARACTERS))
        if len(too_long):
            raise cell_too_long(too_long[0].as_py())
    trimmed = _composed(pc.utf8_trim(column, _PADDING))
    empty = pc.equal(trimmed, "")
    return pc.if_else(empty, _NULL, trimmed) if empty.true_count else trimmed


def _composed(column: pa.Array) -> pa.Array:
    """Only cells with combining marks are touched, as NFC also replaces some characters of Japanese names."""
    foreign = pc.invert(pc.string_is_ascii(column)).fill_null(False)
    if not foreign.true_count:
        return column
    marked = pc.match_substring_regex(column.filter(foreign), r"[\p{Mn}\x{1160}-\x{11FF}]")
    if not marked.true_count:
        return column
    marked = pc.replace_with_mask(foreign, foreign, marked)
    composed = [unicodedata.normalize("NFC", cell) for cell in column.filter(marked).to_pylist()]
    return pc.replace_with_mask(column, marked, pa.array(composed, pa.string()))
