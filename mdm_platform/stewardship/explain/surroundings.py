"""The part of a snapshot that bears on two records: their entities, and the pairs that touch them."""

from dataclasses import dataclass
from typing import Any

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError
from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record


@dataclass(frozen=True)
class Side:
    record: Record
    rid: int
    entity_id: str
    members: dict[int, Record]
    """The entity's records, by `_rid`."""
    values: dict[str, Any]
    """Its row of `standardized`."""


def open_sides(engine: Engine, basis: Basis, left: Record, right: Record) -> tuple[Side, Side]:
    """Creates `standardized`, which holds just the two entities' records, and `near`, the pairs that touch them."""
    basis.read(engine, "crosswalk", "scored", "links", "pending")
    engine.read("stored", basis.table("standardized"))
    ids = [_entity_id(engine, basis, record) for record in (left, right)]
    engine.create("members", f"select * from crosswalk where entity_id in ({text(ids[0])}, {text(ids[1])})")
    engine.create(
        "standardized", "select s.*, m.entity_id as _entity_id from stored as s join members as m using (_rid)"
    )
    engine.create("near", """
        select * from scored where left_rid in (select _rid from members)
        union select * from scored where right_rid in (select _rid from members)""")  # fmt: skip
    return _side(engine, left, ids[0]), _side(engine, right, ids[1])


def _entity_id(engine: Engine, basis: Basis, record: Record) -> str:
    for row in engine.rows(f"select entity_id from crosswalk where {_is(record)}"):
        return str(row["entity_id"])
    if engine.rows(f"select 1 from pending where {_is(record)}"):
        raise InputError(f"{record} is pending, so it has not been compared. Assign it with `mdm decide move`.")
    raise InputError(
        f"{record} is not a live record of snapshot {basis.snapshot.number}. `mdm export crosswalk` lists them."
    )


def _side(engine: Engine, record: Record, entity_id: str) -> Side:
    rows = engine.rows(f"select _rid, source, source_id from members where entity_id = {text(entity_id)} order by 1")
    (values,) = engine.rows(f"select * from standardized where {_is(record)}")
    members = {row["_rid"]: Record.of(row) for row in rows}
    return Side(record, values["_rid"], entity_id, members, values)


def _is(record: Record) -> str:
    return f"source = {text(record.source)} and source_id = {text(record.id)}"
