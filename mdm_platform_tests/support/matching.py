"""Runs standardization, linkage and clustering on a few rows, each written as `id|value|value...`."""

import hashlib
from datetime import datetime

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.clustering import cluster
from mdm_platform.stages.linkage import link
from mdm_platform_tests.support.standardized import standardize

DECIDED = pa.schema(
    [(name, pa.string()) for name in ("left_source", "left_id", "right_source", "right_id", "decision")]
)


def parse(text):
    return [[cell.strip() or None for cell in line.split("|")] for line in text.strip().splitlines()]


def entity_type(kind, fields, sources=None, **settings):
    columns = {name: name for name in fields}
    sources = {name: {"columns": columns, **more} for name, more in (sources or {"s": {}}).items()}
    return EntityType.model_validate({"kind": kind, "fields": fields, "sources": sources, **settings})


def stage(engine, entity, rows, references=None, updated=None):
    """An ID is `source:id`, or just the id where the source is `s`. `references` maps a source to {id: its key}."""
    keys = [row[0].split(":") if ":" in row[0] else ["s", row[0]] for row in rows]
    columns = {"source": [key[0] for key in keys], "source_id": [key[1] for key in keys]}
    columns["_hash"] = [hashlib.md5(repr(row).encode()).hexdigest() for row in rows]
    for place, field in enumerate(entity.fields, 1):
        columns[field] = [row[place] if place < len(row) else None for row in rows]
    for target, pointers in (references or {}).items():
        columns[f"_ref__{target}"] = [pointers.get(row[0]) for row in rows]
    table = pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()})
    times = pa.array([(updated or {}).get(row[0], datetime(2024, 1, 1)) for row in rows], pa.timestamp("us"))
    engine.register("arrived", table.append_column("_created_at", times).append_column("_updated_at", times))
    engine.number("records", "select * from arrived", order_by=["source", "source_id"], column="_rid")
    standardize(engine, entity, "US")
    engine.register("decided_pairs", DECIDED.empty_table())


def groups(engine, entity, linkage, decisions=()):
    """Cluster under decisions written as (id, id, decision), and return the sets of IDs."""
    decided = [dict(zip(DECIDED.names, (*_key(a), *_key(b), decision), strict=True)) for a, b, decision in decisions]
    engine.register("decided_pairs", pa.Table.from_pylist(decided, DECIDED))
    cluster(engine, entity, linkage)
    members = {}
    for row in engine.rows("select c.cluster, s.source, s.source_id from clusters c join standardized s using (_rid)"):
        members.setdefault(row["cluster"], set()).add(f"{row['source']}:{row['source_id']}".removeprefix("s:"))
    return {frozenset(ids) for ids in members.values()}


def resolve(engine, folder, entity, rows, **staging):
    stage(engine, entity, rows, **staging)
    return groups(engine, entity, link(engine, entity, model=None, scratch=folder))


def sets(*written):
    return {frozenset(ids.split()) for ids in written}


def _key(record):
    return record.split(":") if ":" in record else ("s", record)
