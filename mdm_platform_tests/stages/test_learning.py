import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from sklearn.ensemble import RandomForestRegressor

from mdm_platform.stages.linkage import link
from mdm_platform.stages.linkage.learning.fitting import SURE_BITS, Examples, as_arrays, fit
from mdm_platform.stages.linkage.learning.forest import Forest
from mdm_platform.stages.linkage.learning.one_to_one import weigh_rivals
from mdm_platform.stages.linkage.learning.validation import lesson_of
from mdm_platform.stages.linkage.mixture import probability
from mdm_platform_tests.support.matching import DECIDED, entity_type, stage
from mdm_platform_tests.support.namesakes import tier
from mdm_platform_tests.support.stewarded import person


def answers(count, verdict, seed=0):
    """Pairs with a margin, a flag that the model ignores, and some noise."""
    chance = np.random.default_rng(seed)
    margins, flags = chance.integers(-5, 6, count).astype(float), chance.integers(0, 2, count)
    inputs = np.column_stack([margins, flags, chance.integers(0, 5, count)]).astype(np.float32)
    return Examples(inputs, margins, verdict(margins, flags, chance.random(count)), np.ones(count, dtype=bool))


def lesson(examples):
    return lesson_of(examples, np.arange(len(examples.margins)))


def test_the_stored_arrays_predict_what_scikit_learn_does():
    chance = np.random.default_rng(1)
    inputs, unseen = (chance.integers(-12, 12, (400, 5)).astype(np.float32) / 2 for _ in range(2))
    grown = RandomForestRegressor(7, random_state=0).fit(inputs, inputs[:, 0] * inputs[:, 1] + chance.random(400))
    stored = as_arrays([estimator.tree_ for estimator in grown.estimators_]).model_dump_json()
    unseen = np.vstack([unseen, unseen[::-1]])
    assert Forest.model_validate_json(stored).corrections(unseen) == pytest.approx(grown.predict(unseen))


def test_scoring_does_not_import_scikit_learn():
    program = "import sys, mdm_platform.stages.linkage; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_forest_learns_the_evidence_that_the_weights_ignore():
    forest, note = lesson(answers(150, lambda margins, flags, luck: luck < probability(margins + 8 * flags - 4)))
    raised, lowered = forest.corrections(np.array([[0, 1, 2], [0, 0, 2]], dtype=np.float32))
    assert raised > 1 and lowered < -1
    assert "150 decisions" in note


def test_no_forest_is_adopted_where_the_weights_are_already_right():
    forest, note = lesson(answers(150, lambda margins, flags, luck: luck < probability(margins)))
    assert forest is None and "not adopted" in note


def test_no_forest_is_adopted_that_only_tempers_weights_which_tell_nothing():
    forest, note = lesson(answers(150, lambda margins, flags, luck: luck < 0.5))
    assert forest is None and "no better than a coin" in note


@pytest.mark.parametrize(
    ("count", "verdict", "said"),
    [
        (10, lambda margins, flags, luck: flags == 1, "needs 20 decisions"),
        (100, lambda margins, flags, luck: luck >= 0, "100 match and 0 no-match"),
        (100, lambda margins, flags, luck: margins < 0, "overrule the model"),
    ],
)
def test_too_few_or_one_sided_decisions_teach_nothing(count, verdict, said):
    forest, note = lesson(answers(count, verdict))
    assert forest is None and said in note


def test_no_correction_can_overturn_a_sure_pair():
    examples = answers(3000, lambda margins, flags, luck: flags == 1)
    corrections = fit(examples).corrections(examples.inputs)
    assert SURE_BITS / 2 < np.abs(corrections).max() <= SURE_BITS


def test_a_pair_loses_its_margin_only_to_a_free_rival_from_a_unique_source(engine):
    entity = entity_type("product", {"title": "title"}, {"shop": {"unique": True}, "maker": {"unique": True}, "ad": {}})
    sources = ["shop", "maker", "maker", "shop", "maker", "maker", "shop", "ad", "ad"]
    weights = {(1, 2): 12.0, (1, 3): 6.0, (4, 5): 12.0, (4, 6): 6.0, (5, 7): 28.0, (1, 8): 6.0, (1, 9): 12.0}
    engine.register("records", pa.table({"_rid": range(1, 10), "source": sources}))
    rows = [{"left_rid": left, "right_rid": right, "weight": weight} for (left, right), weight in weights.items()]
    engine.register("scored", pa.Table.from_pylist(rows))
    weigh_rivals(engine, entity, "scored", "records", 0)
    margins = {(row["left_rid"], row["right_rid"]): row["margin"] for row in engine.rows("select * from contested")}
    assert margins[1, 2] > 5 and margins[1, 3] < -5
    assert margins[4, 6] > 5
    assert (margins[1, 8], margins[1, 9]) == (6, 12)


def test_training_corrects_the_scores_of_pairs_like_the_decided_ones(engine, tmp_path):
    entity = entity_type("person", {"name": "person_name", "tier": "category"}, {"a": {"unique": True}, "b": {}})
    stage(engine, entity, [[f"{s}:{n}", person(n)["Name"], tier(s, n)] for s in "ab" for n in range(80)])
    decided = [("a", str(n), "b", str(n), "match" if tier("a", n) == tier("b", n) else "no-match") for n in range(60)]
    engine.register("decided_pairs", pa.table(list(zip(*decided, strict=True)), schema=DECIDED))
    linkage = link(engine, entity, model=None, scratch=tmp_path)
    assert linkage.model.forest
    namesakes = engine.rows("select left_id, weight from pairs where left_id = right_id")
    merged = {int(pair["left_id"]) for pair in namesakes if pair["weight"] >= linkage.merge_weight}
    assert merged == {n for n in range(80) if tier("a", n) == tier("b", n)}
