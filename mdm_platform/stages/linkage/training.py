"""Trains a model without labels, on a bounded sample of pairs that Splink compares."""

import math

import numpy as np

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.estimation import LEAST_U, estimate, starting_model
from mdm_platform.stages.linkage.findings import findings_of
from mdm_platform.stages.linkage.mixture import Floats, Mixture, weight_of
from mdm_platform.stages.linkage.model import Model, Parameters
from mdm_platform.stages.linkage.namesakes import Namesakes
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.sample import NAMES, Population, Sample
from mdm_platform.stages.linkage.scoring import PairScorer, field_weights

_CANDIDATES = 100_000
_STRANGERS = 20_000

_MOST_DISAGREEMENT = 0.5
_FEW_MATCHES = 30

#: The square of beta in the F-score that sets the merge threshold.
_RECALL_WEIGHT = 0.8
_MERGE_RANGE = (0.51, 0.9)
_REVIEWED_SHARE = 0.9
_REVIEW_RANGE = (0.01, 0.1)


def train(engine: Engine, entity: EntityType, recipe: Recipe, blank: Model) -> Model:
    """Fit `blank` to `features` and `candidates`. `ranks` has each `_rid` with its `rank`, from 1."""
    start = starting_model(recipe, blank)
    total = engine.count("candidates")
    if not total:
        return start.model_copy(update={"notes": ["No two records looked alike, so the default weights apply."]})
    _draw_pairs(engine, blank.size, every=math.ceil(total / _CANDIDATES))
    sources = sorted(blank.records)
    candidates, strangers = _compare(engine, recipe, start, sources)
    if not len(candidates.left):
        return start
    population = Population(
        sources,
        [blank.records[source] for source in sources],
        [entity.sources[source].unique for source in sources],
        sampled=len(candidates.left) / total,
    )
    namesakes = Namesakes.measure(engine, recipe, candidates, population.sampled)
    model, matched = estimate(recipe, start, candidates, strangers, population, namesakes)
    model.findings = findings_of(recipe, model, candidates, population, namesakes, matched)
    return _with_thresholds(_checked(recipe, start, model, float(matched.sum())), matched)


def _draw_pairs(engine: Engine, size: int, every: int) -> None:
    """Arithmetic on ranks stands in for chance, so that any engine and row order draw the same pairs."""
    each = max(min(_STRANGERS // size, size // 2, 40), 1)
    partners = ", ".join(
        f"(rank * {7919 + 104 * turn} + (rank * rank) % 1009 * 31 + {turn * 611953}) % {size} + 1"
        for turn in range(each)
    )
    engine.create("drawn", f"""
        select left_rid, right_rid, true as candidate from candidates
        where left_rid in (select _rid from ranks where (rank + rank // 7) % {every} = 0)
        union all
        select distinct least(own._rid, other._rid), greatest(own._rid, other._rid), false from (
            select _rid, unnest([{partners}]) as partner from ranks where rank % {math.ceil(size / _STRANGERS)} = 0
        ) as own join ranks as other on other.rank = own.partner
        where other._rid <> own._rid""")  # fmt: skip


def _compare(engine: Engine, recipe: Recipe, start: Model, sources: list[str]) -> tuple[Sample, Sample]:
    """With m at 1 and u at its least, the weights that Splink returns reveal each pair's term frequencies."""
    probe = start.model_copy(
        update={
            "comparisons": {
                name: Parameters(m=[1.0] * len(learnt.u), u=[u * LEAST_U for u in learnt.u])
                for name, learnt in start.comparisons.items()
            }
        }
    )
    PairScorer(engine, recipe, probe).score("(select distinct left_rid, right_rid from drawn)", "drawn_scores")
    samples = [_sample(engine, recipe, probe, sources, condition) for condition in ("d.candidate", "not d.candidate")]
    engine.drop("drawn", "drawn_scores")
    return samples[0], samples[1]


def _sample(engine: Engine, recipe: Recipe, probe: Model, sources: list[str], condition: str) -> Sample:
    pairs = engine.arrow(f"""
        select s.*, l.source as left_source, r.source as right_source
        from drawn as d join drawn_scores as s on s.left_rid = d.left_rid and s.right_rid = d.right_rid
        join features as l on l._rid = d.left_rid join features as r on r._rid = d.right_rid
        where {condition} order by s.left_rid, s.right_rid""")
    weights = field_weights(pairs)
    doubt = Mixture.of(recipe, probe.lookalike_priors).doubt(weights)
    levels = [pairs[f"level_{comparison.name}"].to_numpy() for comparison in recipe.comparisons]
    left_source, right_source = (
        np.searchsorted(sources, pairs[side].to_numpy()).astype(np.int64) for side in ("left_source", "right_source")
    )
    return Sample(
        left=pairs["left_rid"].to_numpy(),
        right=pairs["right_rid"].to_numpy(),
        left_source=left_source,
        right_source=right_source,
        levels=np.array(levels, dtype=np.int64).reshape(weights.shape),
        frequencies=np.exp2(-weights),
        fine=np.round(pairs["weight"].to_numpy() + doubt - probe.prior - weights.sum(axis=0), 2),
    )


def _checked(recipe: Recipe, start: Model, model: Model, matches: float) -> Model:
    """Refuse a fit whose matches mostly have unrelated names: it has found some other class of pairs."""
    for comparison in recipe.comparisons:
        learnt = model.comparisons[comparison.name]
        levels = zip(comparison.levels, learnt.m, learnt.u, strict=True)
        against = sum(m for level, m, u in levels if m < u and not level.fixed)
        if comparison.name in NAMES and against > _MOST_DISAGREEMENT:
            note = f"Most likely matches disagree on '{comparison.label}', so the default weights apply."
            return start.model_copy(update={"notes": [note]})
    if matches < _FEW_MATCHES:
        return model.model_copy(
            update={"notes": ["There are few matches to learn from, so the weights stay near their defaults."]}
        )
    return model


def _with_thresholds(model: Model, matched: Floats) -> Model:
    """Merge where the expected F-score is best, counting a false merge as worse than a missed one.

    The review threshold then reaches down far enough for most of the matches that merging misses.
    """
    ranked = np.sort(matched)[::-1]
    found = np.cumsum(ranked)
    # A pair improves the F-score if its probability exceeds F / (1 + beta squared).
    scores = found / (_RECALL_WEIGHT * found[-1] + np.arange(1, len(ranked) + 1))
    merge = float(np.clip(scores.max(), *_MERGE_RANGE))
    missed = ranked[ranked < merge]
    reviewed = missed[np.cumsum(missed) <= _REVIEWED_SHARE * missed.sum()]
    review = float(np.clip(reviewed[-1] if len(reviewed) else 0, *_REVIEW_RANGE))
    return model.model_copy(
        update={"merge_weight": round(weight_of(merge), 2), "review_weight": round(weight_of(review), 2)}
    )
