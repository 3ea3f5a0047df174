"""Scores pairs with Splink. One output row is one pair, with each comparison's level and weight."""

import math
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.errors import is_out_of_memory
from mdm_platform.stages.linkage.learning.forest import Forest, learnt_bits
from mdm_platform.stages.linkage.mixture import Floats, Mixture, probability
from mdm_platform.stages.linkage.model import Model, Parameters
from mdm_platform.stages.linkage.priors import settings
from mdm_platform.stages.linkage.recipe import Comparison, Recipe
from mdm_platform.stages.linkage.splink_input import features_in, stage_pairs

_FINE_SLOPE = settings("training")["fine_slope"]

#: A measured pair takes as much memory as a record, so no more than this many are scored at once.
_MEASURED_PAIRS = 5_000_000

_NUDGE = 1e-8


def splink_settings(recipe: Recipe, model: Model, engine: Engine) -> dict[str, Any]:
    return {
        "link_type": "dedupe_only",
        "unique_id_column_name": "_rid",
        "probability_two_random_records_match": 1 / (1 + 2**-model.prior),
        "retain_matching_columns": False,
        "additional_columns_to_retain": ["own_rid", *_features_for_bits(recipe)],
        "retain_intermediate_calculation_columns": True,
        "comparisons": [_splink_comparison(comparison, model, engine) for comparison in recipe.comparisons],
    }


def _splink_comparison(comparison: Comparison, model: Model, engine: Engine) -> dict[str, Any]:
    levels: list[dict[str, Any]] = [
        {"sql_condition": engine.native(comparison.missing), "label_for_charts": "missing", "is_null_level": True}
    ]
    for level, (m, u) in zip(comparison.levels, _distinct(model.comparisons[comparison.name]), strict=True):
        condition = level.condition if level.condition == "ELSE" else engine.native(level.condition)
        levels.append(
            {"sql_condition": condition, "label_for_charts": level.label, "m_probability": m, "u_probability": u}
        )
        if level.frequency_of:
            levels[-1] |= {
                "tf_adjustment_column": level.frequency_of,
                "tf_minimum_u_value": u,
                "disable_tf_exact_match_detection": True,
            }
    return {
        "output_column_name": comparison.name,
        "comparison_description": comparison.label,
        "comparison_levels": levels,
    }


def _distinct(learnt: Parameters) -> list[tuple[float, float]]:
    """Splink returns levels only along with every compared value. A nudge lets a weight name its level instead."""
    return [(m * (1 - _NUDGE * place), u) for place, (m, u) in enumerate(zip(learnt.m, learnt.u, strict=True), 1)]


def prepare_scoring(engine: Engine, recipe: Recipe) -> None:
    """Give each feature's term frequencies a table, from which the planner can tell that its values are distinct."""
    for feature in recipe.counted:
        engine.create(
            f"frequency_of_{feature}",
            f"select value as {feature}, frequency as tf_{feature} from term_frequencies where feature = '{feature}'",
        )


class PairScorer:
    """Use it after `prepare_scoring`. Splink takes a while to read its settings, so keep it for further pairs."""

    def __init__(self, engine: Engine, recipe: Recipe, model: Model) -> None:
        self._engine, self._recipe, self._model = engine, recipe, model
        self._predictions, self._is_lazy = "", engine.can_be_lazy

    def score(self, pairs: str, into: str) -> None:
        """Score a table of (left_rid, right_rid).

        `level_*` is the index of a comparison's level in the recipe, or -1 where a value is missing. `weight` is the
        log2 odds of a match: the prior and every `weight_*`, less the doubt that look-alikes raise, plus the bits
        that a forest has `learnt` from stewards.
        """
        engine = self._engine
        slices = math.ceil(engine.count(pairs) / _MEASURED_PAIRS) if self._recipe.measures else 1
        if slices <= 1:
            self._score_slice(pairs, into, is_slice=False)
            return
        # A pair goes with the oldest partner of its left record. So an entity's pairs mostly share a slice, which
        # then needs fewer records.
        engine.create("sliced_pairs", f"""
            select p.left_rid, p.right_rid, coalesce(o.oldest, p.left_rid) % {slices} as slice from {pairs} as p
            left join (select right_rid, min(left_rid) as oldest from {pairs} group by right_rid) as o
                on o.right_rid = p.left_rid""")  # fmt: skip
        parts = [f"{into}_{number}" for number in range(slices)]
        for number, part in enumerate(parts):
            self._score_slice(f"(select * from sliced_pairs where slice = {number})", part, is_slice=True)
        engine.drop("sliced_pairs")
        engine.view(into, " union all ".join(f"select * from {part}" for part in parts))

    def _score_slice(self, pairs: str, into: str, *, is_slice: bool) -> None:
        engine = self._engine
        working = stage_pairs(engine, self._recipe, pairs, is_slice=is_slice)
        try:
            self._predict(into)
        except Exception as error:
            if not (self._is_lazy and is_out_of_memory(error)):
                raise
            # Through views all the joins are in one query. With tables that takes longer, but in less memory.
            self._is_lazy = False
            del self._splink
            self._predict(into)
        engine.drop(*working)

    def _predict(self, into: str) -> None:
        engine, recipe, model = self._engine, self._recipe, self._model
        linker, api = self._splink
        # A view that was made for earlier pairs already reads the new ones.
        if not (self._predictions and self._is_lazy):
            self._predictions = linker.inference.predict(warning_mode="never").physical_name
        weighing = partial(weigh, Mixture.of(recipe, model.lookalike_priors), model.forest)
        engine.map_batches(into, _evidence_sql(recipe, model, self._predictions), weighing, scored_schema(recipe))
        api.delete_tables_created_by_splink_from_db()

    @cached_property
    def _splink(self) -> tuple[Any, Any]:
        """A linker, and its backend. They know the staged tables by name, and so read whichever pairs are there."""
        from splink import Linker

        api = self._engine.splink_api(lazy=self._is_lazy)
        settings = splink_settings(self._recipe, self._model, self._engine)
        linker = Linker(api.register("splink_records"), settings, log_level=None, validate_settings=False)
        for feature in self._recipe.counted:
            linker.table_management.register_term_frequency_lookup(api.register(f"frequency_of_{feature}"), feature)
        linker.table_management.register_blocked_pairs_for_predict(api.register("splink_pairs"))
        return linker, api


