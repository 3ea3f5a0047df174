"""Fills each field of a person's name in `golden_clean` from the others."""

from functools import partial

import pyarrow as pa

from mdm_platform.config.fields import Field, FieldType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names
from mdm_platform.stages.standardization.lookups import shortcut_sql
from mdm_platform.standardizers.expressions import among
from mdm_platform.standardizers.labels import wholes
from mdm_platform.standardizers.names import PERSON_NAME, bare_name_sql
from mdm_platform.standardizers.written_names import (
    FAMILY_BEGINS,
    FAMILY_FIRST,
    in_spoken_order,
    join_name_sql,
    split_name,
)

_SPLIT = pa.schema([(column, pa.string()) for column in ("value", "spoken", "given", "middle", "family")])
_WHOLE_NAME = Field(type="person_name")
_NO_TEXT = "cast(null as varchar)"


def fill_names(engine: Engine, table: str, fields: dict[str, Field]) -> str:
    """The query for a table of standard values, with these fields, which are parts of names, filled in."""
    columns = {column: f"standard.{name(column)}" for column in engine.schema(table).names}
    joins = ""
    for number, whole in enumerate(wholes(fields)):
        held: dict[FieldType, str] = {fields[column].type: column for column in reversed(whole)}
        if "person_name" not in held:
            continue
        written = {kind: columns[column] for kind, column in held.items()}
        full, split = written["person_name"], f"_survivor_names_{number}"
        lacking = [f"{written[kind]} is null" for kind in ("given_name", "family_name") if kind in held]
        wanted = " or ".join([f"{full} like '%,%'", *lacking])
        wanted = f"({wanted}) and length({full}) <= {PERSON_NAME.longest}"
        values = f"select distinct {full} as value from {table} as standard where {wanted}"
        _split(engine, split, values, has_middle="middle_name" in held)
        joins += f" left join {split} on {split}.value = {full} and {wanted}"
        joined = join_name_sql(*(written.get(kind, _NO_TEXT) for kind in ("given_name", "middle_name", "family_name")))
        if "name_suffix" in held:
            joined = f"{joined} || coalesce(' ' || {written['name_suffix']}, '')"
        filled: dict[FieldType, str] = {
            "person_name": f"coalesce({split}.spoken, {full}, {joined})",
            "given_name": f"coalesce({written.get('given_name')}, {split}.given)",
            "middle_name": f"coalesce({written.get('middle_name')}, {split}.middle)",
            "family_name": f"coalesce({written.get('family_name')}, {split}.family)",
        }
        columns |= {held[kind]: value for kind, value in filled.items() if kind in held}
    selected = ", ".join(f"{value} as {name(column)}" for column, value in columns.items())
    return f"select {selected} from {table} as standard {joins}"


def _split(engine: Engine, table: str, values: str, *, has_middle: bool) -> None:
    """Creates a table of each full name's parts. Names of two or three plain words, which most are, stay in SQL."""
    read, others = f"{table}_read", f"{table}_others"
    unusual = f"{among('given', FAMILY_FIRST)} or {among('middle', FAMILY_BEGINS)}"
    engine.create(read, f"""
        select value, case
            when not regular or {unusual} then null
            when value like '%,%' then split_part(value, ', ', 2) || ' ' || split_part(value, ', ', 1)
            else {bare_name_sql("value")}
        end as bare
        from ({shortcut_sql(values, _WHOLE_NAME, "")}) as tried""")  # fmt: skip
    engine.map_batches(
        others, f"select value from {read} where bare is null", partial(_split_batch, has_middle), _SPLIT
    )
    first, second = "split_part(bare, ' ', 1)", "case when bare like '% % %' then split_part(bare, ' ', 2) end"
    spelt_out = f"case when not regexp_matches({second}, '^(?:[A-Z]|.[.])$') then {second} end"
    engine.create(table, f"""
        select value, case when value like '%,%' then bare else value end as spoken,
            {first if has_middle else f"concat_ws(' ', {first}, {spelt_out})"} as given,
            {second} as middle, split_part(bare, ' ', -1) as family
        from {read} where bare is not null
        union all select {names(_SPLIT.names)} from {others}""")  # fmt: skip
    engine.drop(read, others)


def _split_batch(has_middle: bool, batch: pa.RecordBatch) -> pa.RecordBatch:
    rows = []
    for value in batch["value"].to_pylist():
        parts = split_name(value)
        given = parts.given if has_middle else parts.given_names
        rows.append({**parts._asdict(), "value": value, "spoken": in_spoken_order(value, parts), "given": given})
    return pa.RecordBatch.from_pylist(rows, _SPLIT)
