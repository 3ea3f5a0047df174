"""Puts each field's comparable value beside the original."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.stages.increments import Increment
from mdm_platform.stages.joining import in_rounds
from mdm_platform.stages.standardization.conventions import decide_conventions
from mdm_platform.stages.standardization.lookups import build_lookup, build_mixed_lookup
from mdm_platform.stages.standardization.preparation import REWRITTEN, add_row_conventions, rewrite_records
from mdm_platform.standardizers.conventions import Conventions
from mdm_platform.standardizers.expressions import among
from mdm_platform.standardizers.fields import STANDARDIZERS, country_fields, joint_fillers, typed_fields
from mdm_platform.standardizers.placeholders import likely_placeholder_sql
from mdm_platform.standardizers.rewriting import text_column

#: SQL, and the tables that can go once it has run.
_Query = tuple[str, list[str]]

_LOCATED = "located_records"
_PARTLY = "partly_standardized"


def standardize(engine: Engine, entity: EntityType, region: str | None, folder: Path) -> dict[str, Any]:
    """Create `standardized` from `records`: one row for each record, with `<field>__<output>` columns added.

    The rows go straight to `folder`, so that the engine never holds them all.
    Returns a summary for the manifest. Its `conventions` let one record be standardized in the same way later.
    """
    rewriting = rewrite_records(engine, entity)
    conventions = decide_conventions(engine, entity, region)
    query, working = _clean(engine, entity, conventions, REWRITTEN)
    engine.write(query, folder)
    engine.read("standardized", folder)
    engine.drop(*working, *rewriting)
    return {"records": engine.count("records"), "conventions": conventions}


def standardize_changes(increment: Increment, entity: EntityType, region: str | None) -> dict[str, Any] | None:
    """`standardize` for `changed_records`, whose new rows are also left in `changed_standardized`.

    Returns None, and makes nothing, if they tip the way in which a whole column is read.
    """
    engine, conventions = increment.engine, increment.summary["conventions"]
    records = engine.count("records")
    if engine.count("changed_rids"):
        rewriting = rewrite_records(engine, entity)
        is_tipped = decide_conventions(engine, entity, region) != conventions
        engine.drop(*rewriting)
        if is_tipped:
            return None
        engine.view("records", "select * from changed_records")
        rewriting = rewrite_records(engine, entity)
        query, working = _clean(engine, entity, conventions, REWRITTEN)
        engine.create("changed_standardized", query)
        engine.drop(*working, *rewriting)
    else:
        engine.create("changed_standardized", f"select * from {increment.earlier('standardized')} limit 0")
    increment.amend("standardized", "select * from changed_standardized", "changed_rids")
    return {"records": records, "conventions": conventions}


def unmapped_sql(column: str, field: Field) -> str:
    """Whether a row of `standardized` holds a value that the field's map lacks. A placeholder needs no entry."""
    if field.type == "passthrough":
        held = f"not {likely_placeholder_sql(name(text_column(column, field)), field.placeholders)}"
    else:
        held = f"{name(f'{column}__valid')} is not null"
    return f"(not {name(f'{column}__mapped')} and {held})"


def clean_failed_sql(column: str, prefix: str = "") -> str:
    """Whether a field's `clean` failed on a row of `standardized`."""
    return f"({prefix}{name(column)} is not null and {prefix}{name(f'{column}__text')} is null)"


def _clean(engine: Engine, entity: EntityType, conventions: Conventions, records: str) -> _Query:
    locating, fields = add_row_conventions(engine, _LOCATED, entity, conventions, records), typed_fields(entity)
    aliases = {field: f"lookup_{number}" for number, field in enumerate(fields)}
    cleaning = [
        partial(_join_by_row, engine, aliases[field], field, settings)
        if country_fields(entity, field)
        else partial(_join_by_source, engine, aliases[field], records, field, settings, conventions)
        for field, settings in fields.items()
    ]
    lookups = dict(zip(fields, engine.side_by_side(cleaning), strict=True))
    values = sum(engine.count(table) for _, tables in lookups.values() for table in tables)
    rounds = in_rounds(engine, list(fields), values // max(len(fields), 1), at_least=5)
    for joined in rounds:
        so_far = _LOCATED if joined is rounds[0] else _PARTLY
        columns = {column: f"records.{name(column)}" for column in engine.schema(so_far).names}
        for field in joined:
            lookup, settings = aliases[field], fields[field]
            if country_fields(entity, field):
                del columns[f"{field}__convention"]
            columns |= {f"{field}__{part}": f"{lookup}.{name(part)}" for part in STANDARDIZERS[settings.type].outputs}
            if settings.clean is not None:
                failed = clean_failed_sql(field, "records.")
                columns[f"{field}__valid"] = f"case when {failed} then false else {lookup}.valid end"
        if joined is rounds[-1]:
            _void_joint_fillers(entity, columns)
        selected = ", ".join(f"{expression} as {name(column)}" for column, expression in columns.items())
        query = f"select {selected} from {so_far} as records {' '.join(lookups[field][0] for field in joined)}"
        scratch = [table for field in joined for table in lookups[field][1]]
        if joined is not rounds[-1]:
            engine.create(_PARTLY, query)
            engine.drop(*scratch)
    return query, [_PARTLY, *scratch, *locating]


def _join_by_row(engine: Engine, lookup: str, field: str, settings: Field) -> tuple[str, list[str]]:
    """Clean a field's values, each by its row's convention. Returns the join to them, and the tables behind it."""
    written, convention = name(text_column(field, settings)), name(f"{field}__convention")
    values = f"select distinct {convention} as convention, {written} as value from {_LOCATED}"
    query, tables = build_mixed_lookup(engine, f"{lookup}_0", f"{values} where {written} is not null", settings)
    alike = f"{lookup}.value = records.{written} and {lookup}.convention = records.{convention}"
    return f"left join ({query}) as {lookup} on {alike}", tables


def _join_by_source(
    engine: Engine, lookup: str, records: str, field: str, settings: Field, conventions: Conventions
) -> tuple[str, list[str]]:
    """Like `_join_by_row`, by each source's convention."""
    written = name(text_column(field, settings))
    readings, reading_of, scratch = [], [], []
    for reading, (convention, sources) in enumerate(_sources_by_convention(conventions, field).items()):
        read_so = among("records.source", sources)
        values = f"select distinct {written} as value from {records} as records"
        values += f" where {written} is not null and {read_so}"
        query, tables = build_lookup(engine, f"{lookup}_{reading}", values, settings, convention)
        readings.append(f"select {reading} as reading, * from ({query}) as cleaned")
        reading_of.append(f"when {read_so} then {reading}")
        scratch += tables
    join = f"left join ({' union all '.join(readings)}) as {lookup} on {lookup}.value = records.{written}"
    if len(readings) > 1:
        join += f" and {lookup}.reading = case {' '.join(reading_of)} end"
    return join, scratch


def _sources_by_convention(conventions: Conventions, field: str) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for source, of_source in conventions.items():
        grouped[of_source.get(field, "")].append(source)
    return grouped or {"": [""]}


def _void_joint_fillers(entity: EntityType, columns: dict[str, str]) -> None:
    for joint in joint_fillers(entity):
        is_filler = among(
            "(" + " || ' ' || ".join(columns[f"{field}__clean"] for field in joint.fields) + ")", joint.fillers
        )
        for field in joint.fields:
            for part, new in joint.replacements.items():
                column = f"{field}__{part}"
                columns[column] = (
                    f"case when {is_filler} then {'null' if new is None else new} else {columns[column]} end"
                )
