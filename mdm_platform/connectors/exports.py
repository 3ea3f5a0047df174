"""Writes a table for people and other programs: CSV, Parquet, JSON Lines or xlsx."""

import sys
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mdm_platform.connectors.files.formulas import escape
from mdm_platform.connectors.files.typed import json_text
from mdm_platform.errors import InputError
from mdm_platform.store.files import replacing

_SHEET_ROWS = 1_048_576
_SHEET_CELL_CHARACTERS = 32_767
#: Spreadsheets have no earlier dates, or count them wrongly.
_FIRST_SHEET_DATE = date(1900, 3, 1)
#: A date in a narrower column shows as ####.
_DATE_WIDTH = 11


def write_table(table: pa.Table | pa.RecordBatchReader, output: Path | None = None) -> int:
    """Write CSV to standard output, or a file in the format that its name ends in. Returns the number of rows.

    A file appears whole or not at all.
    """
    source = table.to_reader() if isinstance(table, pa.Table) else table
    lengths = []

    def counted() -> Iterator[pa.RecordBatch]:
        for batch in source:
            lengths.append(len(batch))
            yield batch

    reader = pa.RecordBatchReader.from_batches(source.schema, counted())
    if output is None:
        sys.stdout.flush()
        _write_csv(reader, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        _write_file(reader, output)
    return sum(lengths)


def _write_file(reader: pa.RecordBatchReader, output: Path) -> None:
    write = _WRITERS.get(output.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write {output}: its name must end in one of {', '.join(_WRITERS)}.")
    with replacing(output) as file:
        write(reader, file)


def _write_csv(reader: pa.RecordBatchReader, file: IO[bytes]) -> None:
    file.write(_csv_lines([pa.array([name]) for name in reader.schema.names]))
    for batch in reader:
        file.write(_csv_lines([_text(column) for column in batch.columns]))


def _csv_lines(columns: list[pa.Array]) -> bytes:
    """Arrow's own writer quotes every text. Semicolons and tabs are quoted for spreadsheets that split on them."""
    cells = []
    for column in map(escape, columns):
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
        cells.append(pc.if_else(pc.match_substring_regex(column, r'[",;\t\r\n]|^ '), quoted, column))
    lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist()
    return "".join(f"{line}\n" for line in lines).encode()


def _text(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array([None if value is None else json_text(value) for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _write_json_lines(reader: pa.RecordBatchReader, file: IO[bytes]) -> None:
    for batch in reader:
        file.write("".join(f"{json_text(row)}\n" for row in batch.to_pylist()).encode())


def _write_parquet(reader: pa.RecordBatchReader, file: IO[bytes]) -> None:
    with pq.ParquetWriter(file, reader.schema) as writer:
        for batch in reader:
            writer.write_batch(batch)


def _write_workbook(reader: pa.RecordBatchReader, file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        as_date = workbook.add_format({"num_format": "yyyy-mm-dd"})
        for column, field in enumerate(reader.schema):
            if pa.types.is_date(field.type):
                sheet.set_column(column, column, _DATE_WIDTH)
        for row, values in enumerate(_sheet_rows(reader)):
            for column, value in enumerate(values):
                if isinstance(value, str):
                    _write_text(sheet, row, column, value)
                elif isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif isinstance(value, date):
                    _write_date(sheet, row, column, value, as_date)
                elif value is not None:
                    sheet.write_number(row, column, value)


def _write_date(sheet: Any, row: int, column: int, value: date, as_date: Any) -> None:
    if value < _FIRST_SHEET_DATE:
        sheet.write_string(row, column, value.isoformat())
    else:
        sheet.write_datetime(row, column, value, as_date)


def _write_text(sheet: Any, row: int, column: int, value: str) -> None:
    if len(value) > _SHEET_CELL_CHARACTERS:
        raise InputError(
            f"Row {row + 1} has a cell longer than the {_SHEET_CELL_CHARACTERS:,} characters that xlsx allows. "
            "Export to .csv, .parquet or .jsonl."
        )
    if value.startswith("<r>") and value.endswith("</r>"):
        # XlsxWriter takes such a text for its own markup, and would copy it into the sheet's XML unescaped.
        sheet.write_rich_string(row, column, value[:1], value[1:2], value[2:])
    else:
        sheet.write_string(row, column, value)


def _sheet_rows(reader: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    yield tuple(reader.schema.names)
    rows = 1
    for batch in reader:
        rows += len(batch)
        if rows > _SHEET_ROWS:
            raise InputError(f"An xlsx sheet holds at most {_SHEET_ROWS:,} rows. Export to .csv, .parquet or .jsonl.")
        columns = [column if _has_own_cells(column.type) else _text(column) for column in batch.columns]
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def _has_own_cells(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind in (pa.bool_(), pa.date32()))


_WRITERS: dict[str, Callable[[pa.RecordBatchReader, IO[bytes]], None]] = {
    ".csv": _write_csv,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
    ".xlsx": _write_workbook,
}
