"""Scores pairs as the batch does, in one statement and without a Splink linker.

The comparisons' SQL and their parameters are read from the settings that the batch gives Splink, and the result
goes through the batch's own weighing. Only Splink's arithmetic is restated here.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import names
from mdm_platform.errors import InputError
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.queries import build_stored_features, profiles_sql
from mdm_platform.realtime.results import Evidence, Score
from mdm_platform.records import Record
from mdm_platform.stages.linkage.measures import inputs_of, outputs_of, take
from mdm_platform.stages.linkage.mixture import Floats, Mixture
from mdm_platform.stages.linkage.recipe import Measure
from mdm_platform.stages.linkage.scoring import pair_bits_sql, splink_settings, weigh
from mdm_platform.store import Snapshot, Store
from mdm_platform.tables import PAIR_KEYS, from_tuples

Level = dict[str, Any]
Columns = dict[str, pa.Array | pa.ChunkedArray]

_NAMED = pa.schema([*PAIR_KEYS, ("place", pa.int64())])


class Scorer:
    def __init__(self, engine: Engine, basis: Basis) -> None:
        self._recipe, self._forest = basis.recipe, basis.model.forest
        self._mixture = Mixture.of(basis.recipe, basis.model.lookalike_priors)
        settings = splink_settings(basis.recipe, basis.model, engine)
        prior = settings["probability_two_random_records_match"]
        self._prior = math.log2(prior / (1 - prior))
        levels = [comparison["comparison_levels"] for comparison in settings["comparisons"]]
        self._counted = basis.recipe.counted
        self._weights = _Weights(levels, self._counted)
        self._sql = _comparing_sql(basis, levels)
        self._measures: dict[str, list[Measure]] = {}
        for measure in basis.recipe.measures:
            self._measures.setdefault(measure.when, []).append(measure)
        tests = ", ".join(f"coalesce({when}, false) as when_{number}" for number, when in enumerate(self._measures))
        self._wanted_sql = f"select _pair, {tests} from unmeasured"

    def score(self, engine: Engine, left: pa.Table, right: pa.Table) -> pa.RecordBatch:
        """Compare two tables of profiles row by row. The result has the columns of `scored`, less the `_rid`s."""
        sides: Columns = {"_pair": pa.arange(0, len(left))}
        for side, rows in (("l", left), ("r", right)):
            sides |= zip((f"{column}_{side}" for column in rows.schema.names), rows.columns, strict=True)
        engine.register("sides", _read_by(self._sql, sides | self._measured(engine, sides)))
        compared = engine.arrow(self._sql).sort_by("_pair")
        levels = np.asarray(compared["levels"].combine_chunks().flatten()).reshape(-1, len(self._recipe.comparisons)).T
        frequencies = [np.fmax(left[f"tf_{feature}"], right[f"tf_{feature}"]) for feature in self._counted]
        weights = self._weights.at(levels, frequencies)
        evidence = {"weight": self._prior + weights.sum(axis=0) + compared["bits"].to_numpy()}
        for comparison, level, weight in zip(
            self._recipe.comparisons, levels - 1, weights.astype(np.float32), strict=True
        ):
            evidence |= {f"level_{comparison.name}": level, f"weight_{comparison.name}": weight}
        return weigh(self._mixture, self._forest, pa.record_batch(evidence))

    def _measured(self, engine: Engine, sides: Columns) -> Columns:
        """The measures that SQL leaves to NumPy. As in the batch, they are null for pairs that do not need them."""
        count = len(sides["_pair"])
        measured: Columns = {}
        if self._measures.keys() - {"true"}:
            engine.register("unmeasured", _read_by(self._wanted_sql, sides))
            wanted = engine.arrow(self._wanted_sql).sort_by("_pair")
        for number, (when, measures) in enumerate(self._measures.items()):
            is_wanted = np.ones(count, np.bool_) if when == "true" else np.asarray(wanted[f"when_{number}"])
            taken = {output: pa.nulls(count, pa.float64()) for measure in measures for output in outputs_of(measure)}
            if is_wanted.any():
                read = (f"{feature}_{side}" for measure in measures for feature in inputs_of(measure) for side in "lr")
                inputs = pa.table({column: sides[column] for column in read}).filter(is_wanted)
                places = pa.array(is_wanted.cumsum() - 1, mask=~is_wanted)
                taken = {output: values.take(places) for output, values in take(measures, inputs).items()}
            measured |= {f"{output}_r": values for output, values in taken.items()}
        return measured

    def explain(self, scores: pa.RecordBatch) -> list[Score]:
        columns = scores.to_pydict()
        evidence = []
        for one in self._recipe.comparisons:
            # Level -1 is a missing value.
            labels = [*(level.label for level in one.levels), None]
            found = zip(columns[f"level_{one.name}"], columns[f"weight_{one.name}"], strict=True)
            evidence.append([Evidence(one.name, one.label, one.fields, labels[n], round(bits, 3)) for n, bits in found])
        return list(map(Score, columns["probability"], columns["weight"], map(list, zip(*evidence, strict=True))))


class _Weights:
    """Splink's parameters, with a row for each comparison and a column for each of its levels."""

    def __init__(self, comparisons: list[list[Level]], counted: list[str]) -> None:
        shape = len(comparisons), max(map(len, comparisons))
        self._m, self._u, self._least = np.ones(shape), np.ones(shape), np.ones(shape)
        self._counted = np.full(shape, len(counted))
        for row, levels in enumerate(comparisons):
            for column, level in enumerate(levels[1:], 1):
                self._m[row, column], self._u[row, column] = level["m_probability"], level["u_probability"]
                if "tf_adjustment_column" in level and level["sql_condition"] != "ELSE":
                    self._counted[row, column] = counted.index(level["tf_adjustment_column"])
                    self._least[row, column] = level["tf_minimum_u_value"]

    def at(self, levels: NDArray[np.int8], frequencies: list[Floats]) -> Floats:
        """Each comparison's weight for each pair. A value's frequency, where it is known, takes the place of u."""
        comparisons, pairs = np.indices(levels.shape)
        cells = comparisons, levels
        frequency = np.vstack([*frequencies, np.full(levels.shape[1], np.nan)])[self._counted[cells], pairs]
        u = np.where(np.isnan(frequency), self._u[cells], np.fmax(frequency, self._least[cells]))
        return np.asarray(np.log2(self._m[cells] / u))


