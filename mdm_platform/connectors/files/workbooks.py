"""Excel workbooks. Every cell is read as text, since a column's type may change on any row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.config.base import not_one_of
from mdm_platform.connectors.files.formulas import unwrap
from mdm_platform.connectors.files.headers import (
    HEAD_ROWS,
    check_header,
    column_names,
    count_expected,
    filled,
    find_header,
)
from mdm_platform.connectors.files.rows import line_numbers, text_batch
from mdm_platform.connectors.files.sheets import check_workbook, survey_sheet
from mdm_platform.connectors.files.typed import without_midnight
from mdm_platform.errors import InputError


@dataclass(frozen=True)
class _Table:
    sheet: str
    header: list[str]
    columns: list[pa.Array]
    first_row: int

    @property
    def cells(self) -> int:
        return len(self.header) + sum(len(column) - column.null_count for column in self.columns)


def read_workbook(path: Path, sheet: str | None, expected: Sequence[str]) -> Iterator[pa.RecordBatch]:
    table = _choose(_tables(path, sheet, expected), expected)
    check_header(table.header, expected)
    lines = line_numbers(table.first_row, len(table.columns[0]))
    columns = [unwrap(without_midnight(column)) for column in table.columns]
    yield text_batch(column_names(table.header), columns, lines)


def other_sheets(path: Path) -> list[str]:
    """The sheets of a readable workbook that hold a table too, besides the one that is read."""
    if len(fastexcel.read_excel(path).sheet_names) == 1:
        return []
    tables = _tables(path, None, ())
    return [table.sheet for table in tables if table is not _choose(tables, ()) and len(table.header) > 1]


def _tables(path: Path, sheet: str | None, expected: Sequence[str]) -> list[_Table]:
    check_workbook(path)
    try:
        reader = fastexcel.read_excel(path)
        if sheet is not None and sheet not in reader.sheet_names:
            raise InputError(not_one_of(sheet, reader.sheet_names, "one of its sheets"))
        names = [sheet] if sheet else reader.sheet_names
        return [table for name in names if (table := _table(path, reader, name, expected, hidden_too=bool(sheet)))]
    except (fastexcel.FastExcelError, KeyError, IndexError, ParseError):
        raise InputError("it is damaged, encrypted or not a workbook. Save it again as xlsx.") from None


def _choose(tables: list[_Table], expected: Sequence[str]) -> _Table:
    """The sheet with the expected columns, or else the first that is more than a page of notes."""
    if not tables:
        raise InputError("it is empty. Export it again; a sheet with no rows still needs its header.")
    found = [count_expected(table.header, expected) for table in tables]
    if max(found):
        best = [table for table, count in zip(tables, found, strict=True) if count == max(found)]
        if len(best) > 1:
            sheets = ", ".join(repr(table.sheet) for table in best)
            raise InputError(f"the sheets {sheets} all have the columns. Name one with `sheet` in mdm.yaml.")
        return best[0]
    tables = [table for table in tables if len(table.header) > 1] or tables
    return next(table for table in tables if 4 * table.cells >= max(other.cells for other in tables))


def _table(
    path: Path, reader: fastexcel.ExcelReader, sheet: str, expected: Sequence[str], *, hidden_too: bool
) -> _Table | None:
    survey = survey_sheet(path, sheet)
    loaded = reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string")
    if not loaded.width or not (hidden_too or loaded.visible == "visible"):
        return None
    columns = _in_full(reader, sheet, loaded.to_arrow().columns)
    for index, column in enumerate(loaded.selected_columns):
        columns[index] = _padded(columns[index], survey.padded.get(column.absolute_index, {}))
    top = zip(*(column[: 10 * HEAD_ROWS].fill_null("").to_pylist() for column in columns), strict=True)
    head = [(number, row) for number, row in enumerate(top, start=1) if filled(row)][:HEAD_ROWS]
    if not head:
        return None
    number, header = head[find_header([row for _, row in head], expected)]
    body = [column[number:] for column in columns]
    used = [index for index, column in enumerate(body) if header[index].strip() or column.null_count < len(column)]
    return _Table(sheet, [header[index] for index in used], [body[index] for index in used], number + 1)


def _in_full(reader: fastexcel.ExcelReader, sheet: str, columns: list[pa.Array]) -> list[pa.Array]:
    """As text, the reader rounds numbers to nine decimals. A spreadsheet shows 15 digits."""
    if not any(pc.match_substring_regex(column, r"^-?\d+\.\d{7,9}$").true_count for column in columns):
        return columns
    exact = reader.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_arrow().columns
    restored = []
    for column, numbers in zip(columns, exact, strict=True):
        decimals = pc.if_else(pc.match_substring_regex(column, r"^-?\d+\.\d{1,9}$"), column, None)
        rounded = pc.not_equal(decimals.cast(pa.float64()), numbers).fill_null(False)
        digits = pa.array([f"{number:.15g}" for number in numbers.filter(rounded).to_pylist()], pa.string())
        restored.append(pc.replace_with_mask(column, rounded, digits))
    return restored


def _padded(column: pa.Array, widths: dict[int, int]) -> pa.Array:
    if not widths:
        return column
    cells = enumerate(column.to_pylist())
    return pa.array(
        [cell.zfill(widths.get(row, 0)) if cell and cell.isdecimal() else cell for row, cell in cells], pa.string()
    )
