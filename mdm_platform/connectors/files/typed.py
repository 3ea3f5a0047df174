"""Typed and nested Arrow columns, as Parquet and warehouses give them, written as faithful text."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mdm_platform.connectors.files.headers import column_names
from mdm_platform.connectors.files.limits import check_columns, check_expansion, check_nesting
from mdm_platform.connectors.files.rows import BATCH_ROWS, line_numbers, text_batch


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
    """Structs become columns with dotted names, and lists and maps become JSON."""
    leaves = [leaf for pair in zip(batch.schema.names, batch.columns, strict=True) for leaf in _leaves(*pair, 1)]
    names = column_names([name for name, _ in leaves])
    return text_batch(names, [column_as_text(column) for _, column in leaves], line_numbers(first_line, len(batch)))


def column_as_text(column: pa.Array) -> pa.Array:
    kind = column.type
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
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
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


def _floats(column: pa.Array) -> pa.Array:
    """Whole numbers are written in full: an ID or phone column with a gap in it is often stored as floats."""
    wide = column.cast(pa.float64())
    whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), 2.0**63))
    integers = pc.if_else(whole, wide, 0.0).cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(pc.is_nan(wide), None, pc.if_else(whole, integers, column.cast(pa.string())))
