"""Turns Spark's exceptions into messages that quote no data."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException, PythonException
from pyspark.logger import PySparkLogger
from sqlglot.errors import SqlglotError

from mdm_platform.errors import MdmError, QueryError

_CAUSES = {
    "OutOfMemoryError": "Spark ran out of memory. Raise limits.memory, or spark.executor.memory on a cluster, "
    "or spark.sql.shuffle.partitions.",
    "No space left on device": "A disk that Spark uses is full. Free some space and try again.",
    "ModuleNotFoundError": "The executors' Python lacks a module. Install this version of mdm-platform on every "
    "node, and name its Python in spark.pyspark.python.",
    "Cannot run program": "The executors could not start Python. Name one that has mdm-platform in "
    "spark.pyspark.python.",
    "FILE_NOT_EXIST": "An executor could not find a file. Every node must have the state folder at the same path.",
    "Mkdirs failed": "An executor could not write. Every node must have the state folder at the same path.",
}

# pyspark logs each failed query's whole message.
for _name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
    PySparkLogger.getLogger(_name).setLevel(logging.CRITICAL)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (SqlglotError, AnalysisException) as error:
        # Found before any row was read, so it quotes only SQL.
        raise QueryError(f"Spark cannot run this SQL: {str(error).strip().splitlines()[0]}") from None
    except (PySparkException, Py4JError) as error:
        raise _failure(error) from None


def _failure(error: Exception) -> MdmError:
    report = str(error)
    if cause := next((advice for sign, advice in _CAUSES.items() if sign in report), None):
        return MdmError(cause)
    kinds = re.findall(r"(?<=\[)[A-Z][A-Z_.]{7,}(?=\])|\b[A-Z]\w+(?:Error|Exception)(?=:)", report)
    named = ", ".join(dict.fromkeys(kinds)) or type(error).__name__
    if isinstance(error, PySparkException) and not isinstance(error, PythonException):
        return QueryError(f"Spark raised {named}. Check regular expressions, and use try_cast for conversions.")
    return MdmError(f"A Spark job failed with {named}. For Spark's own report, set spark.log.level to WARN.")
