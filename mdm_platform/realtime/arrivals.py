"""Reads a record that an application sent."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from mdm_platform.config.base import not_one_of
from mdm_platform.config.entities import EntityType
from mdm_platform.config.sources import Source
from mdm_platform.connectors.files import find_column
from mdm_platform.connectors.files.limits import MAX_COLUMNS
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.keys import joined_key
from mdm_platform.store.submissions import Submission
from mdm_platform.tables import referring_column
from mdm_platform.times import iso_time, now

LONGEST_VALUE = 100_000

Cells = dict[str, str | None]


@dataclass(frozen=True)
class Arrival:
    source: str
    values: Cells
    """By field."""
    source_id: str | None = None
    references: dict[str, str] = field(default_factory=dict)
    """Keys of other records, by their source."""
    updated_at: datetime = field(default_factory=now)


def source_of(entity: EntityType, name: str) -> Source:
    if name not in entity.sources:
        raise InputError(not_one_of(name, entity.sources, "a source of this entity type"))
    return entity.sources[name]


def read_cells(record: Mapping[str, object], columns: Collection[str]) -> Cells:
    """These columns' text, however the record spells their names. Its other columns are left out."""
    if len(record) > MAX_COLUMNS:
        raise InputError(f"The record has more than the limit of {MAX_COLUMNS:,} columns.")
    found = {column: column if column in record else find_column(column, record) for column in columns}
    if record and not any(found.values()):
        raise InputError(f"The record has none of the expected columns: {', '.join(found)}.")
    return {column: _cell(column, record[sent]) if sent else None for column, sent in found.items()}


def from_cells(name: str, source: Source, cells: Cells, at: datetime) -> Arrival:
    """`at` stands in for a time of change that the record does not give."""
    references = {target: key for column, target in reversed(source.references.items()) if (key := cells[column])}
    parts = [cells[column] or "" for column in source.key]
    return Arrival(
        name,
        {field: cells[column] for field, column in source.columns.items()},
        joined_key(parts) if any(parts) else None,
        references,
        iso_time(cells.get(source.updated or "") or "") or at,
    )


def from_submission(entity: EntityType, stored: Submission) -> Arrival:
    source = entity.sources[stored.source]
    cells = read_cells(dict.fromkeys(source.needed_columns) | stored.record, source.needed_columns)
    return replace(from_cells(stored.source, source, cells, stored.submitted_at), source_id=stored.source_id)


def from_stored(entity: EntityType, row: Mapping[str, Any]) -> Arrival:
    """From a row with the columns of `records`."""
    targets = entity.sources[row["source"]].references.values()
    references = {target: key for target in targets if (key := row.get(referring_column(target)))}
    values = {field: row[field] for field in entity.fields}
    return Arrival(row["source"], values, row["source_id"], references, row["_updated_at"] or now())


def from_fields(entity: EntityType, values: Mapping[str, object], source: str | None) -> Arrival:
    """Without a source, the values are read as the source that has the most of those fields would write them."""
    cells = read_cells(values, entity.fields)
    given = {field for field, value in cells.items() if value}
    source = source or max(entity.sources, key=lambda name: len(given.intersection(entity.sources[name].columns)))
    source_of(entity, source)
    return Arrival(source, cells)


def _cell(column: str, value: object) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str | int | float):
        raise InputError(f"'{column}' must be text, a number or null.")
    written = str(value).lower() if isinstance(value, bool) else str(value)
    if len(written) > LONGEST_VALUE:
        raise InputError(f"'{column}' is longer than the limit of {LONGEST_VALUE:,} characters.")
    try:
        written.encode()
    except UnicodeEncodeError:
        raise InputError(f"'{column}' is not valid Unicode.") from None
    return written.replace("\0", "").strip() or None
