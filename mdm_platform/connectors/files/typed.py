"""Typed and nested Arrow columns, as Parquet and warehouses give them, written as faithful text."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mdm_platform.connectors.files.headers import column_names
from mdm_platform.connectors.files.limits import MAX_CELL_CHARACTERS, check_columns, check_expansion, check_nesting
from mdm_platform.connectors.files.rows import BATCH_ROWS, line_numbers, text_batch

#: Up to this many decimals are taken to be meant, as in a price. More are only a warehouse's default.
_MEANT_SCALE = 4


def read_parquet(path: Path) -> Iterator[pa.RecordBatch]:
    metadata, size = pq.read_metadata(path), path.stat().st_size
    groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
    check_columns(metadata.num_columns)
    check_expansion(size, metadata.num_rows + sum(group.total_byte_size for group in groups))
    texts = [field.name for field in pq.read_schema(path) if field.type in (pa.string(), pa.large_string())]
    with pq.ParquetFile(path, read_dictionary=texts) as file:
        batches = _measured(file.iter_batches(BATCH_ROWS), size)
        yield from as_texts(chain([pa.RecordBatch.from_pylist([], file.schema_arrow)], batches))


def _measured(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """A long text is stored once however many rows hold it, so it is counted before it is spelt out."""
    for batch in batches:
        coded = [column for column in batch.columns if pa.types.is_dictionary(column.type)]
        lengths = (pc.binary_length(column_as_text(column.dictionary)).take(column.indices) for column in coded)
        check_expansion(size, sum(pc.sum(length).as_py() or 0 for length in lengths))
        yield batch


def as_texts(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    line = 1
    for batch in batches:
        yield as_text(batch, line)
        line += len(batch)


def as_text(batch: pa.RecordBatch, first_line: int = 1) -> pa.RecordBatch:
    """Structs become columns with dotted names, and lists and maps become JSON. A decimal's field notes its scale."""
    leaves = [leaf for pair in zip(batch.schema.names, batch.columns, strict=True) for leaf in _leaves(*pair, 1)]
    names = column_names([name for name, _ in leaves])
    texts = text_batch(names, [column_as_text(column) for _, column in leaves], line_numbers(first_line, len(batch)))
    fields = list(texts.schema)
    for position, (_, column) in enumerate(leaves):
        if pa.types.is_decimal(column.type):
            fields[position] = fields[position].with_metadata({"scale": str(column.type.scale)})
    return pa.record_batch(texts.columns, schema=pa.schema(fields))


def column_as_text(column: pa.Array) -> pa.Array:
    """Any column has a text: a load keeps them all, and must not fail for one that nobody maps."""
    try:
        return _by_type(column)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid, pa.ArrowTypeError, OverflowError, ValueError):
        return pa.array([_as_printed(column, row) for row in range(len(column))], pa.string())


def _as_printed(column: pa.Array, row: int) -> str | None:
    """As Arrow prints a value that has no text or Python form, such as a list of dates past the year 9999."""
    if not column[row].is_valid:
        return None
    printed = column.slice(row, 1).to_string(skip_new_lines=True, container_window=MAX_CELL_CHARACTERS)
    return str(printed).removeprefix("[").removesuffix("]")


def _by_type(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_run_end_encoded(kind):
        return column_as_text(pc.run_end_decode(column))
    if pa.types.is_decimal(kind):
        return _decimals(column)
    if pa.types.is_interval(kind):
        return pa.array([value and _interval(*value) for value in column.to_pylist()], pa.string())
    if pa.types.is_dictionary(kind):
        return column_as_text(column.dictionary_decode())
    if isinstance(kind, pa.UuidType):
        return pa.array([value and str(value) for value in column.to_pylist()], pa.string())
    if isinstance(kind, pa.BaseExtensionType):
        return column_as_text(column.storage)
    if pa.types.is_nested(kind):
        return pa.array([json_text(value) if value else None for value in column.to_pylist()], pa.string())
    if pa.types.is_floating(kind):
        return _floats(column)
    if pa.types.is_timestamp(kind):
        return without_midnight(_times(column.cast(pa.timestamp(kind.unit))))
    if pa.types.is_time(kind):
        return _times(column)
    if kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return pa.array(
            [value and value.decode(errors="backslashreplace") for value in column.to_pylist()], pa.string()
        )
    return column.cast(pa.string())


def without_midnight(column: pa.Array) -> pa.Array:
    """Spreadsheets and data frames keep a date as its midnight."""
    return pc.replace_substring_regex(column, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")


def _leaves(name: str, column: pa.Array, depth: int) -> Iterator[tuple[str, pa.Array]]:
    if not pa.types.is_struct(column.type):
        check_nesting(depth + _depth(column.type))
        yield name, column
        return
    for field, child in zip(column.type, column.flatten(), strict=True):
        yield from _leaves(f"{name}.{field.name}", child, depth + 1)


def _depth(kind: pa.DataType) -> int:
    return max((1 + _depth(kind.field(number).type) for number in range(kind.num_fields)), default=0)


def json_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _times(column: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")


def _interval(months: int, days: int, nanoseconds: int) -> str:
    """ISO 8601."""
    return f"P{months}M{days}DT{Decimal(nanoseconds).scaleb(-9).normalize():f}S"


def _decimals(column: pa.Array) -> pa.Array:
    """Without padding: warehouses keep IDs, phone numbers and flags as decimals."""
    texts = column.cast(pa.string())
    has_exponent = pc.match_substring(texts, "E").fill_null(False)
    if has_exponent.true_count:
        written = pc.dictionary_encode(texts.filter(has_exponent))
        in_full = pa.array([f"{Decimal(text):f}" for text in written.dictionary.to_pylist()], pa.string())
        texts = pc.replace_with_mask(texts, has_exponent, in_full.take(written.indices))
    if column.type.scale > _MEANT_SCALE:
        return pc.utf8_rtrim(pc.utf8_rtrim(texts, "0"), ".")
    return pc.replace_substring_regex(texts, r"\.0+$", "")


def _floats(column: pa.Array) -> pa.Array:
    """Whole numbers are written in full: an ID or phone column with a gap in it is often stored as floats."""
    wide = column.cast(pa.float64())
    whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
    integers = pc.if_else(whole, wide, 0.0).cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(pc.is_nan(wide), None, pc.if_else(whole, integers, column.cast(pa.string())))
