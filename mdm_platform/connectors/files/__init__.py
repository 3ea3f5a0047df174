"""Reads users' files as text: CSV, TSV, xlsx, Parquet, JSON and JSON Lines."""

from mdm_platform.config.encodings import code_page
from mdm_platform.connectors.files.headers import column_id, find_column
from mdm_platform.connectors.files.reading import (
    feed_name,
    is_data_file,
    read_file,
    read_sample,
    read_table,
    source_name,
    table_name,
    unread_sheets,
)
from mdm_platform.connectors.files.rows import LINE, Malformed, Piece
from mdm_platform.connectors.files.typed import as_texts

__all__ = [
    "LINE",
    "Malformed",
    "Piece",
    "as_texts",
    "code_page",
    "column_id",
    "feed_name",
    "find_column",
    "is_data_file",
    "read_file",
    "read_sample",
    "read_table",
    "source_name",
    "table_name",
    "unread_sheets",
]
