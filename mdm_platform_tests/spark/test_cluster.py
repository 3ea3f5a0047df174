"""A project moves from DuckDB to a cluster of two executors and back, beside a twin that stays on DuckDB."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyspark

from mdm_platform_tests.support.comparing import comparable
from mdm_platform_tests.support.indexed import Indexed
from mdm_platform_tests.support.living import SCORED, people, person
from mdm_platform_tests.support.spark import QUICK_JAVA

CLUSTER = f"""
publish: {{duckdb: false}}
spark:
  master: local-cluster[2,1,1024]
  conf:
    spark.driver.memory: 2g
    spark.driver.extraJavaOptions: {QUICK_JAVA}
    spark.executor.extraJavaOptions: {QUICK_JAVA}
    spark.scheduler.minRegisteredResourcesRatio: 1
    spark.cores.max: 2
    spark.locality.wait: 0
    spark.sql.shuffle.partitions: 2
    spark.sql.adaptive.enabled: false
    spark.sql.autoBroadcastJoinThreshold: -1
"""


def in_shop(*rows):
    return [row | {"gone": ""} for row in rows]


def run_on_cluster(project, tmp_path):
    """A process has one Spark, so the cluster gets a process of its own."""
    home = tmp_path / "spark-home"
    home.mkdir()
    # Workers keep their logs under SPARK_HOME.
    for part in ("bin", "jars", "python"):
        (home / part).symlink_to(Path(pyspark.__file__).parent / part)
    local = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [sys.executable, "-m", "mdm_platform", "run", "--engine", "spark", "--project", project.folder]
    return subprocess.run(command, env=os.environ | local, capture_output=True, text=True, check=False)


def test_a_cluster_carries_on_from_duckdb_and_gives_the_same_results(tmp_path):
    moving, staying = (Indexed(tmp_path / name, SCORED + CLUSTER) for name in ("moving", "staying"))
    moving.run(crm=people(60), shop=in_shop(*people(20)), orders=[{"order": "1", "customer": "3"}])
    shutil.copytree(moving.folder, staying.folder, dirs_exist_ok=True)
    for project in (moving, staying):
        project.load("crm", [person(0, city="Reno"), *people(2, 64)], day=9)
        project.load("shop", in_shop(person(30, name=person(30)["name"] + "h"), person(62, email="")), day=9)
    staying.run()

    result = run_on_cluster(moving, tmp_path)

    assert result.returncode == 0, result.stderr
    manifest = moving.store.snapshots.get().manifest
    assert (manifest.pins.settings["engine"], manifest.pins.models) == ("spark", {"contact": 1})
    assert moving.ids()["shop:62"] == moving.ids()["crm:62"]
    for table in ("crosswalk", "golden", "lineage", "changes", "pairs"):
        assert comparable(moving, "contact", table) == comparable(staying, "contact", table), table
    assert moving.table("orders", entity="_facts") == staying.table("orders", entity="_facts")
    assert len(moving.table("golden_history")) == len(staying.table("golden_history"))

    best = moving.open().match("shop", person(63, key="new"))[0]
    assert (best.is_match, best.entity_id) == (True, moving.ids()["crm:63"])

    for project in (moving, staying):
        project.load("shop", in_shop(person(63)), day=10)
        project.run()
    assert moving.table("golden") == staying.table("golden")
