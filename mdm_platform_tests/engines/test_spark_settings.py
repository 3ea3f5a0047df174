from mdm_platform.config.engine import Limits, Spark
from mdm_platform.engines.spark.session import configuration


def test_a_cluster_named_in_conf_can_reach_the_driver():
    settings = configuration(Spark(conf={"spark.master": "spark://cluster:7077"}), Limits())

    assert settings["spark.master"] == "spark://cluster:7077"
    assert not {"spark.driver.host", "spark.driver.bindAddress", "spark.authenticate"} & settings.keys()


def test_an_s3_address_gets_hadoop_s_file_system_unless_conf_names_another():
    logs, key = {"spark.eventLog.dir": "s3://acme/spark"}, "spark.hadoop.fs.s3.impl"

    assert key not in configuration(Spark(), Limits())
    assert configuration(Spark(conf=logs), Limits())[key].endswith("S3AFileSystem")
    assert configuration(Spark(conf=logs | {key: "Other"}), Limits())[key] == "Other"
