"""Rows of a hand-made table that are no records: blank rows, units, a repeated header and the footer."""

import re
from collections.abc import Iterator
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.connectors.files.headers import column_id
from mdm_platform.connectors.files.rows import LINE, Malformed, Piece
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.folding import phrase

_FOOTER_ROWS = 10
_TOTAL = re.compile(r"((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|count|合計|合计)\s*:?", re.IGNORECASE)
_NOTE = re.compile(
    r"(total:|total (rows|records|count)|(row|record) count|(report )?(exported|generated|printed)\b|end of \w+$"
    r"|page \d|source:|note:|copyright\b|©|confidential\b|```|\(?[\d,]+ (rows?|records?)\b)",
    re.IGNORECASE,
)
_PHRASE = re.compile(r"[^\w]*[^\W\d]{3,}[: ]")
_FIGURE = re.compile(r"[-+$€£\d\s.,:/%]+(rows?|records?)?")
_ROWS_COMPARED = 20
_LEGEND_ROWS = 3
#: What stands under a header to explain it: a rule, a unit, a format, a type or whether it must be filled.
_LEGEND = re.compile(
    r"[-–—=_:+ ]+|\[.*\]|\(.*\)|<.*>|\{.*\}|[%#$€£¥]|units?|[dmyjta]{2,4}([-./][dmyjta]{2,4}){2}|required|optional"
    r"|text|string|n?(var)?char(\(\d+\))?|int(eger)?|number|numeric|decimal|float|date(time)?|timestamp|bool(ean)?",
    re.IGNORECASE,
)
_NUMBER_OR_EMAIL = re.compile(r"[\W_]*\d[\W\dTZ]*|\S+@\S+")


def without_non_data_rows(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Leaves out blank rows, and turns the others that are no records into rejects, so that none vanishes unseen."""
    last: pa.RecordBatch | None = None
    is_first = True
    for piece in pieces:
        if isinstance(piece, Malformed):
            yield piece
            continue
        batch = _without_blank_rows(piece)
        repeats = _header_rows(batch)
        if repeats:
            yield from (Malformed(line, "it repeats the header") for line in repeats)
            batch = batch.filter(pc.invert(pc.is_in(batch[LINE], pa.array(repeats))))
        if is_first and len(batch):
            is_first, legend = False, _legend_length(batch)
            yield from (Malformed(line, "it describes the columns") for line in batch[LINE][:legend].to_pylist())
            batch = batch.slice(legend)
        if last is not None and len(batch) > _FOOTER_ROWS:
            yield last
            last = None
        last = batch if last is None else pa.concat_batches([last, batch])
    if last is not None:
        end = _footer_start(last)
        yield last.slice(0, end)
        yield from (Malformed(line, "it is a footer") for line in last[LINE][end:].to_pylist())


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    cells = batch.columns[:-1]
    if any(column.null_count == 0 for column in cells):
        return batch
    return batch.filter(reduce(pc.or_, (column.is_valid() for column in cells)))


def _header_rows(batch: pa.RecordBatch) -> list[int]:
    *names, _ = batch.schema.names
    if len(names) < 2:
        return []
    alike = batch.filter(pc.equal(batch.column(1), names[1])).to_pylist()
    return [row[LINE] for row in alike if all(column_id(row[name] or "") == column_id(name) for name in names)]


def _legend_length(batch: pa.RecordBatch) -> int:
    """How many of the first rows give units, formats or the columns' longer names."""
    rows = [list(row.values())[:-1] for row in batch.slice(0, _ROWS_COMPARED).to_pylist()]
    lengths = range(min(_LEGEND_ROWS, len(rows) - 1) if batch.num_columns > 2 else 0, 0, -1)
    return next((length for length in lengths if all(_is_legend(row, rows[length:]) for row in rows[:length])), 0)


def _is_legend(row: list[str | None], records: list[list[str | None]]) -> bool:
    """Words stand where the records have numbers, and nothing else in the row could be a record's own."""
    below = [[cell for cell in column if cell] for column in zip(*records, strict=True)]
    is_numeric = [bool(cells) and all(map(_NUMBER_OR_EMAIL.fullmatch, cells)) for cells in below]
    unexplained = [
        (cell, numeric) for cell, numeric in zip(row, is_numeric, strict=True) if cell and not _LEGEND.fullmatch(cell)
    ]
    labels = [cell for cell, numeric in unexplained if numeric]
    if any("@" in cell or re.search(r"(?<![a-zA-Z])\d|\d\d", cell) for cell, _ in unexplained):
        return False
    if len(labels) == len(unexplained):
        return True
    # A second row of names fills every column, each with other words.
    phrases = {phrase(cell) for cell in labels} - placeholders.IN_DETAILS
    return all(row) and len(records) > 2 and len(phrases) == len(labels) > 1


def _footer_start(batch: pa.RecordBatch) -> int:
    end = len(batch)
    while batch.num_columns > 2 and end > max(0, len(batch) - _FOOTER_ROWS) and _is_footer(batch, end - 1):
        end -= 1
    return end


def _is_footer(batch: pa.RecordBatch, row: int) -> bool:
    """A label with nothing but figures beside it, or a phrase that stands almost alone under a column of IDs."""
    cells = [(column, column[row].as_py()) for column in batch.columns[:-1] if column[row].is_valid]
    (column, label), others = cells[0], [value for _, value in cells[1:]]
    if (_TOTAL.fullmatch(label) or _NOTE.match(label)) and all(_FIGURE.fullmatch(value) for value in others):
        return True
    if len(others) > 1 or not _PHRASE.match(label) or not batch.column(0)[row].is_valid or row < 2:
        return False
    above = column[: max(2, row - _FOOTER_ROWS)]
    return not above.null_count and not pc.match_substring_regex(above, r" |^\D*$").true_count
