"""The part of a page that shows what a decision would do."""

from collections.abc import Iterator

from fastapi import APIRouter, Request, Response

from mdm_platform.errors import InputError
from mdm_platform.stewardship.preview import Entity, Preview
from mdm_platform.web.api.decisions import PairRequest, Regrouping, try_out
from mdm_platform.web.captions import as_text, caption
from mdm_platform.web.needs import Steward, TheMaster, TheView
from mdm_platform.web.pages.rendering import counted, render_part

router = APIRouter()

_MOST_RECORDS = 60


@router.post("/outcome")
def outcome(request: Request, asked: Regrouping, master: TheMaster, view: TheView, steward: Steward) -> Response:
    """Changes nothing. It is a POST so that it takes the very body that would record the decision."""
    context = {"refusal": None, "preview": None, "most": _MOST_RECORDS}
    try:
        record = asked.left if isinstance(asked, PairRequest) else asked.record
        basis = view.bases[view.type_of(record.partition(":")[0])]
        preview = try_out(master, view, steward.name, asked) if basis.can_match else None
    except InputError as error:
        return render_part(request, "outcome.html", **context | {"refusal": str(error)})
    if preview is None:
        return render_part(request, "outcome.html", **context)
    results = [(caption(basis.entity, one.golden), one, list(_values(one, preview))) for one in preview.after]
    shown = {"preview": preview, "summary": _summary(preview), "results": results}
    return render_part(request, "outcome.html", **context | shown)


def _summary(preview: Preview) -> str:
    before, after = (counted(len(side), "entity", "entities") for side in (preview.before, preview.after))
    if {frozenset(one.records) for one in preview.before} == {frozenset(one.records) for one in preview.after}:
        return f"No record would move. They stay {after}." if len(preview.after) > 1 else "No record would move."
    return f"{before} would become {after}." if before != after else f"Records would move among {after}."


def _values(entity: Entity, preview: Preview) -> Iterator[tuple[str, str, bool]]:
    """Each golden value, with whether it is new to the entity that most of these records are in now."""
    earlier = max(preview.before, key=lambda one: len(set(one.records) & set(entity.records)))
    # A small part that is split off never had most of those values, so its blanks are no news.
    continues = 2 * len(set(earlier.records) & set(entity.records)) > len(earlier.records)
    for field, value in entity.golden.items():
        if value is not None or (continues and earlier.golden[field] is not None):
            yield field, as_text(value) or "(blank)", value != earlier.golden[field]
