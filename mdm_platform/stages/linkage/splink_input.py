"""Lays out pairs and their records as Splink reads them."""

import re
from functools import partial

import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import names
from mdm_platform.stages.linkage.measures import inputs_of, outputs_of, take
from mdm_platform.stages.linkage.recipe import Measure, Recipe

#: Pairs are few when there are this many records for each.
_FEW_PAIRS = 8
_ENDS = ("join_key_l", "join_key_r")


def stage_pairs(engine: Engine, recipe: Recipe, pairs: str, *, is_slice: bool) -> list[str]:
    """Create `splink_pairs` and `splink_records` from (left_rid, right_rid). Returns the tables to drop afterwards."""
    # DuckDB guesses a view's size and can run out of memory, so make a table.
    keyed = f"select 0 as match_key, left_rid as join_key_l, right_rid as join_key_r from {pairs}"
    engine.create("splink_pairs", keyed)
    # Splink reads its records once for each side of the pairs. For a slice or a few pairs, it is given only theirs.
    if is_slice or engine.count("splink_pairs") * _FEW_PAIRS < engine.count("features"):
        paired = "select join_key_l as _rid from splink_pairs union all select join_key_r from splink_pairs"
        engine.create("paired_records", f"select * from features where _rid in ({paired})")
    else:
        engine.view("paired_records", "select * from features")
    if recipe.measures:
        _measure(engine, recipe.measures)
        _attach_measures(engine, recipe)
    else:
        engine.view("splink_records", "select *, _rid as own_rid from paired_records")
    return ["splink_pairs", "splink_records", "paired_records", "measured", "measured_records"]


def features_in(sql: str) -> set[str]:
    return set(re.findall(r"\b(\w+)_[lr]\b", re.sub(r"'[^']*'", "", sql)))


def _measure(engine: Engine, measures: list[Measure]) -> None:
    """Create `measured`, with a row for each pair that any measure wants."""
    wanted = " or ".join(f"({measure.when})" for measure in measures)
    inputs = {feature: measure.when for measure in measures for feature in inputs_of(measure)}
    sides = ", ".join(f"{side}.{f} as {f}_{side}" for f in sorted({*inputs, *features_in(wanted)}) for side in "lr")
    given = ", ".join(f"case when {when} then {f}_{s} end as {f}_{s}" for f, when in inputs.items() for s in "lr")
    outputs = [(output, pa.float64()) for measure in measures for output in outputs_of(measure)]
    query = f"""
        select {names(_ENDS)}, {given} from (
            select {names(_ENDS, "p")}, {sides} from splink_pairs as p
            join paired_records as l on l._rid = p.join_key_l join paired_records as r on r._rid = p.join_key_r)
        where {wanted}"""
    schema = pa.schema([*((end, pa.int64()) for end in _ENDS), *outputs])
    engine.map_batches("measured", query, partial(_measured, measures), schema)
    engine.number("measured", "select * from measured", order_by=_ENDS, column="pair")


def _measured(measures: list[Measure], pairs: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch({end: pairs[end] for end in _ENDS} | take(measures, pairs))


def _attach_measures(engine: Engine, recipe: Recipe) -> None:
    """Splink compares the columns of records. So a measured pair gets a copy of its right record, with the measures.

    The copy's `_rid` is minus the pair's number, and its `own_rid` is the record's.
    """
    read = features_in(" ".join(sql for comparison in recipe.comparisons for sql in comparison.conditions))
    outputs = sorted(read.intersection(engine.schema("measured").names))
    kept = sorted({*read, "source", *recipe.counted} - {*outputs})
    blanks = ", ".join(f"cast(null as double) as {output}" for output in outputs)
    engine.create("measured_records", f"""
        select -m.pair as _rid, r._rid as own_rid, {names(kept, "r")}, {names(outputs, "m")} from measured as m
        join paired_records as r on r._rid = m.join_key_r""")  # fmt: skip
    engine.view("splink_records", f"""
        select _rid, _rid as own_rid, {names(kept)}, {blanks} from paired_records
        union all select * from measured_records""")  # fmt: skip
    engine.create("splink_pairs", """
        select p.match_key, p.join_key_l, coalesce(-m.pair, p.join_key_r) as join_key_r from splink_pairs as p
        left join measured as m on m.join_key_l = p.join_key_l and m.join_key_r = p.join_key_r""")  # fmt: skip
