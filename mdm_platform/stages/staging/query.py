"""Runs a feed's own SQL over its file, in a database that can reach nothing else."""

from collections.abc import Iterator
from itertools import chain

import duckdb
import pyarrow as pa

from mdm_platform.connectors.files import as_texts, find_column
from mdm_platform.connectors.files.rows import BATCH_ROWS
from mdm_platform.engines.sql import name
from mdm_platform.errors import InputError
from mdm_platform.stages.staging.intake import Intake

_REMEDY = "Write one SELECT from `file`, whose columns are all text."


def run_query(feed_name: str, query: str, intake: Intake) -> Iterator[pa.RecordBatch]:
    """The query's rows as text. The intake's engine is locked, and of no other use afterwards."""
    if not intake.columns:
        return
    connection = intake.engine.connection
    try:
        statements = connection.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            raise InputError(f"The query of '{feed_name}' is not a single SELECT. {_REMEDY}")
        columns = ", ".join(f"c{n} as {name(column)}" for n, column in enumerate(_as_spelt(query, intake.columns)))
        connection.execute(f"""
            create view file as select {columns} from intake;
            set python_enable_replacements = false;
            set autoload_known_extensions = false;
            set enable_external_access = false;
            set lock_configuration = true
        """)
        result = connection.sql(query)
    except duckdb.PermissionException:
        raise InputError(f"The query of '{feed_name}' may read nothing but `file`. {_REMEDY}") from None
    except duckdb.Error as error:
        raise InputError(f"The query of '{feed_name}' is wrong: {str(error).splitlines()[0]} {_REMEDY}") from None
    yield from _rows(feed_name, result)


def _rows(feed_name: str, result: duckdb.DuckDBPyRelation) -> Iterator[pa.RecordBatch]:
    try:
        reader = result.to_arrow_reader(BATCH_ROWS)
        yield from as_texts(chain([pa.RecordBatch.from_pylist([], reader.schema)], reader))
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        # The rest of the message may quote a personal value.
        kind = str(error).partition(":")[0]
        raise InputError(
            f"The query of '{feed_name}' failed on the file's values ({kind}). Use try_cast where a cast may fail."
        ) from None


def _as_spelt(query: str, columns: list[str]) -> list[str]:
    """The file's columns under the query's spelling, so that it survives a change of case or spacing."""
    import sqlglot

    try:
        tree = sqlglot.parse_one(query, dialect="duckdb")
    except sqlglot.errors.SqlglotError:
        return columns
    used = sorted({column.name for column in tree.find_all(sqlglot.exp.Column)})
    present = {column.lower() for column in columns} & {word.lower() for word in used}
    spelling = {find_column(word, columns): word for word in used}
    return [column if column.lower() in present else spelling.get(column, column) for column in columns]
