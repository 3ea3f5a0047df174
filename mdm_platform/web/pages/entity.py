"""The entity page."""

from http import HTTPStatus
from itertools import groupby
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from mdm_platform.config.project import reference_column
from mdm_platform.realtime import Duplicate, Index
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Entry, Rulings
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import Caption, caption, captions
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages import graph
from mdm_platform.web.pages.cells import cells_of
from mdm_platform.web.pages.editing import edits_for
from mdm_platform.web.pages.hierarchy import tree_of
from mdm_platform.web.pages.history import History
from mdm_platform.web.pages.joins import joins_among
from mdm_platform.web.pages.related import related_entities
from mdm_platform.web.pages.rendering import Offset, link, offsets_in, render

router = APIRouter()

_DUPLICATES = 8


@router.get("/records")
def record_page(name: Text, view: TheView) -> Response:
    row = view.record(record := Record.parse(name))
    waiting = link("/pending", type=view.type_of(record.source), record=name if row.get("pending") else "")
    place = f"/entities/{quote(row['entity_id'])}" if row["entity_id"] else waiting
    return RedirectResponse(place, HTTPStatus.SEE_OTHER)


@router.get("/entities/{asked:path}")
def entity_page(request: Request, asked: Text, view: TheView, master: TheMaster, offset: Offset = 0) -> Response:
    name, entity_id = view.follow(asked)
    index, rulings = view.indexes[name], master.rulings(name)
    golden, rows = index.golden([entity_id])[0], index.records(entity_id)
    members = {Record.of(row) for row in rows}
    shown = rows[offset : offset + graph.MOST_RECORDS] or rows[: graph.MOST_RECORDS]
    links = view.background[name].links_among([row["_rid"] for row in shown])
    duplicates = _duplicates(index, rulings, entity_id, members)
    hidden = {"entity_id", "source_ids", *map(reference_column, view.indexes)}
    fields = [column for column in golden if column not in hidden]
    cells = cells_of(fields, golden, index.lineage(entity_id), members, rulings, master.journal())
    history, offsets = History(master, view, name, entity_id), offsets_in(request)
    decisions = history.decisions()
    # Decisions that were saved together are shown and undone together.
    pending = groupby((one for one in decisions if one.status == "pending"), key=lambda one: (one.who, one.when))
    return render(
        request,
        "entity.html",
        type=name,
        caption=caption(index.entity, golden),
        merged_from=asked if asked != entity_id else None,
        pending=[list(batch)[::-1] for _, batch in pending],
        cells=cells,
        edits=edits_for(index.entity, cells),
        tree=tree_of(master, view, name, entity_id, offsets.get("hierarchy", 0)),
        records=shown,
        filled={field for field in index.entity.fields for row in shown if row[field]},
        total=len(rows),
        offset=offset,
        size=graph.MOST_RECORDS,
        joins=joins_among(index, rulings, shown, links, scores=view.bases[name].can_match),
        graph=graph.draw(shown, links, [one for one, _, veto in duplicates if not veto]),
        duplicates=duplicates,
        related=related_entities(view, name, golden, rows, offsets),
        history=history.moments(decisions),
    )


def _duplicates(
    index: Index, rulings: Rulings, entity_id: str, members: set[Record]
) -> list[tuple[Duplicate, Caption, Entry | None]]:
    """Each with the decision that keeps it apart, if one does."""
    duplicates = index.duplicates(entity_id, _DUPLICATES)
    others = captions(index, [one.entity_id for one in duplicates])
    return [
        (one, other := others[one.entity_id], rulings.keeping_apart(members, map(Record.parse, other.records)))
        for one in duplicates
    ]
