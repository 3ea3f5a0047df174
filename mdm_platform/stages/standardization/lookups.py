"""Cleans each distinct value of a field once: the regular ones in SQL, the rest in Python."""

from functools import partial

import pyarrow as pa

from mdm_platform.config.fields import Field
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text, texts
from mdm_platform.standardizers.expressions import among, matches
from mdm_platform.standardizers.fields import STANDARDIZERS, clean_value, own_placeholders

_ARROW_TYPES = {"text": pa.string(), "texts": pa.list_(pa.string()), "flag": pa.bool_()}
_SQL_TYPES = {"text": "varchar", "texts": "varchar[]", "flag": "boolean"}
#: Fewer values than this are cleaned sooner in Python than a shortcut's SQL is planned.
_WORTH_A_SHORTCUT = 1_000


def build_lookup(engine: Engine, table: str, values: str, field: Field, convention: str) -> tuple[str, list[str]]:
    """Clean the distinct values that the query `values` gives in its column `value`.

    Returns a query with one row for each value, holding `value` and the standardizer's outputs, and the
    tables behind it, whose names begin with `table`.
    """
    standardizer = STANDARDIZERS[field.type]
    columns = names(["value", *standardizer.outputs])
    schema = _schema(field)
    in_python = partial(_clean_batch, field, convention, schema)
    if standardizer.shortcut is None:
        engine.map_batches(table, values, in_python, schema)
        return f"select {columns} from {table}", [table]
    tried = f"{table}_tried"
    engine.create(tried, shortcut_sql(values, field, convention))
    engine.map_batches(table, f"select value from {tried} where not regular", in_python, schema)
    return f"select {columns} from {tried} where regular union all select {columns} from {table}", [tried, table]


def build_mixed_lookup(engine: Engine, table: str, values: str, field: Field) -> tuple[str, list[str]]:
    """Like `build_lookup`, where each value has its own `convention`. That column comes first in the result."""
    listed, rare = f"{table}_values", f"{table}_rare"
    engine.create(listed, values)
    common = engine.rows(f"select convention from {listed} group by convention having count(*) >= {_WORTH_A_SHORTCUT}")
    conventions = sorted(row["convention"] for row in common)
    others = f"select * from {listed}" + (f" where convention not in ({texts(conventions)})" if conventions else "")
    schema = _schema(field).insert(0, pa.field("convention", pa.string()))
    engine.map_batches(rare, others, partial(_clean_mixed_batch, field, schema), schema)
    queries, tables = [f"select {names(schema.names)} from {rare}"], [listed, rare]
    for number, convention in enumerate(conventions):
        alike = f"select value from {listed} where convention = {text(convention)}"
        query, made = build_lookup(engine, f"{table}_{number}", alike, field, convention)
        queries.append(f"select {text(convention)}, * from ({query}) as cleaned")
        tables += made
    return " union all ".join(queries), tables


def _schema(field: Field) -> pa.Schema:
    outputs = STANDARDIZERS[field.type].outputs
    return pa.schema({"value": pa.string()} | {part: _ARROW_TYPES[kind] for part, kind in outputs.items()})


def shortcut_sql(values: str, field: Field, convention: str) -> str:
    """Every value, whether it is `regular`, and outputs that are right if it is. The type must have a shortcut."""
    make_shortcut = STANDARDIZERS[field.type].shortcut
    assert make_shortcut
    shortcut, query, known = make_shortcut(convention), values, ["value"]
    for step in shortcut.steps:
        added = ", ".join(f"{expression} as {name(column)}" for column, expression in step.items())
        query = f"select {names(known)}, {added} from ({query}) as step_{len(known)}"
        known += step
    outputs = (
        name(part)
        if part in known
        else f"cast({'true' if part == 'valid' else 'null'} as {_SQL_TYPES[kind]}) as {name(part)}"
        for part, kind in STANDARDIZERS[field.type].outputs.items()
    )
    regular = f"{matches('value', shortcut.shape)} and not ({shortcut.unless})"
    if longest := STANDARDIZERS[field.type].longest:
        regular += f" and length(value) <= {longest}"
    if missing := own_placeholders(field, convention):
        regular += f" and not {among('clean', missing)}"
    return f"select value, coalesce({regular}, false) as regular, {', '.join(outputs)} from ({query}) as steps"


def _clean_batch(field: Field, convention: str, schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    missing = own_placeholders(field, convention)
    values = batch.column("value").cast(pa.string())
    cleaned = [clean_value(field, convention, missing, value) for value in values.to_pylist()]
    outputs = pa.array(cleaned, pa.struct(list(schema)[1:])).flatten()
    return pa.RecordBatch.from_arrays([values, *outputs], schema=schema)


def _clean_mixed_batch(field: Field, schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    conventions, values = (batch.column(column).cast(pa.string()) for column in ("convention", "value"))
    missing = {convention: own_placeholders(field, convention) for convention in conventions.unique().to_pylist()}
    cleaned = [
        clean_value(field, convention, missing[convention], value)
        for convention, value in zip(conventions.to_pylist(), values.to_pylist(), strict=True)
    ]
    outputs = pa.array(cleaned, pa.struct(list(schema)[2:])).flatten()
    return pa.RecordBatch.from_arrays([conventions, values, *outputs], schema=schema)
