"""Finds the columns that a source's records are known and dated by."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.config.fields import Kind
from mdm_platform.connectors.files import LINE, Malformed, read_file
from mdm_platform.engines import DuckDBEngine
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.field_types import OWN_WORDS
from mdm_platform.profiling.meanings import Meanings
from mdm_platform.standardizers.conventions import Votes, date_order_in, date_vote_sql
from mdm_platform.standardizers.folding import words
from mdm_platform.standardizers.timestamps import timestamp_sql

_KIND_WORDS: dict[Kind, set[str]] = {
    "person": set(),
    "organization": {"company", "organization", "organisation", "org", "account", "supplier", "vendor"},
    "location": {"location", "site", "store", "place", "branch"},
    "product": {"product", "item", "article", "sku"},
}


def infer_key(file: Path, columns: list[Column], meanings: Meanings, kind: Kind) -> Column | None:
    """A column that is named like an ID, and tells apart all the rows of the whole file.

    Being unique is not enough: an email address is unique until someone changes it, and a row number until
    the file is sorted.
    """
    own = OWN_WORDS | _KIND_WORDS[kind] | {word.removesuffix("s") for word in words(columns[0].source)}
    named = [column for column in columns if meanings[column] == "id" or meanings[column] == "identifier/stock"]
    candidates = [
        *(column for column in named if column.words in (["id"], ["uuid"], ["guid"], ["key"], ["pk"])),
        *(column for column in named if column.mentions(own)),
        *(column for column in named if column is columns[0]),
    ]
    return next((column for column in dict.fromkeys(candidates) if _is_key(file, column.header)), None)


def _is_key(file: Path, header: str) -> bool:
    """Never blank, and repeated only where the whole row is."""
    keys = pa.chunked_array([_cells(batch, header) for batch in _batches(file)], pa.string())
    if keys.null_count:
        return False
    counts = pc.value_counts(keys)
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if not len(repeated):
        return True
    batches = (batch.filter(pc.is_in(batch[header], repeated)).drop_columns(LINE) for batch in _batches(file))
    rows = pa.concat_tables(map(pa.table, batches), promote_options="default")
    return bool(len(rows.group_by(rows.column_names).aggregate([])) == len(repeated))


def _batches(file: Path) -> Iterator[pa.RecordBatch]:
    return (piece for piece in read_file(file) if not isinstance(piece, Malformed))


def _cells(batch: pa.RecordBatch, header: str) -> pa.Array:
    return batch[header].cast(pa.string()) if header in batch.schema.names else pa.nulls(len(batch), pa.string())


def infer_time(columns: list[Column], meanings: Meanings, meaning: str, region: str | None) -> Column | None:
    """The `created` or `updated` column. One that loading could not read is not worth failing for."""
    named = (column for column in columns if meanings[column] == meaning and column.values)
    return next((column for column in named if _holds_times(column, region)), None)


def _holds_times(column: Column, region: str | None) -> bool:
    with DuckDBEngine() as engine:
        engine.register("written", pa.table({"value": column.values}))
        votes = engine.rows(f"select {date_vote_sql('value')} as vote, count(*) as votes from written group by 1")
        order = Votes({row["vote"]: row["votes"] for row in votes if row["vote"]}).settle(date_order_in(region))
        if order is None:
            return False
        return bool(engine.scalar(f"select count({timestamp_sql('value', order)}) from written") == len(column.values))