def _evidence_sql(recipe: Recipe, model: Model, predictions: str) -> str:
    """Splink's predictions in our own terms."""
    columns = []
    for comparison in recipe.comparisons:
        name = comparison.name
        adjusted = any(level.frequency_of for level in comparison.levels)
        likeliest_first = sorted(enumerate(_distinct(model.comparisons[name])), key=lambda level: -sum(level[1]))
        cases = " ".join(
            f"when abs(mw_{name} - cast({math.log2(m / u)} as double)) < {_NUDGE / 2} then {index}"
            for index, (m, u) in likeliest_first
        )
        level = f"case when mw_{name} = 0 then -1 {cases} else -1 end"
        weight = f"mw_{name} + mw_tf_adj_{name}" if adjusted else f"mw_{name}"
        columns += [f"cast({level} as tinyint) as level_{name}", f"cast({weight} as float) as weight_{name}"]
    return f"""
        select _rid_l as left_rid, own_rid_r as right_rid,
            cast(match_weight + {pair_bits_sql(recipe, model)} as double) as weight, {", ".join(columns)}
        from {predictions}"""


def pair_bits_sql(recipe: Recipe, model: Model) -> str:
    """What is added to Splink's weight: the two sources' prior, and a graded comparison's place within its step."""
    bits = ["0"]
    if priors := " ".join(f"when {text(pair)} then {bits}" for pair, bits in model.source_priors.items()):
        bits.append(f"case least(source_l, source_r) || ':' || greatest(source_l, source_r) {priors} else 0 end")
    if recipe.graded:
        bits.append(_fine_bits_sql(recipe.graded))
    return f"({' + '.join(bits)})"


def _fine_bits_sql(graded: Comparison) -> str:
    """Equal values count as the middle of the top step, which adds nothing."""
    steps = sum(level.step for level in graded.levels)
    stepless = " or ".join(f"({level.condition})" for level in graded.levels if not level.step and level.exact)
    place = f"({steps} * case when {stepless} then {1 - 0.5 / steps} else {graded.similarity} end)"
    return f"coalesce({_FINE_SLOPE / steps} * ({place} - least(floor({place}), {steps - 1}) - 0.5), 0)"


def _features_for_bits(recipe: Recipe) -> list[str]:
    return ["source", *sorted(features_in(_fine_bits_sql(recipe.graded)) if recipe.graded else ())]


def weigh(mixture: Mixture, forest: Forest | None, evidence: pa.RecordBatch) -> pa.RecordBatch:
    # Rounding keeps the last bits of floating point, which differ between engines, out of the result.
    weight = np.round(evidence["weight"].to_numpy() - mixture.doubt(field_weights(evidence)), 3)
    place = evidence.schema.get_field_index("weight")
    learnt = learnt_bits(forest, evidence.set_column(place, "weight", pa.array(weight)))
    weight = np.round(weight + learnt, 3)
    weighed = evidence.set_column(place, "weight", pa.array(weight))
    return weighed.append_column("learnt", pa.array(learnt)).append_column("probability", pa.array(probability(weight)))


def field_weights(pairs: pa.RecordBatch | pa.Table) -> Floats:
    columns = [pairs[name].to_numpy() for name in pairs.schema.names if name.startswith("weight_")]
    return np.array(columns, dtype=np.float64).reshape(len(columns), pairs.num_rows)


def scored_schema(recipe: Recipe) -> pa.Schema:
    columns = [("left_rid", pa.int64()), ("right_rid", pa.int64()), ("weight", pa.float64())]
    for comparison in recipe.comparisons:
        columns += [(f"level_{comparison.name}", pa.int8()), (f"weight_{comparison.name}", pa.float32())]
    return pa.schema([*columns, ("learnt", pa.float64()), ("probability", pa.float64())])
