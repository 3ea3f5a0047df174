"""Chooses a file's reader by its name, and names the file in whatever goes wrong."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from mdm_platform.config.encodings import encoding_of
from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files.decoding import telling_bytes
from mdm_platform.connectors.files.delimited import read_delimited
from mdm_platform.connectors.files.documents import read_json
from mdm_platform.connectors.files.headers import find_column
from mdm_platform.connectors.files.limits import MAX_MALFORMED_ROWS
from mdm_platform.connectors.files.non_data_rows import without_non_data_rows
from mdm_platform.connectors.files.rows import LINE, Malformed, Piece
from mdm_platform.connectors.files.typed import read_parquet
from mdm_platform.errors import InputError
from mdm_platform.standardizers.folding import words
from mdm_platform.tables import PUBLISHED

_DELIMITED = (".csv", ".tsv", ".tab", ".psv", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOK = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile, pa.ArrowInvalid, pa.ArrowNotImplementedError)


def is_data_file(path: Path) -> bool:
    suffix = _plain(path).suffix.lower()
    return suffix in _DELIMITED + _JSON or path.suffix.lower() in _WORKBOOK + _PARQUET


def source_name(path: Path) -> str:
    """`crm` for `exports/crm.csv.gz`."""
    return _plain(path).stem


def table_name(path: Path) -> str:
    """`open_invoices` for `Open Invoices.csv`. Unlike a source, a fact table has a name that any warehouse takes."""
    name = "_".join(words(source_name(path)))
    return (name if name[:1].isalpha() and name not in PUBLISHED else f"table_{name}")[:63].rstrip("_")


def feed_name(path: Path, settings: Settings) -> str:
    """The source or fact table that a file is named after."""
    is_table = source_name(path) not in settings.feeds and table_name(path) in settings.facts
    return table_name(path) if is_table else source_name(path)


def read_file(
    path: Path, feed: Feed | None = None, *, expected: Sequence[str] = (), region: str | None = None
) -> Iterator[Piece]:
    """Stream a file's rows in batches of text, and the rows that could not be read.

    A batch's last column is `LINE`. The batches of a JSON file may differ in their other columns.
    The names in `expected` help to find the header and the sheet. `region` is the project's.
    """
    malformed = 0
    try:
        for piece in _pieces(path, feed or Feed(), expected, region):
            malformed += isinstance(piece, Malformed)
            if isinstance(piece, Malformed) and malformed > MAX_MALFORMED_ROWS:
                raise InputError(
                    f"it has more than the limit of {MAX_MALFORMED_ROWS:,} malformed rows, such as line "
                    f"{piece.line}: {piece.reason}. Export it again."
                )
            yield piece
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    except (*_DAMAGE, OSError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, cut short or not what its name says"
        raise InputError(f"Cannot read {path}: {cause}. Check the file, or export it again.") from None


def read_table(
    path: Path, *, required: Sequence[str] = (), optional: Sequence[str] = (), region: str | None = None
) -> pa.Table:
    """A whole list, such as decisions or a truth file: the named columns as spelt here, then `LINE`.

    Every row counts, so a malformed one is an error. An absent optional column is null.
    """
    tables = []
    for piece in read_file(path, expected=required, region=region):
        if isinstance(piece, Malformed):
            raise InputError(f"Cannot read line {piece.line} of {path}: {piece.reason}. Correct or remove it.")
        tables.append(pa.table(piece))
    if not tables:
        return pa.schema([*((name, pa.string()) for name in [*required, *optional]), (LINE, pa.int64())]).empty_table()
    table = pa.concat_tables(tables, promote_options="default")
    found = {name: find_column(name, set(table.column_names) - {LINE}) for name in [*required, *optional]}
    if missing := [name for name in required if not found[name]]:
        raise InputError(f"{path} has no column {', '.join(missing)}. It needs: {', '.join(required)}.")
    columns = {name: table[column] if column else pa.nulls(len(table), pa.string()) for name, column in found.items()}
    return pa.table({**columns, LINE: table[LINE]})


def read_sample(path: Path, feed: Feed | None = None, *, rows: int, region: str | None = None) -> pa.Table:
    """Up to so many of a file's first readable rows, with all its columns."""
    tables = [pa.table({})]
    for piece in read_file(path, feed, region=region):
        if not isinstance(piece, Malformed):
            tables.append(pa.table(piece).drop_columns(LINE))
            if sum(map(len, tables)) >= rows:
                break
    return pa.concat_tables(tables, promote_options="default").slice(0, rows)


def unread_sheets(path: Path) -> list[str]:
    """The further tables of a workbook."""
    if path.suffix.lower() not in _WORKBOOK:
        return []
    from mdm_platform.connectors.files.workbooks import other_sheets

    return other_sheets(path)


def _plain(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _pieces(path: Path, feed: Feed, expected: Sequence[str], region: str | None) -> Iterator[Piece]:
    if path.is_dir():
        raise InputError("it is a folder. Name the files in it.")
    if not is_data_file(path):
        raise InputError("its name must end in .csv, .tsv, .txt, .json or .jsonl (also with .gz), .xlsx or .parquet.")
    if not path.stat().st_size:
        raise InputError("it is empty (0 bytes). Export it again, or remove it.")
    suffix = _plain(path).suffix.lower()
    if suffix in _PARQUET:
        return read_parquet(path)
    if suffix in _WORKBOOK:
        from mdm_platform.connectors.files.workbooks import read_workbook

        return without_non_data_rows(read_workbook(path, feed.sheet, expected))
    encoding = feed.encoding or encoding_of(telling_bytes(path), feed.region or region)
    if suffix in _JSON:
        return read_json(path, encoding, expected)
    return without_non_data_rows(read_delimited(path, encoding, feed.delimiter, expected))
