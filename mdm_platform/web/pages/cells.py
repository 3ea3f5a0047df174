"""The cells of a golden record, each with where it came from and any override on it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.journal import LoggedDecision
from mdm_platform.stewardship.decisions.kinds import Override
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.web.captions import as_text
from mdm_platform.web.pages.sentences import why_it_won


@dataclass(frozen=True)
class Cell:
    field: str
    value: Any
    rule: str | None
    origins: list[Record]
    override: Override | None
    """The one that it shows, or will show."""
    decision: LoggedDecision | None
    coming: str | None
    """What the next run will put here, if a decision or an undo changes it. Blank is an empty text."""

    @property
    def why(self) -> str:
        if self.rule == "override":
            return "Set by a steward." if self.coming is None else "The override was taken back."
        return why_it_won(self.rule, len(self.origins)) if self.rule else ""


def cells_of(
    fields: Sequence[str],
    golden: Row,
    lineage: Sequence[Row],
    members: Collection[Record],
    rulings: Rulings,
    journal: Sequence[LoggedDecision],
) -> list[Cell]:
    latest = {
        override.field: (entry.sequence, override)
        for entry, override in rulings.overrides
        if any(record in members for record in rulings.bearers(entry, override))
    }
    logged = {decision.id: decision for decision in journal}
    is_undoing = any(decision.undoes and decision.status == "pending" for decision in journal)
    cells = []
    for field in fields:
        supplied = [row for row in lineage if row["field"] == field]
        rule = supplied[0]["rule"] if supplied else None
        number, override = latest.get(field, (0, None))
        decision = logged.get(number)
        is_pending = decision is not None and decision.status == "pending"
        if rule != "override" and not is_pending:
            override = decision = None
        coming = None
        if override and (is_pending or (is_undoing and as_text(override.value) != as_text(golden[field]))):
            coming = as_text(override.value)
        elif not override and is_undoing and rule == "override":
            coming = as_text(supplied[0]["replaced"])
        origins = [Record.of(row) for row in supplied if row["source"]]
        cells.append(Cell(field, golden[field], rule, origins, override, decision, coming))
    return cells
