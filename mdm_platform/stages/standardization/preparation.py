"""Adds to the records what must be known before their values are cleaned."""

from collections.abc import Mapping
from functools import partial

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.stages.standardization.lookups import build_lookup
from mdm_platform.standardizers.conventions import ROW_COUNTRIES, Conventions
from mdm_platform.standardizers.expressions import among
from mdm_platform.standardizers.fields import country_fields
from mdm_platform.standardizers.rewriting import cleaned_sql, mapped, text_column

REWRITTEN = "rewritten_records"

_MAPPED = pa.schema([("value", pa.string()), ("text", pa.string()), ("mapped", pa.bool_())])


def rewrite_records(engine: Engine, entity: EntityType) -> list[str]:
    """Names REWRITTEN: `records` with the results of each `clean` and `map`. Returns the tables made."""
    columns, joins, tables = ["records.*"], [], [REWRITTEN]
    cleaned = {column: field for column, field in entity.fields.items() if field.is_rewritten}
    for number, (column, field) in enumerate(cleaned.items()):
        table = f"rewritten_values_{number}"
        values = f"select distinct {name(column)} as value from records where {name(column)} is not null"
        query = f"select value, {cleaned_sql('value', field)} as text from ({values}) as written"
        if field.map is None:
            engine.create(table, query)
        else:
            engine.map_batches(table, query, partial(_map_batch, field.standards), _MAPPED)
        parts = ["text"] if field.map is None else ["text", "mapped"]
        columns += [f"{table}.{part} as {name(f'{column}__{part}')}" for part in parts]
        joins.append(f"left join {table} on {table}.value = records.{name(column)}")
        tables.append(table)
    engine.view(REWRITTEN, f"select {', '.join(columns)} from records {' '.join(joins)}")
    return tables


def _map_batch(standards: Mapping[str, str], batch: pa.RecordBatch) -> pa.RecordBatch:
    found = [(None, None) if cleaned is None else mapped(standards, cleaned) for cleaned in batch["text"].to_pylist()]
    texts, known = (pa.array([pair[at] for pair in found], _MAPPED.types[at + 1]) for at in (0, 1))
    return pa.RecordBatch.from_arrays([batch["value"].cast(pa.string()), texts, known], schema=_MAPPED)


def convention_sql(conventions: Conventions, field: str) -> str:
    """The convention of a record's source."""
    branches = [f"when {text(source)} then {text(of.get(field, ''))}" for source, of in conventions.items()]
    return f"case records.source {' '.join(branches)} else '' end" if branches else "''"


def add_row_conventions(
    engine: Engine, table: str, entity: EntityType, conventions: Conventions, records: str
) -> list[str]:
    """Names `table`: the records, with `<field>__convention` for each field that is read by its row's country.

    This is `in_country` as SQL. Returns the tables made.
    """
    located = {field: countries for field in entity.fields if (countries := country_fields(entity, field))}
    lookups = {country: f"{table}_{number}" for number, country in enumerate(entity.fields_of("country"))}
    joins, tables = [], [table]
    for country in dict.fromkeys(country for countries in located.values() for country in countries):
        lookup, written = lookups[country], name(text_column(country, entity.fields[country]))
        values = f"select distinct {written} as value from {records} where {written} is not null"
        query, scratch = build_lookup(engine, f"{lookup}_all", values, entity.fields[country], "")
        known = among("upper(clean)", ROW_COUNTRIES)
        engine.create(lookup, f"select value, upper(clean) as code from ({query}) as countries where {known}")
        engine.drop(*scratch)
        joins.append(f"left join {lookup} on {lookup}.value = records.{written}")
        tables.append(lookup)
    columns = ["records.*"]
    for field, countries in located.items():
        usual = convention_sql(conventions, field)
        own = f"coalesce({', '.join(f'{lookups[country]}.code' for country in countries)}, {usual})"
        both = f"case when {own} = {usual} then {usual} else trim({own} || ' ' || {usual}) end"
        columns.append(f"{both} as {name(f'{field}__convention')}")
    engine.view(table, f"select {', '.join(columns)} from {records} as records {' '.join(joins)}")
    return tables
