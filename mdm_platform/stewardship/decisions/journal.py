"""The log as people read it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import Assign, Decision, Match, Move, NoMatch, Override, from_payload
from mdm_platform.stewardship.decisions.log import standing
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.store import Store
from mdm_platform.store.decisions import LogRow

Status = Literal["pending", "applied", "replaced", "undone"]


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
    """`pending` until a run applies it, and `replaced` once later decisions have overruled all of it."""
    undoes: int | None


def read_journal(store: Store) -> list[LoggedDecision]:
    """Newest first."""
    rows = store.decisions.all()
    snapshot = store.snapshots.current()
    applied = snapshot.manifest.pins.last_decision if snapshot else 0
    undone = {row.undoes for row in rows}
    effective = Rulings(standing(rows)).effective

    def status(row: LogRow) -> Status:
        if row.id in undone:
            return "undone"
        if row.payload and row.id not in effective:
            return "replaced"
        return "pending" if row.id > applied else "applied"

    return [present(row, status(row)) for row in reversed(rows)]


def present(row: LogRow, status: Status = "pending") -> LoggedDecision:
    decision = from_payload(row.kind, row.payload)
    if decision:
        description = describe(decision)
    else:
        description = f"Undid decision {row.undoes}" if row.undoes else "A decision about erased records"
    records = [str(record) for record in _named(decision)] if decision else []
    return LoggedDecision(
        row.id, row.entity, row.kind, description, records, row.who, row.decided_at, row.why, status, row.undoes
    )


def describe(decision: Decision) -> str:
    match decision:
        case Match(record=left, other=right, primary=primary):
            return f"{left} and {right} are the same" + (f", with {primary} as primary" if primary else "")
        case NoMatch(record=left, other=right):
            return f"{left} and {right} are not the same"
        case Move(record=record, to=to):
            verb = "is assigned" if isinstance(decision, Assign) else "moves"
            return f"{record} {verb} to {f'the entity of {to}' if to else 'a new entity'}"
        case Override(record=record, field=field, value=value):
            setting = "blank" if value is None else f"“{value}”"
            term = " until the sources change it" if decision.until_changed else ""
            return f"{field} is {setting} for the entity of {record}{term}"
    return f"{decision.record} is the primary record of its entity"


def _named(decision: Decision) -> list[Record]:
    return [*decision.subjects, decision.to] if isinstance(decision, Move) and decision.to else decision.subjects
