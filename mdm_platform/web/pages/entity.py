"""The entity page."""

from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from itertools import zip_longest
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from mdm_platform.config.project import reference_column
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import Override
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import as_text, caption, captions
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages import graph
from mdm_platform.web.pages.lists import Offset
from mdm_platform.web.pages.related import related_entities
from mdm_platform.web.pages.rendering import link, render

router = APIRouter()

_HISTORY = 20
_DUPLICATES = 8


@dataclass(frozen=True)
class Cell:
    field: str
    value: Any
    rule: str | None
    origins: list[Record]
    decision: int | None
    """The override that it shows, or will show."""
    pending: Override | None


@dataclass(frozen=True)
class Version:
    since: datetime
    changes: list[tuple[str, str, str]]
    """Each field with its old and its new value. The first version has none."""


@router.get("/records")
def record_page(name: Text, view: TheView) -> Response:
    row = view.record(record := Record.parse(name))
    place = f"/entities/{row['entity_id']}" if row["entity_id"] else link("/pending", type=view.type_of(record.source))
    return RedirectResponse(place, HTTPStatus.SEE_OTHER)


@router.get("/entities/{asked}")
def entity_page(request: Request, asked: Text, view: TheView, master: TheMaster, offset: Offset = 0) -> Response:
    name, entity_id = view.follow(asked)
    index, background, rulings = view.indexes[name], view.background[name], master.rulings(name)
    golden, rows = index.golden([entity_id])[0], index.records(entity_id)
    members = [Record.of(row) for row in rows]
    shown = rows[offset : offset + graph.MOST_RECORDS] or rows[: graph.MOST_RECORDS]
    duplicates = index.duplicates(entity_id, _DUPLICATES)
    others = captions(index, [one.entity_id for one in duplicates])
    vetoes = {key: rulings.keeping_apart(members, map(Record.parse, other.records)) for key, other in others.items()}
    open_duplicates = [one for one in duplicates if not vetoes[one.entity_id]]
    columns = [column for column in golden if column not in ("entity_id", "source_ids")]
    fields = [column for column in columns if column not in map(reference_column, view.indexes)]
    applied, names = view.snapshot.manifest.pins.last_decision, set(golden["source_ids"])
    return render(
        request,
        "entity.html",
        type=name,
        fields=list(index.entity.fields),
        caption=caption(index.entity, golden),
        merged_from=asked if asked != entity_id else None,
        cells=_cells(fields, golden, index.lineage(entity_id), _overrides(rulings, set(members)), applied),
        records=shown,
        filled={field for field in index.entity.fields for row in shown if row[field]},
        total=len(rows),
        offset=offset,
        size=graph.MOST_RECORDS,
        graph=graph.draw(shown, background.links_among([row["_rid"] for row in shown]), open_duplicates),
        duplicates=[(one, others[one.entity_id], vetoes[one.entity_id]) for one in duplicates],
        related=related_entities(view, name, golden, rows),
        versions=_versions(fields, background.versions(entity_id, _HISTORY + 1)),
        events=background.events(entity_id, _HISTORY),
        decisions=[row for row in master.journal() if not names.isdisjoint(row.records)][:_HISTORY],
    )


def _overrides(rulings: Rulings, members: set[Record]) -> dict[str, tuple[int, Override]]:
    """The latest for each field, among those that these records bear."""
    return {
        override.field: (entry.sequence, override)
        for entry, override in rulings.overrides
        if not members.isdisjoint(rulings.bearers(entry, override))
    }


def _cells(
    fields: list[str], golden: Row, lineage: list[Row], overrides: dict[str, tuple[int, Override]], applied: int
) -> list[Cell]:
    cells = []
    for field in fields:
        supplied = [row for row in lineage if row["field"] == field]
        rule = supplied[0]["rule"] if supplied else None
        number, override = overrides.get(field, (0, None))
        origins = [Record.of(row) for row in supplied if row["source"]]
        pending = override if number > applied else None
        decision = number if override and (pending or rule == "override") else None
        cells.append(Cell(field, golden[field], rule, origins, decision, pending))
    return cells


def _versions(fields: list[str], newest_first: list[Row]) -> list[Version]:
    return [
        Version(new["valid_from"], _changes(fields, old, new) if old else [])
        for new, old in zip_longest(newest_first[:_HISTORY], newest_first[1:])
    ]


def _changes(fields: list[str], old: Row, new: Row) -> list[tuple[str, str, str]]:
    before, after = set(old["source_ids"]), set(new["source_ids"])
    values = [(field, as_text(old[field]), as_text(new[field])) for field in fields]
    values += [("joined", "", ", ".join(sorted(after - before))), ("left", "", ", ".join(sorted(before - after)))]
    return [change for change in values if change[1] != change[2]]
