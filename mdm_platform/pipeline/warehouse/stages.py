"""The stages as far as the crosswalk, in SQL that BigQuery can run. Each keeps its asset and its checks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot.errors import SqlglotError

from mdm_platform import tables
from mdm_platform.config.entities import EntityType
from mdm_platform.config.warehouse import CHECKED_TABLES, refusal_in_warehouse
from mdm_platform.connectors.google.relations import Relation
from mdm_platform.engines.bigquery.dialect import to_googlesql
from mdm_platform.engines.bigquery.engine import BigQueryEngine
from mdm_platform.errors import InputError
from mdm_platform.pipeline.stage import Context, Stage, Summary
from mdm_platform.pipeline.stages import STAGES
from mdm_platform.pipeline.warehouse import cleaning, records
from mdm_platform.quality.checks import Check
from mdm_platform.quality.expectations import OwnCheck
from mdm_platform.quality.in_sql import sql_check
from mdm_platform.quality.invariants import NO_REJECTS
from mdm_platform.stages import identity
from mdm_platform.stages.components import connected_components
from mdm_platform.stages.linkage.exact import exact_links

_CLUSTERS = """
select r._rid, coalesce(c.component, r._rid) as cluster from records as r left join components as c on c.node = r._rid
"""

_NO_REJECTS = replace(
    NO_REJECTS,
    failure="Rows that were left out because they have no key: {found}.",
    rows="keyless",
    metric="rows_without_key",
)


@dataclass(frozen=True)
class WarehouseContext(Context):
    """Its engine also holds the published tables that identity carries on, as `previous_<name>`."""

    engine: BigQueryEngine
    relations: Mapping[str, Relation]


def _stage(context: Context) -> Summary:
    assert isinstance(context, WarehouseContext)
    return records.stage_records(context.engine, context.entity, context.relations, context.snapshot)


def _standardize(context: Context) -> Summary:
    cleaning.standardize(context.engine, context.entity, context.settings.region)
    return {}


def _link(context: Context) -> Summary:
    generic = exact_links(context.engine, context.entity)
    ends = "least(left_rid, right_rid) as left_rid, greatest(left_rid, right_rid) as right_rid"
    context.engine.create("pairs", f"select distinct {ends} from exact_links where left_rid <> right_rid")
    return {"generic_values": generic}


def _cluster(context: Context) -> Summary:
    rounds = connected_components(context.engine, "(select left_rid as a, right_rid as b from pairs)", "components")
    context.engine.create("clusters", _CLUSTERS)
    return {"rounds": rounds}


def _identify(context: Context) -> Summary:
    context.engine.register("primaries", tables.PRIMARIES.empty_table())
    context.engine.register("moved", tables.RECORD_KEYS.empty_table())
    return identity.follow_ids(context.engine, context.name, context.snapshot, context.entity)


def _in_warehouse(name: str, run: Callable[[Context], Summary], reads: tuple[str, ...], *outputs: str) -> Stage:
    local = next(stage for stage in STAGES if stage.name == name)

    def checks(entity: EntityType) -> Sequence[Check]:
        elsewhere = {table for stage in STAGES for table in stage.outputs} - {*reads, *outputs}
        shared = [_NO_REJECTS if check.name == NO_REJECTS.name else check for check in local.checks(entity)]
        # Every invariant applies. Most warnings are about parts of values that only Python's cleaning finds.
        warnings = [NO_REJECTS.name]
        warnings += [f"{key}_valid_share" for key, field in entity.fields.items() if field.type in ("email", "phone")]
        return [
            check
            for check in shared
            if (check.severity == "error" or check.name in warnings) and not any(map(check.mentions, elsewhere))
        ]

    return Stage(
        name=name,
        asset=local.asset,
        description=_DESCRIPTIONS[name],
        run=run,
        reads=reads,
        hands_on=outputs,
        checks=checks,
        code=(*local.code, records, cleaning),
    )


_DESCRIPTIONS = {
    "staging": "Every source's live records, as text, in BigQuery's work dataset.",
    "standardization": "Each record, with the values that exact rules compare.",
    "linkage": "Pairs of records that an exact rule joins.",
    "clustering": "Each record's cluster: all the records that a chain of pairs leads to.",
    "identity": "Each record's lasting ID, with `changes` and `id_events`.",
}

WAREHOUSE_STAGES = (
    _in_warehouse("staging", _stage, (), "records", "staged", "pending", "keyless"),
    _in_warehouse("standardization", _standardize, ("records",), "standardized"),
    _in_warehouse("linkage", _link, ("records", "standardized"), "pairs"),
    _in_warehouse("clustering", _cluster, ("records", "pairs"), "clusters"),
    _in_warehouse("identity", _identify, ("records", "clusters"), *identity.STORED),
)


def as_warehouse_sql(check: Check | OwnCheck) -> Check:
    """The records stay in BigQuery, so an expectation that cannot run there is refused."""
    if isinstance(check, Check):
        # The shortcut hashes rows in a way that only DuckDB and Spark know.
        return replace(check, is_zero=None)
    if refusal := refusal_in_warehouse(check.expectation):
        raise InputError(f"{check.description} But {refusal}")
    written = sql_check(check)
    try:
        to_googlesql(f"select {written.metric} from {written.rows}", {table: table for table in CHECKED_TABLES})
    except (SqlglotError, KeyError):
        raise InputError(
            f"{check.description} But its SQL cannot be translated for BigQuery. "
            f"Write it in DuckDB's dialect, over these tables: {', '.join(CHECKED_TABLES)}."
        ) from None
    return written
