"""Scores pairs as the batch does, but in one statement and without a Splink linker.

The statement is derived from the settings that the batch gives Splink, and it ends in the batch's own evidence
and weighing. Only Splink's arithmetic is restated here.
"""

import math
import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.engines.sql import names
from mdm_platform.errors import InputError
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.results import Evidence, Score
from mdm_platform.stages.linkage.features import build_features, build_raw_features
from mdm_platform.stages.linkage.mixture import Mixture
from mdm_platform.stages.linkage.model import read_tables
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.scoring import evidence_sql, frequency_features, scored_schema, splink_settings, weigh
from mdm_platform.store import Snapshot, Store
from mdm_platform.tables import Record

_NAMED = ("left_source", "left_id", "right_source", "right_id")


def profiles_sql(recipe: Recipe) -> str:
    """A profile is all that scoring needs of a record: its features, and how common their values are."""
    counted = frequency_features(recipe)
    frequencies = "".join(f", tf_{feature}.frequency as tf_{feature}" for feature in counted)
    joins = " ".join(
        f"left join (select value, frequency from term_frequencies where feature = '{feature}') as tf_{feature} "
        f"on tf_{feature}.value = features.{feature}"
        for feature in counted
    )
    return f"select features.*{frequencies} from features {joins}"


def build_stored_features(engine: Engine, basis: Basis) -> None:
    """Create `features` from `standardized`, with the whole of the model's tables."""
    read_tables(engine, basis.model_folder)
    build_raw_features(engine, basis.recipe)
    build_features(engine, basis.recipe, basis.model.size)


class Scorer:
    def __init__(self, engine: Engine, basis: Basis) -> None:
        self._recipe = basis.recipe
        self._mixture = Mixture.of(basis.recipe, basis.model.lookalike_priors)
        predictions = _predictions_sql(splink_settings(basis.recipe, basis.model, engine), basis.recipe)
        self._sql = evidence_sql(basis.recipe, basis.model, f"({predictions})", "ends")
        self._compared = _features_in(predictions)
        self._rejoined = _features_in(self._sql.replace(predictions, ""))

    def score(self, engine: Engine, left: pa.Table, right: pa.Table) -> pa.Table:
        """Compare two tables of profiles row by row. The result has the columns of `scored`, less the `_rid`s."""
        count = len(left)
        left, right = _renumbered(left, 0), _renumbered(right, count)
        compared, rejoined = ([c for c in left.schema.names if c in used] for used in (self._compared, self._rejoined))
        sides = {f"{c}_{side}": rows[c] for side, rows in (("l", left), ("r", right)) for c in compared}
        engine.register("sides", pa.table(sides))
        engine.register("ends", pa.concat_tables([left.select(rejoined), right.select(rejoined)]).combine_chunks())
        weighed = [weigh(self._mixture, evidence) for evidence in engine.arrow(self._sql).to_batches()]
        scored = pa.Table.from_batches(weighed, scored_schema(self._recipe))
        return scored.sort_by("left_rid").drop_columns(["left_rid", "right_rid"])

    def explain(self, pair: dict[str, Any]) -> Score:
        evidence = [
            Evidence(
                comparison.name,
                comparison.label,
                comparison.fields,
                comparison.levels[level].label if (level := pair[f"level_{comparison.name}"]) >= 0 else None,
                round(pair[f"weight_{comparison.name}"], 3),
            )
            for comparison in self._recipe.comparisons
        ]
        return Score(pair["probability"], pair["weight"], evidence)


