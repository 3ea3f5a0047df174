"""The audit: a random sample of pairs to answer, and the precision and recall that the answers give."""

from fastapi import APIRouter, HTTPException, Request, Response

from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.audit import read_audit
from mdm_platform.stewardship.decisions.rulings import Pair
from mdm_platform.web.api.problems import Text
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.differences import Line
from mdm_platform.web.pages.rendering import Offset, TypeName, render
from mdm_platform.web.pages.review import lines_of
from mdm_platform.web.view import View

router = APIRouter()


@router.get("/audit")
def audit_page(
    request: Request,
    view: TheView,
    master: TheMaster,
    name: TypeName = None,
    skip: Offset = 0,
    left: Text = "",
    right: Text = "",
) -> Response:
    """The question shows neither the score nor whether the records are merged, which would sway the answer."""
    name = view.types(name or master.first_type)[0]
    audit = read_audit(master.project, master.store, name)
    pairs = [(question.left, question.right) for question in audit.unanswered] if audit else []
    asked = [(Record.parse(left), Record.parse(right))] if left and right else []
    candidates = [pair for pair in asked if pair in pairs] + pairs[skip:]
    question = next(((pair, lines) for pair in candidates if (lines := _lines(view, pair))), None)
    context = {"type": name, "types": list(view.indexes), "skip": skip}
    return render(request, "audit.html", audit=audit, question=question, **context)


def _lines(view: View, pair: Pair) -> list[Line]:
    """None for a pair of which a record has been deleted since the sample was drawn."""
    try:
        return lines_of(view, pair)
    except (HTTPException, InputError):
        return []
