"""The emulator accepts much that BigQuery does not, so every statement that the product sends is checked apart."""

import json
import re
from contextlib import suppress

from google.api_core.exceptions import NotFound

#: From https://cloud.google.com/bigquery/docs/reference/standard-sql/functions-all and its page of conditional
#: expressions. Look a function up there before you add it.
DOCUMENTED_FUNCTIONS = """
    ABS ARRAY ARRAY_LENGTH AVG CAST CHR COALESCE CONCAT COUNT CURRENT_TIMESTAMP DATETIME_ADD DIV ERROR FARM_FINGERPRINT
    GREATEST IF LAG LEAST LEFT LENGTH LOWER LPAD LTRIM MAX MD5 MIN MOD NORMALIZE NULLIF RANGE_BUCKET RANK
    REGEXP_CONTAINS REGEXP_EXTRACT REGEXP_REPLACE REPLACE ROW_NUMBER SAFE_CAST STARTS_WITH STDDEV_SAMP SUBSTR
    SUBSTRING SUM TIMESTAMP_ADD TO_HEX TO_JSON_STRING TRIM UPPER
"""
_KEYWORDS = """
    ALL AND AS BY DISTINCT ELSE EXISTS FROM IN INSERT JOIN NOT ON OPTIONS OR OVER SELECT THEN UNNEST USING VALUES WHEN
    WHERE
"""
_QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'|`[^`]*`")
_PARTITIONS = {
    "table_name": "STRING",
    "partition_id": "STRING",
    "total_rows": "INT64",
    "last_modified_time": "TIMESTAMP",
}


def undocumented_functions(sql):
    called = {name.upper() for name in re.findall(r"(\w+)\s*\(", _QUOTED.sub("''", sql))}
    return called.difference(DOCUMENTED_FUNCTIONS.split(), _KEYWORDS.split())


class Statements:
    """What one test sent, each with the schemas that its tables had at the time."""

    def __init__(self, analyzer):
        self._analyzer = analyzer
        self._unchecked = []
        self.sent = []

    def record(self, client, sql):
        self.sent.append(sql)
        sql = re.sub(r"`[^`]+`\.INFORMATION_SCHEMA\.PARTITIONS", "partitions", sql)
        tables = {"partitions": [{"name": name, "type": kind} for name, kind in _PARTITIONS.items()]}
        for name in {quoted[1:-1] for quoted in _QUOTED.findall(sql) if re.fullmatch(r"`.+\..+\..+`", quoted)}:
            with suppress(NotFound):
                tables[name] = [field.to_api_repr() for field in client.get_table(name).schema]
        self._unchecked += [(statement, tables) for statement in sql.split(";\n")]

    def faults(self):
        found = []
        for sql, tables in self._unchecked:
            print(json.dumps({"sql": sql, "tables": tables}), file=self._analyzer.stdin, flush=True)
            if fault := json.loads(self._analyzer.stdout.readline()) or undocumented_functions(sql):
                found.append(f"{fault} in: {sql[:2000]}")
        self._unchecked.clear()
        return found
