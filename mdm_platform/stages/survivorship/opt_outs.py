"""Remembers each opt-out from one snapshot to the next, until the record that gave it opts in.

A row of `opt_outs` is one record's opt-out in one field, standing for one entity. It follows its record. Once that is
deleted it follows the entity: through merges, to every part of a split, and back if a retired ID is restored.

A steward's override does not remove a row, so that undoing it brings the opt-out back. An override cannot speak for an
opt-out that came to its entity after it, whether new or by a merge: `outranks` is the latest such override.
"""

from functools import partial

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, names, text
from mdm_platform.records import former_key_sql
from mdm_platform.standardizers.fields import standardize_typed
from mdm_platform.tables import TableFinder

OPT_OUTS = pa.schema(
    [
        *((column, pa.string()) for column in ("entity_id", "field", "source", "source_id", "value")),
        ("is_held", pa.bool_()),  # A live record says so now.
        ("outranks", pa.int64()),
    ]
)

_VALUES = pa.schema([("value", pa.string())])
_KEY = "field, source, source_id"

# The opt-outs that no opt-in has lifted, each with the entity that it was in when the parent snapshot was made.
_STANDING = f"""
with given as (
    select {_KEY}, value from opt_out_answers where opts_out
    union all
    select {_KEY}, value from opt_outs_of_deleted
),
known as (
    select {_KEY}, value, entity_id as former, false as is_new, outranks from earlier_opt_outs
    union all
    select {_KEY}, value, entity_id, true, cast(null as bigint)
    from (select {_KEY}, value from given anti join earlier_opt_outs using ({_KEY})) as fresh
    left join earlier_crosswalk using (source, source_id)
)
select {_KEY}, coalesce(answers.value, known.value) as value, coalesce(opts_out, false) as is_held,
    former, is_new, outranks, crosswalk.entity_id as own_entity
from known
left join opt_out_answers as answers using ({_KEY})
left join crosswalk using (source, source_id)
where coalesce(opts_out, true)
"""

# For each former entity of a deleted record, the IDs that continue it.
_HEIRS = """
with formers as (select distinct former as entity_id from standing_opt_outs where own_entity is null),
members as (select entity_id as former, source, source_id from earlier_crosswalk semi join formers using (entity_id))
select former, entity_id from members join crosswalk using (source, source_id)
union
select entity_id, coalesce(successor, entity_id) from id_registry semi join formers using (entity_id)
"""

_PLACED = """
select standing.*, own_entity as entity_id from standing_opt_outs as standing where own_entity is not null
union all
select standing.*, heirs.entity_id
from standing_opt_outs as standing join opt_out_heirs as heirs on heirs.former = standing.former
where own_entity is null
union all
select standing.*, crosswalk.entity_id
from standing_opt_outs as standing
join opt_out_survivors as merged on merged.source = standing.source and merged.source_id = standing.source_id
join crosswalk on crosswalk.source = merged.source and crosswalk.source_id = merged.survivor_id
where own_entity is null
"""

_OPT_OUTS = """
with placed as ({placed}),
stewards as (
    select field, sequence, crosswalk.entity_id, earlier.entity_id as former
    from overrides
    join crosswalk using (source, source_id)
    left join earlier_crosswalk as earlier using (source, source_id)
),
outranked as (
    select placed.*, case
        when {has_history} and (is_new or stewards.former <> placed.former)
            and sequence > coalesce(outranks, -1) then sequence
        else outranks end as latest_outranked
    from placed left join stewards on stewards.entity_id = placed.entity_id and stewards.field = placed.field
)
select entity_id, field, source, source_id, min(value) as value, max(is_held) as is_held,
    max(latest_outranked) as outranks
from outranked group by entity_id, field, source, source_id
"""


