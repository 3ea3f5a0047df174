"""A run on Spark follows a change as one on DuckDB does."""

import json

from mdm_platform.engines.layers import is_layered
from mdm_platform.stages import increments
from mdm_platform_tests.support.comparing import comparable
from mdm_platform_tests.support.living import SCORED, Living, people, person
from mdm_platform_tests.support.spark import SMALL_DATA

SETTINGS = SCORED.partition("facts:")[0]


def test_spark_stores_a_change_as_layers_with_the_result_of_duckdb(tmp_path, monkeypatch):
    monkeypatch.setattr(increments, "LEAST_ROWS", 1)
    on_duckdb = Living(tmp_path / "duckdb", SETTINGS)
    on_duckdb.run(crm=people(80), shop=people(30))
    on_spark = on_duckdb.copy(tmp_path / "spark")
    on_spark.configure(f"{SETTINGS}engine: spark\nspark: {json.dumps(SMALL_DATA.model_dump(exclude_defaults=True))}")
    for project in (on_duckdb, on_spark):
        project.run(full=True)
        project.run(shop=[person(0, city="Reno"), person(1, gone="1"), person(40), person(90)])

    snapshot = on_spark.store.snapshots.get()
    assert all(stage["incremental"] for stage in snapshot.manifest.summaries["contact"].values())
    assert is_layered(snapshot.table("contact", "golden"))
    for table in ("crosswalk", "golden", "lineage", "changes", "pairs", "golden_changes"):
        assert comparable(on_spark, "contact", table) == comparable(on_duckdb, "contact", table), table
