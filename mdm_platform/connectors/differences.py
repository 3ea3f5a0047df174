"""Compares a published table with its edition before, so that a destination is sent only what changed."""

import secrets
from dataclasses import dataclass

import pyarrow as pa

from mdm_platform.connectors.editions import PublishedTable
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.layers import removed_by, unshared
from mdm_platform.engines.sql import name
from mdm_platform.store.checksums import checksum


@dataclass(frozen=True)
class Changes:
    """Delete every row with a changed key, and insert the new rows. The queries last as long as their engine."""

    keys_query: str
    """Has the column `_key`, which is null for rows whose key is null or empty."""
    rows_query: str
    keys: int
    old_rows: int
    new_rows: int
    has_blank_key: bool


def find_changes(engine: DuckDBEngine, table: PublishedTable, base: PublishedTable) -> Changes | None:
    """None if the two have different columns."""
    schemas = [engine.schema(f"({side.query})") for side in (table, base)]
    if schemas[0] != schemas[1]:
        return None
    changed, key = f"changed_{secrets.token_hex(4)}", f"nullif({name(table.key)}, '')"
    # DuckDB hashes some different lists alike, and the outer hash keeps rows that swap a value from cancelling out.
    cells = (f"to_json({name(c.name)})" if pa.types.is_nested(c.type) else name(c.name) for c in schemas[0])
    digest = f"hash(hash({', '.join(cells)}))::hugeint"
    only = f"where {name(table.key)} in ({suspects})" if (suspects := _suspects(engine, table, base)) else ""
    engine.create(
        changed,
        f"""
        with signed as (
            select {key} as _key, {digest} as _digest, 0 as _old, 1 as _new from ({table.query}) {only}
            union all select {key}, -{digest}, 1, 0 from ({base.query}) {only}
        )
        select _key, sum(_old) as _old, sum(_new) as _new from signed group by _key having sum(_digest) <> 0
        """,
    )
    (counts,) = engine.rows(f"""
        select count(*) as keys, coalesce(sum(_old), 0)::bigint as old_rows, coalesce(sum(_new), 0)::bigint as new_rows,
            count(*) > count(_key) as has_blank_key
        from {changed}
    """)
    rows = f"select * from ({table.query}) semi join {changed} on _key is not distinct from {key}"
    return Changes(f"select _key from {changed}", rows, **counts)


def _suspects(engine: DuckDBEngine, table: PublishedTable, base: PublishedTable) -> str | None:
    """A query for the only keys that can differ, if the two are stored as layers over the same files."""
    if not (table.folder and base.folder):
        return None
    layers = [*unshared(table.folder, base.folder, checksum), *unshared(base.folder, table.folder, checksum)]
    if not all(layer.number and layer.key == [table.key] for layer in layers):
        return None
    return f"from {engine.scan(removed_by(layers))}" if layers else "select '' where false"