def track_opt_outs(engine: Engine, entity: EntityType, previous: TableFinder) -> None:
    """Creates `opt_outs`.

    Reads `standardized`, `deleted_records`, `handovers`, `crosswalk`, `id_registry` and `overrides`.
    The rows of a field that is no longer an opt-out are kept, in case it becomes one again.
    """
    stored, fields = previous("opt_outs"), entity.fields_of("opt_out")
    if stored:
        engine.read("stored_opt_outs", stored)
    else:
        engine.register("stored_opt_outs", OPT_OUTS.empty_table())
    if not fields and not engine.count("stored_opt_outs"):
        engine.register("opt_outs", OPT_OUTS.empty_table())
        return
    if crosswalk := previous("crosswalk"):
        engine.read("stored_crosswalk", crosswalk)
    else:
        engine.view("stored_crosswalk", "select * from crosswalk limit 0")
    engine.create("earlier_opt_outs", _with_holders("stored_opt_outs", OPT_OUTS.names))
    engine.create("earlier_crosswalk", _with_holders("stored_crosswalk", ["entity_id", "source", "source_id"]))
    _read_live(engine, fields)
    _read_deleted(engine, entity, fields)
    engine.create("standing_opt_outs", _STANDING)
    engine.create("opt_out_heirs", _HEIRS)
    engine.create("opt_outs", _OPT_OUTS.format(placed=_PLACED, has_history=stored is not None))
    engine.drop("opt_out_answers", "standing_opt_outs", "opt_out_heirs", "earlier_opt_outs", "earlier_crosswalk")


def _with_holders(table: str, columns: list[str]) -> str:
    """Renames the keys that have gone to another person, who must neither inherit an opt-out nor lift it."""
    return f"""
        select {names((column for column in columns if column != "source_id"), "stored")},
            case when leaving.source is not null then {former_key_sql("stored.source_id", "leaving.old_holder")}
                else coalesce(returning_to.source_id, stored.source_id) end as source_id
        from {table} as stored
        left join handovers as leaving on leaving.source = stored.source and leaving.source_id = stored.source_id
        left join handovers as returning_to on returning_to.source = stored.source
            and {former_key_sql("returning_to.source_id", "returning_to.new_holder")} = stored.source_id
    """


def _read_live(engine: Engine, fields: list[str]) -> None:
    """Creates `opt_out_answers`: each live record's yes or no. A blank or an unreadable value is neither."""
    answers = [f"select {_KEY}, value, is_held as opts_out from earlier_opt_outs where false"]
    for column in fields:
        clean = name(f"{column}__clean")
        answers.append(f"""
            select {text(column)}, source, source_id, {name(column)}, {clean} = 'true'
            from standardized where {clean} is not null""")
    engine.create("opt_out_answers", " union all ".join(answers))


def _read_deleted(engine: Engine, entity: EntityType, fields: list[str]) -> None:
    """Names `opt_outs_of_deleted` and `opt_out_survivors`.

    A deleted row can give an opt-out but lifts none, since many systems blank or reset the rows that they delete.
    """
    given = [f"select {_KEY}, value from earlier_opt_outs where false"]
    for number, column in enumerate(fields):
        spellings = f"opt_out_spellings_{number}"
        written = f"select distinct {name(column)} as value from deleted_records where {name(column)} is not null"
        engine.map_batches(spellings, written, partial(_opting_out, entity, column), _VALUES)
        given.append(f"""
            select {text(column)}, source, source_id, spellings.value
            from deleted_records join {spellings} as spellings on spellings.value = deleted_records.{name(column)}""")
    engine.view("opt_outs_of_deleted", " union all ".join(given))
    engine.view("opt_out_survivors", "select source, source_id, survivor_id from deleted_records")


def _opting_out(entity: EntityType, column: str, batch: pa.RecordBatch) -> pa.RecordBatch:
    values = [
        value
        for value in batch["value"].to_pylist()
        if standardize_typed(entity, {}, column, value, {})[f"{column}__clean"] == "true"
    ]
    return pa.RecordBatch.from_arrays([pa.array(values, pa.string())], schema=_VALUES)
