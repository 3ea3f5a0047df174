"""Gathers what a forest learns from: the stewards' answers, and a sample of pairs that the model is sure of."""

import math

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.learning.fitting import SURE_BITS, Examples
from mdm_platform.stages.linkage.learning.forest import LEAST_WEIGHT, inputs_of
from mdm_platform.stages.linkage.learning.one_to_one import weigh_rivals
from mdm_platform.stages.linkage.learning.validation import Lesson, lesson_of
from mdm_platform.stages.linkage.model import Model
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.scoring import PairScorer

#: The decisions on pairs of live records, by `_rid`.
DECIDED_SQL = """
    select least(l._rid, r._rid) as left_rid, greatest(l._rid, r._rid) as right_rid, d.decision
    from decided_pairs as d
    join standardized as l on l.source = d.left_source and l.source_id = d.left_id
    join standardized as r on r.source = d.right_source and r.source_id = d.right_id"""

_MOST_ANSWERS = 10_000

#: Of about this many candidates, so many sure matches and so many sure non-matches become automatic labels.
_SAMPLE = 20_000
_AUTOMATIC = 300

#: Arithmetic on ranks stands in for chance, so that any engine and row order draw the same pairs.
_WITH_LOTS = """(
    select p.*, (l.rank * 7919 + r.rank * 104729) % 65521 as lot from {} as p
    join ranks as l on l._rid = p.left_rid join ranks as r on r._rid = p.right_rid)"""
_SHUFFLED = "lot, left_rid, right_rid"


def teach(engine: Engine, entity: EntityType, recipe: Recipe, model: Model, *, expected: bool) -> Model:
    """Give a newly trained model what `decided_pairs` can teach it. Reads `features`, `candidates` and `ranks` too.

    Where a forest is `expected`, the model's notes say why there is none.
    """
    if not recipe.comparisons:
        return model
    engine.create("answers", f"select * from ({DECIDED_SQL}) where decision in ('match', 'no-match')")
    forest, note = Lesson(None, "No forest was fitted, as no decision names two live records.")
    if engine.count("answers"):
        _draw_pairs(engine, entity)
        PairScorer(engine, recipe, model).score("studied", "studied_scores")
        weigh_rivals(engine, entity, "studied_scores", "features", model.merge_weight)
        forest, note = _lesson(engine)
    engine.drop("contested", "studied_scores", "studied", "answers")
    return model.model_copy(update={"forest": forest, "notes": [*model.notes, note]}) if forest or expected else model


def _draw_pairs(engine: Engine, entity: EntityType) -> None:
    """The answered pairs, their rivals and those rivals' own, and the sample."""
    engine.create("studied", "select left_rid, right_rid from answers")
    for _ in range(2 if entity.unique_sources else 0):
        engine.create("studied", """
            with reached as (select left_rid as _rid from studied union select right_rid from studied)
            select left_rid, right_rid from studied
            union select left_rid, right_rid from candidates join reached on _rid = left_rid
            union select left_rid, right_rid from candidates join reached on _rid = right_rid""")  # fmt: skip
    every = max(math.ceil(engine.count("candidates") / _SAMPLE), 1)
    engine.create("studied", f"""
        select left_rid, right_rid from studied
        union select left_rid, right_rid from {_WITH_LOTS.format("candidates")} where lot % {every} = 0""")  # fmt: skip


def _lesson(engine: Engine) -> Lesson:
    """A decision on a sure pair is an exception that the evidence does not show. It holds, but teaches nothing."""
    draws = [
        ("decision = 'match'", f"decision is not null and abs(margin) <= {SURE_BITS}", _MOST_ANSWERS),
        ("true", f"decision is null and margin > {SURE_BITS}", _AUTOMATIC),
        ("false", f"decision is null and margin < -{SURE_BITS}", _AUTOMATIC),
    ]
    drawn = " union all ".join(
        f"select * from (select *, {label} as is_match from labelled where {kept} order by {_SHUFFLED} limit {most})"
        for label, kept, most in draws
    )
    pairs = engine.arrow(f"""
        with labelled as (
            select c.*, a.decision from {_WITH_LOTS.format("contested")} as c
            left join answers as a on a.left_rid = c.left_rid and a.right_rid = c.right_rid
            where c.weight >= {LEAST_WEIGHT})
        select *, decision is not null as answered from ({drawn}) order by left_rid, right_rid""")
    examples = Examples(inputs_of(pairs), *(pairs[column].to_numpy() for column in ("margin", "is_match", "answered")))
    return lesson_of(examples, groups=pairs["left_rid"].to_numpy())
