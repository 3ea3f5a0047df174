"""Starts Spark, once in a process, and gives each engine a session of its own."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING

import duckdb

from mdm_platform.config.engine import Limits, Spark
from mdm_platform.engines.duckdb import memory_limit
from mdm_platform.errors import InputError, MdmError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

#: The translated SQL is right only with these, so neither a cluster's defaults nor mdm.yaml can change them.
_REQUIRED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "false",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    # Otherwise ${env:HOME} in a user's text is expanded.
    "spark.sql.variable.substitute": "false",
}

_DEFAULTS = {
    "spark.app.name": "mdm",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # Spark's log quotes the values that a query fails on.
    "spark.log.level": "OFF",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # Nothing is stored there, but Spark would create it in the working folder.
    "spark.sql.warehouse.dir": Path(gettempdir()).as_uri(),
}

_ON_THIS_MACHINE = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}

#: Hadoop knows S3 only as s3a://.
_S3 = {"spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem"}

#: The rest of the memory limit is for Python's workers and Java's own needs.
_HEAP_SHARE = 0.7

_JAVA = "Spark needs Java 17 or 21"


def require_spark() -> None:
    if find_spec("pyspark") is None:
        raise InputError("The Spark engine is not installed. Install mdm-platform[spark] from where you installed mdm.")
    if home := os.environ.get("JAVA_HOME"):
        if not shutil.which("java", path=Path(home, "bin")):
            raise InputError(f"{_JAVA}, and JAVA_HOME ({home}) holds no bin/java. Correct it or unset it.")
    elif not shutil.which("java"):
        raise InputError(f"{_JAVA}. Install it, as with `apt-get install default-jre-headless`, or set JAVA_HOME.")


def configuration(spark: Spark, limits: Limits) -> dict[str, str]:
    master = spark.conf.get("spark.master") or spark.master or f"local[{limits.threads or '*'}]"
    defaults = {**_DEFAULTS, "spark.master": master, "spark.driver.memory": f"{_heap_megabytes(limits)}m"}
    if master.startswith("local"):
        partitions = 4 * (limits.threads or os.cpu_count() or 1)
        defaults |= _ON_THIS_MACHINE | {"spark.sql.shuffle.partitions": str(partitions)}
    if master.partition("[")[0] == "local":
        # Other users of the machine can reach loopback too. Spark makes up the secret.
        defaults["spark.authenticate"] = "true"
    if any("s3://" in value for value in spark.conf.values()):
        defaults |= _S3
    return defaults | spark.conf


def new_session(spark: Spark, limits: Limits) -> "SparkSession":
    """Temporary views and SQL settings are the session's own. A running Spark keeps its cluster and its memory."""
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    settings = configuration(spark, limits)
    # Spark's default is the first python3 on the PATH, which need not have this package.
    os.environ.setdefault("PYSPARK_PYTHON", settings.get("spark.pyspark.python", sys.executable))
    try:
        context = SparkContext.getOrCreate(SparkConf().setAll(list(settings.items())))
        session = SparkSession(context).newSession()
        for key, value in settings.items():
            if key.startswith("spark.sql.") and session.conf.isModifiable(key):
                session.conf.set(key, value)
    except (Py4JError, PySparkException) as error:
        cause = str(getattr(error, "java_exception", error)).splitlines()[0]
        raise MdmError(
            f"Spark did not start on {settings['spark.master']}: {cause}\n"
            f"Check `spark` in mdm.yaml, and `java -version`: {_JAVA}."
        ) from None
    for key, value in _REQUIRED.items():
        session.conf.set(key, value)
    return session


def _heap_megabytes(limits: Limits) -> int:
    """DuckDB reads the limit, and its default respects a container's."""
    with duckdb.connect(config={"memory_limit": limits.memory} if limits.memory else {}) as database:
        return max(int(memory_limit(database) * _HEAP_SHARE) // 2**20, 512)
