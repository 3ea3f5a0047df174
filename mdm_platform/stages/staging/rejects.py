"""Lists a load's rejected rows, with clues to the records that they stand for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import pyarrow as pa

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import Malformed, find_column
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text, texts
from mdm_platform.stages.staging.intake import Intake
from mdm_platform.stages.staging.keys import joined_key
from mdm_platform.stages.staging.timeline import last_extract
from mdm_platform.store.loads import Load

_MALFORMED = pa.schema(
    [
        ("_file", pa.int32()),
        ("_line", pa.int64()),
        ("reason", pa.string()),
        ("keys", pa.list_(pa.string())),
        ("cells", pa.list_(pa.string())),
    ]
)
_REJECTS = pa.schema([("source", pa.string()), ("file", pa.string()), ("line", pa.int64()), ("reason", pa.string())])
_MOST_SHIFT = 5
_MOST_CELLS = 200


def list_rejects(intake: Intake, malformed: Sequence[tuple[int, Malformed]], feed: Feed, is_erased: str) -> None:
    """Creates `rejects` and `clues` from the malformed rows and those of `keyed` with a fault.

    `is_erased` is a condition on a clue's `value` and `is_key`. A row with such a clue leaves none.
    """
    engine = intake.engine
    rows = [
        {"_file": file, "_line": row.line, "reason": row.reason, "keys": list(_keys(row, feed)), "cells": _cells(row)}
        for file, row in malformed
    ]
    engine.register("malformed", pa.Table.from_pylist(rows, _MALFORMED))
    cells = ", ".join(f"c{position}" for position in range(len(intake.columns)))
    engine.create(
        "rejected",
        f"""
        select row_number() over () as reject, * from (
            select _file, _line, reason, keys, cells from malformed
            union all select _file, _line, _fault, [_key], [{cells}] from keyed where _fault is not null
        )
        """,
    )
    engine.view("rejects", f"select [{texts(intake.labels)}][_file + 1] as file, _line as line, reason from rejected")
    engine.create(
        "clues",
        f"""
        with written as (
            select reject, true as is_key, unnest(keys) as value from rejected
            union select reject, false, unnest(cells) from rejected
        )
        select reject, is_key, md5(value) as digest from written
        where value <> '' and reject not in (select reject from written where {is_erased})
        """,
    )


def stage_rejects(engine: Engine, loads: Mapping[str, Sequence[Load]]) -> None:
    """Creates `rejects`, from each feed's last full extract and the loads since."""
    engine.register("rejects", _REJECTS.empty_table())
    for source, known in loads.items():
        if folders := [load.table("rejects") for load in known[last_extract(known) :] if load.reject_count]:
            engine.read("_rejected", *folders)
            engine.create(
                "rejects",
                f"""select source, file, line, reason from rejects
                union all select distinct {text(source)}, file, line, reason from _rejected""",
            )


def _keys(row: Malformed, feed: Feed) -> Iterator[str]:
    """What the row's key may be. Each cell too many or too few before it has moved it by one."""
    columns = [column for name in feed.key if (column := find_column(name, row.header))]
    if feed.query or not columns or len(columns) < len(feed.key):
        return
    positions = [row.header.index(column) for column in columns]
    surplus = max(-_MOST_SHIFT, min(len(row.cells) - len(row.header), _MOST_SHIFT)) if min(positions) else 0
    if surplus > 0 and max(positions) == len(row.header) - 1 and len(positions) == 1:
        yield row.cells[-1].strip(' "')
    for shift in range(min(surplus, 0), max(surplus, 0) + 1):
        if min(positions) + shift >= 0 and max(positions) + shift < len(row.cells):
            yield joined_key([row.cells[position + shift].strip(' "') for position in positions])


def _cells(row: Malformed) -> list[str]:
    """The cells, and whatever else may have been one before a delimiter or a quote went astray."""
    cells = list(row.cells[:_MOST_CELLS])
    parts = [part for cell in cells for part in re.split(r'[,;\t|\n"]', cell, maxsplit=_MOST_CELLS)]
    rejoined = [f"{left},{space}{right}" for left, right in pairwise(cells) for space in ("", " ")]
    return [cell.strip(' "') for cell in [*cells, *parts[:_MOST_CELLS], *rejoined]]
