"""Excel workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import pyarrow as pa

from mdm_platform.connectors.files.headers import HEAD_ROWS, column_names, find_header
from mdm_platform.connectors.files.rows import line_numbers, text_batch
from mdm_platform.connectors.files.typed import without_midnight
from mdm_platform.errors import InputError


def read_workbook(path: Path, sheet: str | None, expected: Sequence[str]) -> Iterator[pa.RecordBatch]:
    try:
        reader = fastexcel.read_excel(path)
        cells = reader.load_sheet(sheet or 0, header_row=None, skip_rows=0, dtypes="string").to_arrow()
    except fastexcel.FastExcelError:
        raise InputError("it is not a readable workbook.") from None
    rows = [[cell or "" for cell in row.values()] for row in cells.slice(0, HEAD_ROWS).to_pylist()]
    position = find_header(rows, expected)
    body = cells.slice(position + 1)
    yield text_batch(
        column_names(rows[position]), [without_midnight(c) for c in body.columns], line_numbers(position + 2, len(body))
    )
