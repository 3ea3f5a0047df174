"""What the footers of stored tables tell without a Spark job."""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def address(file: Path) -> str:
    """A cluster's default file system may be another, and Spark reads every path as a pattern."""
    return "file://" + re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", str(file.absolute()))


def row_count(files: Iterable[Path]) -> int:
    return sum(pq.read_metadata(file).num_rows for file in files)


def united_schema(files: Iterable[Path]) -> pa.Schema:
    """The files of one folder have the same columns."""
    fields: dict[str, pa.Field] = {}
    for file in {file.parent: file for file in files}.values():
        for field in pq.read_schema(file):
            fields.setdefault(field.name.lower(), field)
    return portable(fields.values())


def portable(fields: Iterable[pa.Field]) -> pa.Schema:
    """These columns in types that Spark has, and all nullable, so that equal types compare equal."""
    return pa.schema([(field.name, _portable(field.type)) for field in fields])


def _portable(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_list(kind):
        return pa.list_(_portable(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct(portable(kind))
    return pa.decimal128(20) if kind == pa.uint64() else kind
