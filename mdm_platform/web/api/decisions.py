"""Routes for stewards' decisions. The pages use them too."""

from abc import abstractmethod
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.stewardship.decisions.journal import LoggedDecision, present
from mdm_platform.store.decisions import LogRow
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.needs import TheDesk, TheMaster

router = APIRouter(prefix="/decisions", tags=["Decisions"])

RecordName = Annotated[Text, Field(description="A record, as SOURCE:ID.")]


class Reason(Body):
    reason: Text = ""


class Request(Reason):
    @abstractmethod
    def decide(self, desk: Desk) -> LogRow: ...


class PairRequest(Request):
    kind: Literal["match", "no-match"]
    left: RecordName
    right: RecordName
    primary: Literal["left", "right"] | None = None
    """For a match, the record whose entity's ID survives and whose values are preferred."""

    def decide(self, desk: Desk) -> LogRow:
        left, right = Record.parse(self.left), Record.parse(self.right)
        if self.kind == "no-match":
            return desk.no_match(left, right, why=self.reason)
        return desk.match(left, right, primary={"left": left, "right": right}.get(self.primary or ""), why=self.reason)


class MoveRequest(Request):
    kind: Literal["move"]
    record: RecordName
    to: Annotated[Text, Field(min_length=1)]
    """An entity ID, a record of that entity, or `new`. Moving a pending record assigns it."""

    def decide(self, desk: Desk) -> LogRow:
        return desk.move(Record.parse(self.record), None if self.to == "new" else self.to.strip(), why=self.reason)


class PrimaryRequest(Request):
    kind: Literal["primary"]
    record: RecordName

    def decide(self, desk: Desk) -> LogRow:
        return desk.make_primary(Record.parse(self.record), why=self.reason)


class OverrideRequest(Request):
    kind: Literal["override"]
    entity: Text
    """An entity ID, or a record of that entity."""
    field: Text
    value: Text | None = None
    """Null blanks the cell."""
    until_changed: bool = False
    """Ends the override when the sources change the value."""

    def decide(self, desk: Desk) -> LogRow:
        return desk.override(self.entity, self.field, self.value, until_changed=self.until_changed, why=self.reason)


class Journal(BaseModel):
    decisions: list[LoggedDecision]


@router.post("", status_code=201, summary="Record a decision")
def decide(
    request: Annotated[PairRequest | MoveRequest | PrimaryRequest | OverrideRequest, Field(discriminator="kind")],
    desk: TheDesk,
) -> LoggedDecision:
    """The next run applies it. One that contradicts other decisions gives 409, and names them."""
    return present(request.decide(desk))


@router.post("/{number}/undo", status_code=201, summary="Undo a decision")
def undo(number: int, desk: TheDesk, body: Reason | None = None) -> LoggedDecision:
    return present(desk.undo([number], why=body.reason if body else "")[0])


@router.get("", summary="List decisions, newest first")
def list_decisions(
    master: TheMaster,
    before: Annotated[int | None, Query(description="Only those with a lower ID, for paging.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Journal:
    return Journal(decisions=[row for row in master.journal() if before is None or row.id < before][:limit])
