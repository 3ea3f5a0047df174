"""Makes `records` from tables in BigQuery. A source's table is its present state: a row that is gone is deleted."""

from collections.abc import Iterable, Iterator, Mapping

from google.cloud.bigquery import SchemaField

from mdm_platform.config.entities import EntityType
from mdm_platform.config.sources import Source
from mdm_platform.connectors.files import find_column
from mdm_platform.connectors.google.relations import Relation
from mdm_platform.engines.bigquery.engine import BigQueryEngine
from mdm_platform.engines.bigquery.schemas import quoted
from mdm_platform.engines.sql import name, names, text
from mdm_platform.errors import InputError
from mdm_platform.stages.staging import content_hash, source_values, value_columns
from mdm_platform.stages.staging.intake import require_columns
from mdm_platform.stages.staging.keys import declared_key, is_deleted

#: Its columns start with an underscore, so that none has the name of a field.
_AGES = "select source as _source, source_id as _source_id, first_snapshot as _snapshot from previous_crosswalk"


def stage_records(
    engine: BigQueryEngine, entity: EntityType, relations: Mapping[str, Relation], snapshot: int
) -> dict[str, int]:
    """Reads `previous_crosswalk`, whose `first_snapshot` gives an age to records that have no time of creation."""
    values = value_columns(entity)
    selects, keyless = [], 0
    for number, (source_name, source) in enumerate(entity.sources.items()):
        table = f"source_{number}"
        cells = _copy_columns(engine, table, relations[source_name], source)
        key = declared_key([cells[column] for column in source.key])
        keyless += engine.scalar(f"select count(*) from {table} where {key} is null")
        selects.append(_latest_rows(table, source_name, source, cells, values))
    engine.create("latest", " union all ".join(selects))
    _refuse_conflicts(engine)
    engine.number(
        "records",
        f"""
        select l.source, l.source_id, coalesce(l._created_at, timestamp '9999-01-01') as _created_at, l._updated_at,
            coalesce(p._snapshot, {snapshot}) as _first_snapshot, {content_hash(values)} as _hash,
            {names(values, "l")}
        from latest as l left join ({_AGES}) as p on p._source = l.source and p._source_id = l.source_id
        where not l._deleted
        """,
        order_by=["_created_at", "_first_snapshot", "source", "source_id"],
        column="_rid",
    )
    engine.create("staged", "select count(*) as live_keys from latest where not _deleted")
    engine.create("pending", "select _rid from records limit 0")
    engine.create("keyless", f"select {keyless} as rows_without_key")
    return {"records": engine.count("records"), "rows_without_key": keyless}


def _copy_columns(engine: BigQueryEngine, table: str, relation: Relation, source: Source) -> dict[str, str]:
    """Read the source once, and only the columns that are needed, as text. Returns their names in the copy."""
    available = dict(_as_texts(relation.schema))
    require_columns(relation.label, list(available), source.needed_columns)
    cells = {column: f"c{number}" for number, column in enumerate(dict.fromkeys(source.needed_columns))}
    copied = {
        cell: f"nullif(trim({available[find_column(column, list(available)) or column]}), '')"
        for column, cell in cells.items()
    }
    for alias, column in {"_created_at": source.created, "_updated_at": source.updated}.items():
        written = copied[cells[column]] if column else "null"
        copied[alias] = f"cast(safe_cast({written} as timestamp) as datetime)"
    selected = ", ".join(f"{value} as {alias}" for alias, value in copied.items())
    engine.create_native(table, f"select {selected} from {relation.sql} as _row")
    for alias, column in {"_created_at": source.created, "_updated_at": source.updated}.items():
        if column and engine.scalar(f"select count({cells[column]}) > 2 * count({alias}) from {table}"):
            raise InputError(f"The column '{column}' of {relation.label} should hold times. Cast it in a `query`.")
    return cells


def _as_texts(schema: Iterable[SchemaField], path: str = "_row", prefix: str = "") -> Iterator[tuple[str, str]]:
    """GoogleSQL for each column as text. As in a load, a struct's members have dotted names and a list is JSON."""
    for field in schema:
        value = f"{path}.{quoted(field.name)}"
        if field.mode == "REPEATED":
            yield prefix + field.name, f"if(array_length({value}) > 0, to_json_string({value}), null)"
        elif field.field_type == "RECORD":
            yield from _as_texts(field.fields, value, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, f"safe_cast({value} as string)"


def _latest_rows(table: str, source_name: str, source: Source, cells: Mapping[str, str], values: list[str]) -> str:
    """One row for each key, unless rows of its highest version differ."""
    held = zip(values, source_values(source, cells, values), strict=True)
    key = declared_key([cells[column] for column in source.key])
    place = "1"
    if source.version:
        version = cells[source.version]
        place = f"rank() over (partition by {key} order by try_cast({version} as decimal) desc, {version} desc)"
    deleted = f"coalesce({is_deleted(cells[source.deleted])}, false)" if source.deleted else "false"
    return f"""
        select distinct {text(source_name)} as source, {key} as source_id, {deleted} as _deleted,
            _created_at, coalesce(_updated_at, _created_at) as _updated_at,
            {", ".join(f"{cell} as {name(value)}" for value, cell in held)}
        from (select *, {place} as _place from {table} where {key} is not null) where _place = 1"""


def _refuse_conflicts(engine: BigQueryEngine) -> None:
    for row in engine.rows("""
        select source, source_id from latest group by source, source_id having count(*) > 1
        order by source, source_id limit 1"""):
        key = repr(row["source_id"][:100])
        raise InputError(
            f"In '{row['source']}', the key {key} is repeated with different values. "
            "Correct the rows, choose another `key`, or name in `version` the column that tells the latest row.",
            keys=[key],
        )
