"""The review queue, and the same view for any two records."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import APIRouter, Request, Response

from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Pair, Rulings, pair_of
from mdm_platform.stewardship.review import next_pairs
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import captions
from mdm_platform.web.master import Master
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.differences import side_by_side
from mdm_platform.web.pages.lists import Offset, TypeName
from mdm_platform.web.pages.rendering import render
from mdm_platform.web.view import View

router = APIRouter()

_BATCH = 100


@dataclass
class Queue:
    """The pairs drawn for one snapshot. Decided ones stay in it, so that an undone pair returns to its place."""

    drawn: list[Pair] = field(default_factory=list)
    is_whole: bool = False

    def undecided(self, rulings: Rulings) -> list[Pair]:
        return [pair for pair in self.drawn if rulings.verdict(*pair) is None]

    def draw(self, master: Master, name: str, count: int) -> None:
        questions = next_pairs(master.project, master.store, name, count)
        self.drawn = list(dict.fromkeys([*self.drawn, *(pair_of(one.left, one.right) for one in questions)]))
        self.is_whole = len(questions) < count


@router.get("/review")
def review(request: Request, view: TheView, master: TheMaster, name: TypeName = None, skip: Offset = 0) -> Response:
    name = view.types(name or master.first_type)[0]
    queue, rulings = master.remember(("queue", name), view.version, Queue), master.rulings(name)
    if len(pairs := queue.undecided(rulings)) <= skip:
        queue.draw(master, name, len(pairs) + _BATCH)
        pairs = queue.undecided(rulings)
    pair = _compare(master, view, name, pairs[skip]) if skip < len(pairs) else None
    context = {"type": name, "types": list(view.indexes), "skip": skip, "left": len(pairs), "is_whole": queue.is_whole}
    return render(request, "review.html", pair=pair, **context)


@router.get("/compare")
def compare(request: Request, left: Text, right: Text, view: TheView, master: TheMaster) -> Response:
    pair = _record(view, left), _record(view, right)
    name = view.type_of(pair[0].source)
    if name != view.type_of(pair[1].source):
        raise InputError("Those records are of different entity types.")
    return render(request, "compare.html", pair=_compare(master, view, name, pair))


def _record(view: View, name: str) -> Record:
    """An entity's ID stands for its oldest record."""
    if ":" in name:
        return Record.parse(name.strip())
    entity_name, entity_id = view.follow(name.strip())
    oldest = view.indexes[entity_name].records(entity_id)[0]
    return Record.of(oldest)


def _compare(master: Master, view: View, name: str, pair: Pair) -> dict[str, Any]:
    index, rulings = view.indexes[name], master.rulings(name)
    left, right = map(view.record, pair)
    if not left["entity_id"] or not right["entity_id"]:
        raise InputError("Only published records can be compared. Assign a pending record first, and run.")
    # These have many spellings of one value, which should not be marked as differences.
    fields = index.entity.fields_of("phone", "date")
    a, b = (view.background[name].cleaned(row["_rid"], fields) for row in (left, right))
    equal = {column for column in fields if a[column] and a[column] == b[column]}
    entities = captions(index, [left["entity_id"], right["entity_id"]])
    ruling = rulings.pairs.get(pair_of(*pair))
    sides = [entities[row["entity_id"]] for row in (left, right)]
    return {
        "records": pair,
        "entities": sides,
        "lines": side_by_side(index.entity, left, right, equal),
        "score": index.compare(*pair),
        "together": left["entity_id"] == right["entity_id"],
        "verdict": rulings.verdict(*pair),
        "origin": ruling.entry.origin if ruling else "other decisions",
        "veto": rulings.keeping_apart(*(map(Record.parse, side.records) for side in sides)),
    }
