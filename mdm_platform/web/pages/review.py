"""The review queue, and the same view for any two records."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from mdm_platform.errors import InputError, MdmError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import Verdict
from mdm_platform.stewardship.decisions.rulings import Entry, Pair, pair_of
from mdm_platform.stewardship.explain import explain
from mdm_platform.stewardship.explain.explaining import Weighing
from mdm_platform.web.api.operations import Reader
from mdm_platform.web.api.problems import Text
from mdm_platform.web.captions import Caption, captions
from mdm_platform.web.master import Master
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.differences import Line, side_by_side
from mdm_platform.web.pages.rendering import TypeName, render
from mdm_platform.web.pages.sentences import weighed, why_so
from mdm_platform.web.view import View

router = APIRouter()


@dataclass(frozen=True)
class Comparison:
    records: Pair
    entities: list[Caption]
    lines: list[Line]
    together: bool
    weighing: Weighing | None
    sentences: list[str]
    verdict: Verdict | None
    decided: Entry | None
    """The decision on this very pair, where the verdict does not follow from others."""
    decided_by: str | None
    veto: Entry | None


@router.get("/review")
def review(
    request: Request,
    view: TheView,
    master: TheMaster,
    caller: Reader,
    name: TypeName = None,
    left: Text = "",
    right: Text = "",
) -> Response:
    """With `left` and `right` it shows that pair, so that a page which is shown anew keeps its question."""
    name = view.types(name or master.first_type)[0]
    queue, rulings, may_decide = master.queue(view, name), master.rulings(name), caller.role == "steward"
    turn = queue.turn(caller.seat, rulings, claim=may_decide)
    pair = (Record.parse(left), Record.parse(right)) if left and right else turn.pair
    shown = _compare(master, view, pair) if pair else None
    return render(request, "review.html", pair=shown, turn=turn, type=name, types=list(view.indexes))


@router.get("/compare")
def compare(request: Request, left: Text, right: Text, view: TheView, master: TheMaster) -> Response:
    return render(request, "compare.html", pair=_compare(master, view, (_record(view, left), _record(view, right))))


def lines_of(view: View, pair: Pair) -> list[Line]:
    name = view.type_of(pair[0].source)
    if name != view.type_of(pair[1].source):
        raise InputError("Those records are of different entity types.")
    entity, (left, right) = view.indexes[name].entity, map(view.record, pair)
    if not left["entity_id"] or not right["entity_id"]:
        raise InputError("Only published records can be compared. Assign a pending record first, and run.")
    # These have many spellings of one value, which should not be marked as differences.
    fields = entity.fields_of("phone", "date", "country", "region")
    a, b = (view.background[name].cleaned(row["_rid"], fields) for row in (left, right))
    return side_by_side(entity, left, right, {column for column in fields if a[column] and a[column] == b[column]})


def _record(view: View, name: str) -> Record:
    """An entity's ID stands for its oldest record."""
    if name.partition(":")[0].strip() in view.settings.owners:
        return Record.parse(name.strip())
    entity_name, entity_id = view.follow(name.strip())
    return Record.of(view.indexes[entity_name].records(entity_id, 1)[0])


def _compare(master: Master, view: View, pair: Pair) -> Comparison:
    lines, name = lines_of(view, pair), view.type_of(pair[0].source)
    rulings, ids = master.rulings(name), [view.record(record)["entity_id"] for record in pair]
    entities = captions(view.indexes[name], ids)
    sides = [entities[entity_id] for entity_id in ids]
    weighing, sentences = _explain(master, view, name, pair)
    ruling = rulings.pairs.get(pair_of(*pair))
    veto = rulings.keeping_apart(*(map(Record.parse, side.records) for side in sides))
    decided = ruling.entry if ruling else None
    who = next((logged.who for logged in master.journal() if decided and logged.id == decided.sequence), None)
    together, verdict = ids[0] == ids[1], rulings.verdict(*pair)
    return Comparison(pair, sides, lines, together, weighing, sentences, verdict, decided, who, veto)


def _explain(master: Master, view: View, name: str, pair: Pair) -> tuple[Weighing | None, list[str]]:
    try:
        view.bases[name].require_matching()
        explanation = explain(master.project, master.store, view.snapshot, *pair)
    except MdmError as error:
        return None, [str(error)]
    weighing = explanation.weighing
    if weighing is None:
        return None, why_so(explanation)
    compared = [(term.label, term.outcome, term.bits) for term in weighing.terms if term.fields]
    doubts = [
        f"They {term.outcome}." for term in weighing.terms if term.outcome.startswith("could be") and term.bits < -1
    ]
    return weighing, [weighed(compared), *doubts, *why_so(explanation)]