def _comparing_sql(basis: Basis, comparisons: list[list[Level]]) -> str:
    """For each row of `sides`, the first level of each comparison that holds. Level 0 is a missing value."""
    cases = ", ".join(
        "case "
        + " ".join(f"when {level['sql_condition']} then {number}" for number, level in enumerate(levels[:-1]))
        + f" else {len(levels) - 1} end"
        for levels in comparisons
    )
    bits = pair_bits_sql(basis.recipe, basis.model)
    return f"select _pair, cast([{cases}] as tinyint[]) as levels, cast({bits} as double) as bits from sides"


def _read_by(sql: str, columns: Columns) -> pa.Table:
    """Every column costs time in a statement, so it is given only those that it names."""
    return pa.table({name: column for name, column in columns.items() if name in _words_in(sql)})


@cache
def _words_in(sql: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", sql))


def score_stored(
    store: Store, snapshot: Snapshot, entity_name: str, pairs: Sequence[tuple[Record, Record]]
) -> pa.Table:
    """Scores any pairs of a snapshot's records, for commands that should not wait for an index.

    A row for each pair, in order, with its keys and the columns of `scored`. Unknown records' pairs are left out.
    """
    basis = Basis.of(store, snapshot, entity_name)
    basis.require_matching()
    if not basis.recipe.comparisons:
        raise InputError(f"'{entity_name}' is matched by exact rules alone, so its pairs have no scores.")
    rows = [(*left, *right, place) for place, (left, right) in enumerate(pairs)]
    with store.reader(basis.settings.limits) as engine:
        engine.register("named", from_tuples(_NAMED, rows))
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
        keys = engine.arrow(f"select {names(PAIR_KEYS.names)}, left_rid, right_rid from found order by place")
        scored = Scorer(engine, basis).score(engine, left, right)
    return pa.table([*keys.columns, *scored.columns], names=[*keys.schema.names, *scored.schema.names])
