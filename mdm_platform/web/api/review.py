"""Routes for the review queue. The pages use them."""

from typing import Self

from fastapi import APIRouter
from pydantic import model_validator

from mdm_platform.records import Record
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.needs import Steward, TheMaster, TheView

router = APIRouter(tags=["Review"])


class Skip(Body):
    type: Text
    """The entity type."""
    left: Text
    """A record, as SOURCE:ID."""
    right: Text


class Unskip(Body):
    type: Text
    left: Text | None = None
    """With `right`, the pair to return to. By default it is the last one skipped."""
    right: Text | None = None
    all: bool = False
    """Takes back all your skips."""

    @model_validator(mode="after")
    def _names_a_whole_pair(self) -> Self:
        if bool(self.left) != bool(self.right):
            raise ValueError("give both left and right, or neither")
        return self


@router.post("/review/skip", status_code=204, summary="Leave a pair to other stewards")
def skip(skip: Skip, steward: Steward, view: TheView, master: TheMaster) -> None:
    queue = master.queue(view, view.types(skip.type)[0])
    queue.skip(steward.seat, (Record.parse(skip.left), Record.parse(skip.right)))


@router.post("/review/unskip", status_code=204, summary="Return to a skipped pair")
def unskip(unskip: Unskip, steward: Steward, view: TheView, master: TheMaster) -> None:
    queue = master.queue(view, view.types(unskip.type)[0])
    if unskip.all:
        queue.forget_skips(steward.seat)
    elif unskip.left and unskip.right:
        queue.back(steward.seat, (Record.parse(unskip.left), Record.parse(unskip.right)))
    else:
        queue.back(steward.seat)
