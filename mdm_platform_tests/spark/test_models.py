"""Every kind of entity has comparisons and keys of its own, and so SQL of its own."""

from itertools import combinations

import pyarrow as pa
import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.stages.linkage import link
from mdm_platform.stages.linkage.blocking import Pool
from mdm_platform.stages.linkage.features import build_features, build_raw_features
from mdm_platform.stages.linkage.model import read_tables
from mdm_platform.stages.linkage.scoring import PairScorer, prepare_scoring
from mdm_platform_tests.stages.test_matching_cases import CASES
from mdm_platform_tests.support.matching import entity_type, parse, stage


def blocks_and_scores(engine, linkage, stored):
    recipe, model = linkage.recipe, linkage.model
    engine.read("standardized", stored)
    read_tables(engine, linkage.model_folder)
    build_raw_features(engine, recipe)
    build_features(engine, recipe, model.size)
    values = Pool(recipe.keys, cut_off=0).values_sql()
    blocks = engine.rows(f"select list_sort(list(_rid)) as members from ({values}) group by value")
    pairs = [{"left_rid": a, "right_rid": b} for a, b in combinations(range(1, model.size + 1), 2)]
    engine.register("every_pair", pa.Table.from_pylist(pairs))
    prepare_scoring(engine, recipe)
    PairScorer(engine, recipe, model).score("every_pair", "scores")
    return sorted(block["members"] for block in blocks), engine.rows("select * from scores order by 1, 2")


@pytest.mark.parametrize("cases", CASES)
def test_a_model_from_duckdb_gives_the_same_blocks_and_scores(spark, tmp_path, cases):
    kind, fields, rows = CASES[cases]
    entity = entity_type(kind, fields)
    with DuckDBEngine() as duck:
        stage(duck, entity, parse(rows))
        duck.write("select * from standardized", tmp_path / "standardized")
        linkage = link(duck, entity, model=None, scratch=tmp_path)
        expected_blocks, expected_scores = blocks_and_scores(duck, linkage, tmp_path / "standardized")

    blocks, scores = blocks_and_scores(spark, linkage, tmp_path / "standardized")

    assert blocks == expected_blocks
    assert len(scores) == len(expected_scores) > 0
    for pair, expected in zip(scores, expected_scores, strict=True):
        assert pair == pytest.approx(expected, abs=1e-5)
