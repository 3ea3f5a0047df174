"""Cleans each distinct value of a field once: the regular ones in SQL, the rest in Python."""

from functools import partial

import pyarrow as pa

from mdm_platform.config.fields import Field
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names
from mdm_platform.standardizers.base import Shortcut
from mdm_platform.standardizers.expressions import among, matches
from mdm_platform.standardizers.fields import STANDARDIZERS, clean_value, own_placeholders

_ARROW_TYPES = {"text": pa.string(), "texts": pa.list_(pa.string()), "flag": pa.bool_()}
_SQL_TYPES = {"text": "varchar", "texts": "varchar[]", "flag": "boolean"}


def build_lookup(engine: Engine, table: str, values: str, field: Field, convention: str) -> tuple[str, list[str]]:
    """Clean the distinct values that the query `values` gives in its column `value`.

    Returns a query with one row for each value, holding `value` and the standardizer's outputs, and the
    tables behind it, whose names begin with `table`.
    """
    standardizer = STANDARDIZERS[field.type]
    columns = names(["value", *standardizer.outputs])
    schema = pa.schema(
        {"value": pa.string()} | {part: _ARROW_TYPES[kind] for part, kind in standardizer.outputs.items()}
    )
    in_python = partial(_clean_batch, field, convention, schema)
    if standardizer.shortcut is None:
        engine.map_batches(table, values, in_python, schema)
        return f"select {columns} from {table}", [table]
    tried = f"{table}_tried"
    engine.create(tried, _shortcut_sql(values, standardizer.shortcut(convention), field, convention))
    engine.map_batches(table, f"select value from {tried} where not regular", in_python, schema)
    return f"select {columns} from {tried} where regular union all select {columns} from {table}", [tried, table]


def _shortcut_sql(values: str, shortcut: Shortcut, field: Field, convention: str) -> str:
    """Every value, whether it is regular, and outputs that are right if it is."""
    query, known = values, ["value"]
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
