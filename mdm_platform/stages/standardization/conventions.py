"""Decides how each source's columns are to be read."""

from collections.abc import Callable

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.errors import InputError
from mdm_platform.stages.standardization.preparation import REWRITTEN
from mdm_platform.standardizers.conventions import (
    Conventions,
    Votes,
    date_order_in,
    date_vote_sql,
    decimal_mark_in,
    decimal_vote_sql,
)
from mdm_platform.standardizers.expressions import matches
from mdm_platform.standardizers.fields import STANDARDIZERS, typed_fields
from mdm_platform.standardizers.rewriting import text_column


def decide_conventions(engine: Engine, entity: EntityType, region: str | None) -> Conventions:
    regions = {source: (settings.region or region or "").upper() for source, settings in entity.sources.items()}
    deciders = {"date_order": _date_orders, "decimal_mark": _decimal_marks, "postal_region": _postal_regions}
    by_field = {
        column: regions if kind == "region" else deciders[kind](engine, entity, column, regions)
        for column, field in typed_fields(entity).items()
        if (kind := STANDARDIZERS[field.type].convention)
    }
    return {source: {field: found[source] for field, found in by_field.items() if found[source]} for source in regions}


def _date_orders(engine: Engine, entity: EntityType, field: str, regions: dict[str, str]) -> dict[str, str]:
    orders = {}
    for source, votes in _votes(engine, entity, field, date_vote_sql).items():
        order = votes.settle(entity.sources[source].date_order or date_order_in(regions[source]))
        if order is None:
            raise InputError(
                f"{_column(entity, source, field)} has dates whose day and month could be either way round, and "
                "neither its values nor a region settle the order. Give a region such as US or GB, with "
                "--region or in mdm.yaml, or give the source `date_order: day_first` or `date_order: month_first`."
            )
        orders[source] = order
    return orders


def _decimal_marks(engine: Engine, entity: EntityType, field: str, regions: dict[str, str]) -> dict[str, str]:
    marks = {}
    for source, votes in _votes(engine, entity, field, decimal_vote_sql).items():
        mark = votes.settle(decimal_mark_in(regions[source]))
        if mark is None:
            raise InputError(
                f"{_column(entity, source, field)} has numbers such as 1,234 or 1.234, and neither its values nor a "
                "region say which is the decimal mark. Give a region such as US or DE, with --region or in mdm.yaml."
            )
        marks[source] = mark
    return marks


def _postal_regions(engine: Engine, entity: EntityType, field: str, regions: dict[str, str]) -> dict[str, str]:
    """Without a region, the commonest number of digits over all sources, so that they are all padded alike."""
    usual, written = "", _written(entity, field)
    if not all(regions.values()):
        widths = engine.rows(f"""
            select length({written}) as width from {REWRITTEN} where {matches(written, "[0-9]{4,7}")}
            group by 1 order by count(*) desc, width desc limit 1
        """)
        usual = str(widths[0]["width"]) if widths else ""
    return {source: region or usual for source, region in regions.items()}


def _votes(engine: Engine, entity: EntityType, field: str, vote_sql: Callable[[str], str]) -> dict[str, Votes]:
    rows = engine.rows(f"""
        with written as (select distinct source, {_written(entity, field)} as value from {REWRITTEN}),
        votes as (select source, {vote_sql("value")} as vote from written)
        select source, vote, count(*) as votes from votes where vote is not null group by source, vote
    """)
    return {
        source: Votes({row["vote"]: row["votes"] for row in rows if row["source"] == source})
        for source in entity.sources
    }


def _written(entity: EntityType, field: str) -> str:
    return name(text_column(field, entity.fields[field]))


def _column(entity: EntityType, source: str, field: str) -> str:
    return f"Column '{entity.sources[source].columns.get(field, field)}' of source '{source}'"