def score_stored(
    store: Store, snapshot: Snapshot, entity_name: str, pairs: Sequence[tuple[Record, Record]]
) -> pa.Table:
    """Score any pairs of a snapshot's records, without an index. Pairs with an unknown record are left out.

    The rows come in the order given, with both records' keys and the columns of `scored`.
    """
    basis = Basis.of(store, snapshot, entity_name)
    basis.require_matching()
    if not basis.recipe.comparisons:
        raise InputError(f"'{entity_name}' is matched by exact rules alone, so its pairs have no scores.")
    rows = [dict(zip(_NAMED, (*left, *right), strict=True), place=n) for n, (left, right) in enumerate(pairs)]
    schema = pa.schema([*((column, pa.string()) for column in _NAMED), ("place", pa.int64())])
    with store.scratch() as scratch, DuckDBEngine(scratch, basis.settings.limits) as engine:
        engine.register("named", pa.Table.from_pylist(rows, schema))
        engine.read("stored", basis.table("standardized"))
        engine.create("found", """
            select named.*, l._rid as left_rid, r._rid as right_rid from named
            join stored as l on l.source = left_source and l.source_id = left_id
            join stored as r on r.source = right_source and r.source_id = right_id""")  # fmt: skip
        engine.create("standardized", """
            select * from stored where _rid in (select unnest([left_rid, right_rid]) from found)""")  # fmt: skip
        build_stored_features(engine, basis)
        engine.create("profiles", profiles_sql(basis.recipe))
        left, right = (
            engine.arrow(f"select profiles.* from found join profiles on _rid = {side}_rid order by found.place")
            for side in ("left", "right")
        )
        keys = engine.arrow(f"select {names(_NAMED)}, left_rid, right_rid from found order by place")
        scored = Scorer(engine, basis).score(engine, left, right)
    return pa.table([*keys.columns, *scored.columns], names=[*keys.schema.names, *scored.schema.names])


def _features_in(sql: str) -> set[str]:
    """Every column costs time, so a statement gets only those that it names."""
    return set(re.findall(r"\b(\w+)_[lr]\b", sql))


def _renumbered(profiles: pa.Table, first: int) -> pa.Table:
    return profiles.drop_columns("_rid").append_column("_rid", pa.arange(first, first + len(profiles)))


def _predictions_sql(settings: dict[str, Any], recipe: Recipe) -> str:
    """What Splink's `predict` returns: `match_weight`, and for each comparison `mw_*` and `mw_tf_adj_*`."""
    prior = settings["probability_two_random_records_match"]
    levels, weights = [], {}
    for comparison in settings["comparisons"]:
        name, listed = comparison["output_column_name"], comparison["comparison_levels"]
        cases = " ".join(f"when {level['sql_condition']} then {n}" for n, level in enumerate(listed[:-1]))
        levels.append(f"case {cases} else {len(listed) - 1} end as place_{name}")
        listing = ", ".join(repr(_weight(level)) for level in listed)
        weights[f"mw_{name}"] = f"cast('[{listing}]' as double[])[place_{name} + 1]"
        adjusted = [(n, level) for n, level in enumerate(listed[:-1]) if "tf_adjustment_column" in level]
        if adjusted:
            cases = " ".join(f"when {n} then {_adjustment(level)}" for n, level in adjusted)
            weights[f"mw_tf_adj_{name}"] = f"case place_{name} {cases} else 0 end"
    placing, sides = ", ".join(levels), "sides"
    if recipe.graded and (similarity := recipe.graded.similarity):
        # Every step of the scale would measure it again.
        placing, sides = placing.replace(similarity, "similarity"), f"(select *, {similarity} as similarity from sides)"
    carried = [f"tf_{feature}_{side}" for feature in frequency_features(recipe) for side in "lr"]
    return f"""
        select *, {_double(math.log2(prior / (1 - prior)))} + {" + ".join(weights)} as match_weight from (
            select _rid_l, _rid_r, {", ".join(f"{sql} as {name}" for name, sql in weights.items())} from (
                select {", ".join(["_rid_l", "_rid_r", *carried])}, {placing} from {sides}))"""


def _weight(level: dict[str, Any]) -> float:
    return 0.0 if level.get("is_null_level") else math.log2(level["m_probability"] / level["u_probability"])


def _adjustment(level: dict[str, Any]) -> str:
    """The commoner of the two values takes the place of u."""
    column, least = level["tf_adjustment_column"], _double(level["tf_minimum_u_value"])
    return f"""case when coalesce(tf_{column}_l, tf_{column}_r) is null then 0
        else {_double(math.log2(level["u_probability"]))} - log2(greatest(tf_{column}_l, tf_{column}_r, {least})) end"""


def _double(number: float) -> str:
    """With an exponent a literal is a double, and not a decimal."""
    return f"{number:.17e}"
