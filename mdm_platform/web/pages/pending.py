"""The records that wait for a steward, each with the entities and the other waiting records that it resembles."""

from dataclasses import dataclass
from http import HTTPStatus

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from mdm_platform.realtime import Match
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.published import LOOKALIKE_PROBABILITY
from mdm_platform.web.activity import waiting_records
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import Caption, caption, captions
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.rendering import Offset, TypeName, link, render
from mdm_platform.web.pages.sentences import linked_by, weighed
from mdm_platform.web.view import View

router = APIRouter()

_A_PAGE = 20
_SUGGESTIONS = 3


@dataclass(frozen=True)
class Suggestion:
    record: Record
    caption: Caption
    """Without an ID for another waiting record."""
    probability: float
    why: str


@dataclass(frozen=True)
class Waiting:
    record: Record
    caption: Caption
    values: dict[str, str]
    suggestions: list[Suggestion]


@router.get("/pending")
def pending(
    request: Request, view: TheView, master: TheMaster, name: TypeName = None, offset: Offset = 0, record: Text = ""
) -> Response:
    counts = {name: count for name in view.indexes if (count := waiting_records(master, view, name))}
    name = view.types(name or next(iter(counts), None))[0]
    assigned, background = master.rulings(name).admitted, view.background[name]
    if record:
        one = Record.parse(record)
        if view.record(one)["entity_id"]:
            return RedirectResponse(link("/records", name=record), HTTPStatus.SEE_OTHER)
        rows = [row] if one not in assigned and (row := background.pending_record(one)) else []
    else:
        rows = background.pending(besides=assigned, offset=offset, limit=_A_PAGE)
    known: dict[Record, Waiting] = master.remember(("waiting", name), view.version, dict)
    known.update({Record.of(row): _waiting(view, name, row) for row in rows if Record.of(row) not in known})
    return render(
        request,
        "pending.html",
        types=list(counts),
        type=name,
        waiting=[known[Record.of(row)] for row in rows],
        assigned=assigned,
        compared=view.bases[name].can_match,
        is_part=bool(record or offset),
        total=counts.get(name, 0),
        offset=offset,
        size=_A_PAGE,
    )


def _waiting(view: View, name: str, row: Row) -> Waiting:
    index, record = view.indexes[name], Record.of(row)
    values = {field: row[field] for field in index.entity.fields if row[field]}
    if not view.bases[name].can_match:
        return Waiting(record, caption(index.entity, row), values, [])
    published = [match for match in index.match_fields(values, _SUGGESTIONS, record.source) if match.entity_id]
    entities = captions(index, [match.entity_id or "" for match in published])
    suggestions = []
    for match in [*published, *index.waiting_alike(record, _SUGGESTIONS)]:
        if match.is_match or match.probability >= LOOKALIKE_PROBABILITY:
            other = Record(match.source, match.source_id)
            named = entities[match.entity_id] if match.entity_id else caption(index.entity, view.record(other))
            suggestions.append(Suggestion(other, named, match.probability, _why(match)))
    return Waiting(record, caption(index.entity, row), values, suggestions)


def _why(match: Match) -> str:
    if match.reason != "model":
        return linked_by(match.reason)
    return weighed((piece.label, piece.level, piece.weight) for piece in match.evidence if piece.level)
