"""The tables that stages exchange and snapshots store.

Columns that start with an underscore are internal, and exports leave them out.

Erasure finds a record's rows in any stored table by the names of its columns, so a table that holds keys or
personal values must have one of: a pair from `RECORD_COLUMNS`, a column that ends in `_rid`, `entity_id`, or `value`.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import pyarrow as pa

#: Finds a stored table of one entity type in a snapshot, by its name.
TableFinder = Callable[[str], Path | None]

#: What users can export for each entity type. Only types with `parent` have the last two.
PUBLISHED = (
    "golden", "golden_clean", "crosswalk", "lineage", "pairs", "duplicates", "merged_keys", "changes", "golden_changes",
    "id_events", "rejects", "golden_history", "hierarchy", "hierarchy_conflicts",
)  # fmt: skip

#: Takes an entity type's place in a snapshot, for the re-keyed fact tables.
FACTS = "_facts"

#: The pairs of columns that name a record.
RECORD_COLUMNS = (("source", "source_id"), ("left_source", "left_id"), ("right_source", "right_id"))

_TEXT, _INTEGER = pa.string(), pa.int64()
_RECORD = [("source", _TEXT), ("source_id", _TEXT)]
_PAIR = [("left_source", _TEXT), ("left_id", _TEXT), ("right_source", _TEXT), ("right_id", _TEXT)]

RECORD_KEYS = pa.schema(_RECORD)
PAIR_KEYS = pa.schema(_PAIR)
CROSSWALK = pa.schema([("_rid", _INTEGER), *_RECORD, ("entity_id", _TEXT), ("cluster_key", _TEXT)])
CHANGES = pa.schema([*_RECORD, ("old_entity_id", _TEXT), ("new_entity_id", _TEXT)])
ID_EVENTS = pa.schema([("snapshot", _INTEGER), ("event", _TEXT), ("entity_id", _TEXT), ("other_entity_id", _TEXT)])
GOLDEN_CHANGES = pa.schema(
    [
        ("snapshot", _INTEGER),
        ("entity_id", _TEXT),
        ("change", _TEXT),
        ("fields", pa.list_(_TEXT)),
        ("merged_into", _TEXT),
    ]
)

# The stewards' decisions in force. Where two compete, the higher `sequence` wins.
DECIDED_PAIRS = pa.schema([*_PAIR, ("decision", _TEXT), ("sequence", _INTEGER)])
PRIMARIES = pa.schema([*_RECORD, ("sequence", _INTEGER)])
#: A parent that is null says that the entity has none.
PARENTS = pa.schema([*_RECORD, ("parent_source", _TEXT), ("parent_id", _TEXT), ("sequence", _INTEGER)])
OVERRIDES = pa.schema(
    [
        *_RECORD,
        ("field", _TEXT),
        ("value", _TEXT),
        ("replaced", _TEXT),
        ("until_changed", pa.bool_()),
        ("sequence", _INTEGER),
    ]
)


def fact_column(header: str) -> str:
    """A fact table's name for a user's column. A leading underscore, as in `_id`, would make it an internal one."""
    return f"column{header}" if header.startswith("_") else header


def from_tuples(schema: pa.Schema, rows: Iterable[Sequence[object]]) -> pa.Table:
    return pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema)


def referring_column(source: str) -> str:
    """The column of `records` that holds the key of the record, in that source, to which a record refers."""
    return f"_ref__{source}"
