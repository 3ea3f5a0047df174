"""Runs survivorship on a few standardized records whose entities are given."""

from datetime import datetime, timedelta

import pyarrow as pa

from mdm_platform import tables
from mdm_platform.config.entities import EntityType
from mdm_platform.stages.survivorship import survive
from mdm_platform_tests.support.standardized import standardize

SOURCES = ("a", "b", "c")
START = datetime(2020, 1, 1)


def entity_type(fields, **settings):
    sources = {source: {"columns": {field: field for field in fields}} for source in SOURCES}
    return EntityType.model_validate({"kind": "person", "fields": fields, "sources": sources, **settings})


def record(reference, values=None, *, entity="E", day=0, **more):
    """`day` is when the record last changed, if that is known. Records are given oldest first."""
    source, source_id = reference.split(":")
    return {"source": source, "source_id": source_id, "entity_id": entity, "_day": day, **(values or {}), **more}


def override(reference, field, value, *, sequence=1, until=None):
    """With `until`, the override lasts while the sources give that value."""
    source, source_id = reference.split(":")
    return {
        "source": source,
        "source_id": source_id,
        "field": field,
        "value": value,
        "replaced": until,
        "until_changed": until is not None,
        "sequence": sequence,
    }


def prepare(engine, entity, records, *, primaries=(), overrides=(), extra_columns=()):
    rows = [{**row, "_rid": rid, **_times(row["_day"])} for rid, row in enumerate(records, 1)][::-1]
    texts = [(column, pa.string()) for column in ("source", "source_id", "_hash", *entity.fields, *extra_columns)]
    times = [(column, pa.timestamp("us")) for column in ("_created_at", "_updated_at", "_dated_at")]
    chosen = [record(reference, sequence=sequence) for sequence, reference in enumerate(primaries)]
    engine.register("records", pa.Table.from_pylist(rows, pa.schema([("_rid", pa.int64()), *texts, *times])))
    engine.register("crosswalk", pa.Table.from_pylist(rows, tables.CROSSWALK))
    engine.register("primaries", pa.Table.from_pylist(chosen, tables.PRIMARIES))
    engine.register("overrides", pa.Table.from_pylist(list(overrides), tables.OVERRIDES))
    return standardize(engine, entity, "US")["conventions"]


def _times(day):
    """A record of unknown age was loaded after all the others had changed."""
    dated = None if day is None else START + timedelta(day)
    return {"_created_at": START, "_updated_at": dated or START + timedelta(5000), "_dated_at": dated}


def golden_of(engine, entity, records, table="golden", **decisions):
    """Golden rows by entity ID."""
    survive(engine, entity, conventions=prepare(engine, entity, records, **decisions))
    return {row["entity_id"]: row for row in engine.rows(f"select * from {table}")}


def store(engine, folder, *names):
    """Keeps tables as a snapshot would, and returns what finds them."""
    for table in names:
        engine.write(f"select * from {table}", folder / table)
    return lambda table: folder / table if table in names else None


def lineage_of(engine, field, entity="E"):
    """Sorted pairs of SOURCE:ID and rule."""
    rows = [row for row in engine.rows("select * from lineage") if (row["entity_id"], row["field"]) == (entity, field)]
    return sorted((row["source"] and f"{row['source']}:{row['source_id']}", row["rule"]) for row in rows)
