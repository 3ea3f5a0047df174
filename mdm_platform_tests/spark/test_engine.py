import os
import sys
from datetime import datetime

import pyarrow as pa
import pytest

from mdm_platform.config.engine import Limits, Spark
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.spark.dialect import to_spark
from mdm_platform.engines.spark.session import configuration
from mdm_platform.errors import MdmError, QueryError
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import Living


def plan_of(spark, sql):
    return spark.session.sql(f"explain {to_spark(sql)}").first()[0]


def test_rows_are_numbered_in_order_across_partitions(spark):
    spark.session.conf.set("spark.sql.shuffle.partitions", 5)
    keys = [f"{number * 37 % 101:03}" for number in range(101)]
    spark.register("t", pa.table({"key": [None, *keys]}))

    spark.number("t", "select * from t", order_by=["key"], column="place")

    assert len(spark.session.table("t").inputFiles()) == 5
    assert spark.arrow("select * from t order by place").to_pydict() == {
        "place": list(range(1, 103)),
        "key": [*sorted(keys), None],
    }


def test_a_group_arrives_whole(spark):
    spark.session.conf.set("spark.sql.shuffle.partitions", 2)
    spark.session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 4)
    spark.register("t", pa.table({"n": range(30)}))
    schema = pa.schema([("size", pa.int64())])

    spark.map_groups("t", "select n % 3 as g from t", "g", lambda rows: pa.table({"size": [len(rows)]}), schema)

    assert spark.rows("select * from t") == [{"size": 10}] * 3


def test_a_view_follows_a_table_that_is_replaced(spark):
    spark.register("t", pa.table({"n": [1]}))
    spark.view("v", "select n from t")
    spark.create("t", "select n + 1 as n from t")
    assert spark.scalar("select n from v") == 2


def test_each_engine_reads_what_the_other_stored(spark, tmp_path):
    folder = tmp_path / "a [b]{c}* 100%=d"
    row = {"a b.c": "é", "time": datetime(1500, 1, 2, 3), "items": [{"x": None}], "big": 2**64 - 1}
    with DuckDBEngine() as duck:
        duck.register("t", pa.Table.from_pylist([row | {"big": pa.scalar(row["big"], pa.uint64())}]))
        duck.create("t", "select * replace (cast(items as struct(x varchar)[]) as items) from t")
        duck.write("select * from t", folder / "first")
        duck.write("select 1 as added where false", folder / "second")
        spark.read("t", folder / "first", folder / "second")
        spark.write("select * from t", folder / "back")
        spark.write("select * from t where false", folder / "empty")
        duck.read("t", folder / "empty", folder / "back")

        assert duck.rows("select * from t") == [row | {"added": None}]
    assert {file.suffix for file in (folder / "back").iterdir()} == {".parquet"}


def test_not_in_does_not_bring_its_subquery_to_the_driver(spark):
    spark.register("t", pa.table({"n": [1, 2, None]}))
    spark.session.conf.unset("spark.sql.maxPlanStringLength")
    for condition in (
        "n not in (select n + 1 from t where n > 0)",
        "n not in (select n + 1 from t where n > 0) or n > 5",
    ):
        sql = f"select n from t where {condition}"
        assert spark.rows(sql) == [{"n": 1}]
        assert "Join" in plan_of(spark, sql)
        assert "Broadcast" not in plan_of(spark, sql)


def test_a_failure_quotes_no_value(spark, capfd):
    spark.register("t", pa.table({"name": ["Ann Secret"]}))
    schema = spark.schema("t")

    with pytest.raises(QueryError, match="CAST_INVALID_INPUT") as in_sql:
        spark.create("u", "select cast(name as integer) as n from t")
    with pytest.raises(MdmError, match="ValueError") as in_python:
        spark.map_batches("u", "select * from t", lambda batch: int(batch[0][0].as_py()), schema)

    assert "Secret" not in f"{in_sql.value} {in_python.value} {capfd.readouterr()}"


def test_a_local_spark_keeps_to_loopback_and_to_the_limits():
    settings = configuration(Spark(), Limits(memory="10GiB", threads=3))
    assert (settings["spark.master"], settings["spark.driver.memory"]) == ("local[3]", "7168m")
    assert (settings["spark.driver.bindAddress"], settings["spark.ui.enabled"]) == ("127.0.0.1", "false")


def test_a_cluster_can_reach_the_driver_and_takes_the_users_properties():
    settings = configuration(Spark(master="yarn", conf={"spark.ui.enabled": True, "spark.executor.cores": 4}), Limits())
    assert "spark.driver.bindAddress" not in settings
    assert (settings["spark.ui.enabled"], settings["spark.executor.cores"]) == ("true", "4")


@pytest.mark.parametrize(("variable", "remedy"), [("PATH", "Install it"), ("JAVA_HOME", "Correct it")])
def test_a_missing_java_is_named(tmp_path, monkeypatch, variable, remedy):
    Living(tmp_path)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv(variable, os.fspath(tmp_path))
    result = mdm("run", "--engine", "spark", "--project", tmp_path)
    assert result.code == 2
    assert "Java 17" in result.err
    assert remedy in " ".join(result.err.split())


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    Living(tmp_path)
    monkeypatch.setitem(sys.modules, "pyspark", None)
    result = mdm("run", "--engine", "spark", "--project", tmp_path)
    assert result.code == 2
    assert "mdm-platform[spark]" in result.err
