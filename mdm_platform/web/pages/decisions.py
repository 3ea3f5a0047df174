"""The Decisions page: the log and the lines of the lists, with names, to search and to filter."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from mdm_platform.records import Record
from mdm_platform.standardizers.folding import words
from mdm_platform.stewardship.decisions.descriptions import describe
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import caption, captions
from mdm_platform.web.master import Master
from mdm_platform.web.needs import TheMaster
from mdm_platform.web.pages.history import History
from mdm_platform.web.pages.rendering import render
from mdm_platform.web.view import View

router = APIRouter()

_A_PAGE = 50
_FILTERS = {"type": "entity type", "kind": "kind", "status": "status", "who": "steward"}


class Wanted(BaseModel):
    q: Annotated[Text, Field(max_length=500)] = ""
    type: Text = ""
    kind: Text = ""
    status: Text = ""
    who: Text = ""
    record: Text = ""
    entity: Text = ""
    offset: Annotated[int, Field(ge=0, le=10**9)] = 0


@dataclass(frozen=True)
class Line:
    """A logged decision, or a line of a list, which has no number and no time."""

    id: int | None
    type: str
    kind: str
    description: str
    records: list[str]
    names: list[tuple[str, str]]
    """Each record that is still known, with the name that it holds."""
    who: str
    when: datetime | None
    reason: str
    status: str
    note: str = ""

    def fits(self, query: str) -> bool:
        """By its number, by a record's key, or by the beginnings of its words in any order."""
        if query.lstrip("#") == str(self.id) or query.casefold() in map(str.casefold, self.records):
            return True
        held = words(" ".join([self.description, self.reason, self.who, *(name for _, name in self.names)]))
        return all(any(word.startswith(start) for word in held) for start in words(query))


@router.get("/decisions")
def decisions(request: Request, master: TheMaster, wanted: Annotated[Wanted, Query()]) -> Response:
    view = request.state.view = master.view()
    lines = _lines(master, view) if view else []
    fitting = [
        line
        for line in lines
        if all(getattr(wanted, key) in ("", getattr(line, key)) for key in _FILTERS)
        and (not wanted.record or wanted.record in line.records)
        and (not wanted.q.strip() or line.fits(wanted.q.strip()))
    ]
    subject = wanted.record
    if view and wanted.entity:
        name, entity_id = view.follow(wanted.entity)
        numbers = {decision.id for decision in History(master, view, name, entity_id).decisions()}
        about = captions(view.indexes[name], [entity_id])[entity_id]
        fitting = [
            line for line in fitting if line.id in numbers or (not line.id and {*line.records} & {*about.records})
        ]
        subject = about.name
    return render(
        request,
        "decisions.html",
        everything=len(lines),
        options={key: (label, _values(lines, key)) for key, label in _FILTERS.items()},
        wanted=wanted,
        subject=subject,
        shown=fitting[wanted.offset : wanted.offset + _A_PAGE],
        total=len(fitting),
        offset=wanted.offset,
        size=_A_PAGE,
    )


def _values(lines: list[Line], key: str) -> list[str]:
    return sorted({getattr(line, key) for line in lines if line.id or key != "who"})


def _lines(master: Master, view: View) -> list[Line]:
    known: dict[str, str | None] = master.remember("names of records", view.version, dict)

    def named(records: list[str]) -> list[tuple[str, str]]:
        known.update({record: _name_of(view, record) for record in records if record not in known})
        return [(record, name) for record in records if (name := known[record])]

    lines, logged = [], {one.id: one for one in master.journal()}
    for one in logged.values():
        # An undo is found by the records and the words of what it took back.
        about = logged.get(one.undoes or 0, one)
        description = one.description if about is one else f"{one.description}: {about.description}"
        told = one.entity_type, one.kind, description, about.records, named(about.records)
        lines.append(Line(one.id, *told, one.who, one.when, one.reason, one.status, one.note))
    for name in view.indexes:
        for entry in (entry for entry in master.rulings(name).entries if entry.sequence < 0):
            decision, records = entry.decision, [str(record) for record in entry.decision.subjects]
            told = name, decision.kind, describe(decision), records, named(records)
            lines.append(Line(None, *told, entry.origin, None, entry.why, "listed"))
    return lines


def _name_of(view: View, name: str) -> str | None:
    record = Record.parse(name)
    try:
        row = view.record(record)
    except HTTPException:
        return None
    return caption(view.indexes[view.type_of(record.source)].entity, row).name
