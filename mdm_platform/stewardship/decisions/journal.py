"""The log as people read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.descriptions import describe
from mdm_platform.stewardship.decisions.holders import Holders
from mdm_platform.stewardship.decisions.kinds import Decision, Move, from_payload
from mdm_platform.stewardship.decisions.log import standing
from mdm_platform.stewardship.decisions.published import Published
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.store import Snapshot, Store
from mdm_platform.store.decisions import LogRow

Status = Literal["pending", "applied", "replaced", "lapsed", "undone"]
#: For a decision's ID, a status and its note.
_Fates = dict[int, tuple[Status, str]]


@dataclass(frozen=True)
class LoggedDecision:
    id: int
    entity_type: str
    kind: str
    description: str
    records: list[str]
    who: str
    when: datetime
    reason: str
    status: Status
    """`pending` until a run applies it, `replaced` once later decisions have overruled all of it, and `lapsed`
    while it cannot take effect."""
    undoes: int | None
    note: str = ""
    """Why it has lapsed."""


def read_journal(store: Store) -> list[LoggedDecision]:
    """Newest first."""
    rows, snapshot = store.decisions.all(), store.snapshots.current()
    applied = snapshot.manifest.pins.last_decision if snapshot else 0
    fates: _Fates = {row.id: ("pending" if row.id > applied else "applied", "") for row in rows}
    for entity_name in {row.entity for row in rows}:
        own = [row for row in rows if row.entity == entity_name]
        rulings = Rulings(Holders.published(snapshot, entity_name).resolve(standing(own)))
        if snapshot and (ran := [row for row in own if row.id <= applied and row.payload]):
            fates |= _lapses(snapshot, entity_name, rulings, ran)
        fates |= {row.id: ("replaced", "") for row in own if row.payload and row.id not in rulings.effective}
    fates |= {row.id: ("lapsed", "Its records were erased.") for row in rows if not row.payload and not row.undoes}
    fates |= {row.undoes: ("undone", "") for row in rows if row.undoes}
    return [present(row, *fates[row.id]) for row in reversed(rows)]


def present(row: LogRow, status: Status = "pending", note: str = "") -> LoggedDecision:
    decision = from_payload(row.kind, row.payload)
    if decision:
        description = describe(decision)
    else:
        description = f"Undid decision {row.undoes}" if row.undoes else "A decision about erased records"
    records = [str(record) for record in _named(decision)] if decision else []
    return LoggedDecision(
        row.id, row.entity, row.kind, description, records, row.who, row.decided_at, row.why, status, row.undoes, note
    )


def _lapses(snapshot: Snapshot, entity_name: str, rulings: Rulings, ran: Sequence[LogRow]) -> _Fates:
    if not snapshot.has(entity_name, "crosswalk"):
        return {row.id: ("lapsed", f"The entity type {entity_name} is no longer published.") for row in ran}
    fields = snapshot.manifest.pins.settings["entities"].get(entity_name, {}).get("fields", {})
    opt_outs = {field for field, settings in fields.items() if settings["type"] == "opt_out"}
    with DuckDBEngine() as engine:
        fates = _ended_overrides(Published(engine, snapshot, entity_name), rulings, ran[-1].id, opt_outs)
        return fates | _noted_by_run(engine, snapshot, entity_name)


def _noted_by_run(engine: Engine, snapshot: Snapshot, entity_name: str) -> _Fates:
    if not snapshot.has(entity_name, "lapsed"):
        return {}
    snapshot.read(engine, entity_name, "lapsed")
    return {
        row["sequence"]: ("lapsed", row["cause"].replace("{record}", str(Record.of(row))))
        for row in engine.rows("select * from lapsed")
    }


def _ended_overrides(published: Published, rulings: Rulings, applied: int, opt_outs: set[str]) -> _Fates:
    """Which override a cell shows is only known once entities and their values are."""
    overrides = [(entry, override) for entry, override in rulings.overrides if entry.sequence <= applied]
    if not overrides:
        return {}
    ids = published.entity_ids(record for _, override in overrides for record in override.records)
    shown, taken = published.overridden_cells(), set()
    fates: _Fates = {}
    for entry, override in reversed(overrides):
        if bearer := next((record for record in rulings.bearers(entry, override) if record in ids), None):
            cell = ids[bearer], override.field
            if cell in taken:
                fates[entry.sequence] = "replaced", ""
            elif override.until_changed and cell not in shown:
                fates[entry.sequence] = "lapsed", "The sources have changed the value."
            elif override.field in opt_outs and cell not in shown:
                fates[entry.sequence] = "lapsed", "A later opt-out outranks it."
            taken.add(cell)
    return fates


def _named(decision: Decision) -> list[Record]:
    return [*decision.subjects, decision.to] if isinstance(decision, Move) and decision.to else decision.subjects
