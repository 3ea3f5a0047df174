"""Routes for auditing. Answers are ordinary decisions."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from mdm_platform.stewardship.audit import Interval, draw_sample, read_audit
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.master import Master
from mdm_platform.web.needs import Steward, TheMaster, TheView

router = APIRouter(tags=["Review"])


class Drawing(Body):
    type: Text | None = None
    """The entity type. By default, the first."""
    count: Annotated[int, Field(ge=1, le=10_000)] = 200
    """The sample grows until this many of its pairs are unanswered."""
    snapshot: int | None = None
    """By default, the current one."""


class Unanswered(BaseModel):
    left: str
    right: str


class AuditAnswer(BaseModel):
    snapshot: int
    drawn_at: datetime
    drawn: int
    answered: int
    precision: Interval | None
    recall: Interval | None
    unseen: list[str]
    unanswered: list[Unanswered]


@router.get("/audit", summary="Get the estimated precision and recall")
def get_audit(
    view: TheView, master: TheMaster, entity_type: Annotated[Text | None, Query(alias="type")] = None
) -> AuditAnswer:
    """Of the latest snapshot that was sampled, with 95% intervals."""
    return _answer(master, view.types(entity_type or master.first_type)[0], None)


@router.post("/audit", status_code=201, summary="Draw a random sample of pairs")
def draw(drawing: Drawing, _steward: Steward, view: TheView, master: TheMaster) -> AuditAnswer:
    name = view.types(drawing.type or master.first_type)[0]
    draw_sample(master.project, master.store, name, drawing.count, drawing.snapshot)
    return _answer(master, name, drawing.snapshot)


def _answer(master: Master, name: str, snapshot: int | None) -> AuditAnswer:
    found = read_audit(master.project, master.store, name, snapshot)
    if found is None:
        raise HTTPException(404, "No snapshot has been sampled. POST to this address to draw a sample.")
    pairs = [Unanswered(left=str(one.left), right=str(one.right)) for one in found.unanswered]
    return AuditAnswer.model_validate(vars(found) | {"unanswered": pairs})
