"""Routes for stewards' decisions. The pages use them too."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Depends, Header, HTTPException, Query
from pydantic import BaseModel, Field, model_validator

from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.desk import Desk
from mdm_platform.stewardship.decisions.holders import Holders
from mdm_platform.stewardship.decisions.journal import LoggedDecision, present
from mdm_platform.stewardship.decisions.log import standing
from mdm_platform.stewardship.preview import Preview, preview
from mdm_platform.store.decisions import LogRow
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.master import Master
from mdm_platform.web.needs import Steward, TheMaster, TheView
from mdm_platform.web.view import View

router = APIRouter(prefix="/decisions", tags=["Decisions"])

RecordName = Annotated[Text, Field(description="A record, as SOURCE:ID.")]


def _desk(
    master: TheMaster,
    steward: Steward,
    idempotency_key: Annotated[
        str | None, Header(max_length=100, description="A request that repeats a key records nothing new.")
    ] = None,
    last_decision_seen: Annotated[
        int | None,
        Header(ge=0, description="With it, overruling another steward's later decision gives 409 with `conflict`."),
    ] = None,
) -> Desk:
    return Desk(master.project, master.store, steward.name, seen=last_decision_seen, request_id=idempotency_key)


TheDesk = Annotated[Desk, Depends(_desk)]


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


class ParentRequest(Request):
    kind: Literal["parent"]
    entity: Text
    """An entity ID, or a record of that entity."""
    parent: Text | None = None
    """Named in the same way. Null makes the entity a root."""

    def decide(self, desk: Desk) -> LogRow:
        return desk.set_parent(self.entity, self.parent, why=self.reason)


class Overrides(Reason):
    entity: Text
    values: Annotated[dict[Text, Text | None], Field(min_length=1)]
    """By field. Null or an empty text blanks the cell."""
    until_changed: bool = False


class Admissions(Reason):
    records: list[RecordName] = Field(default_factory=list)
    type: Text | None = None
    """In place of `records`: all the pending records of this entity type."""
    snapshot: int | None = None
    """With `type`, the snapshot whose pending records are meant. A newer one may have more, and gives 409."""

    @model_validator(mode="after")
    def _names_records_one_way(self) -> Self:
        if bool(self.records) == bool(self.type):
            raise ValueError("give either records or type")
        return self


class Undos(Reason):
    ids: Annotated[list[int], Field(min_length=1)]


class Journal(BaseModel):
    decisions: list[LoggedDecision]

    @classmethod
    def of(cls, rows: Iterable[LogRow]) -> "Journal":
        return cls(decisions=[present(row) for row in rows])


#: The decisions that change which records are together, or whose values win.
Regrouping = Annotated[PairRequest | MoveRequest | PrimaryRequest, Field(discriminator="kind")]
AnyRequest = Annotated[
    PairRequest | MoveRequest | PrimaryRequest | OverrideRequest | ParentRequest, Field(discriminator="kind")
]


def try_out(master: Master, view: View, who: str, request: Request) -> Preview:
    """Refuses what recording it would refuse."""
    row = request.decide(Desk(master.project, master.store, who, dry_run=True))
    (written,) = standing([row])
    basis = view.bases[view.type_of(written.decision.record.source)]
    basis.require_matching()
    (entry,) = Holders.published(view.snapshot, basis.name).resolve([written])
    return preview(master.store, basis, master.rulings(basis.name), entry)


@router.post("", status_code=201, summary="Record a decision")
def decide(request: AnyRequest, desk: TheDesk) -> LoggedDecision:
    """The next run applies it. One that contradicts other decisions gives 409, and names them."""
    return present(request.decide(desk))


@router.post("/preview", summary="Show what a decision would do, and record nothing")
def preview_decision(request: Regrouping, master: TheMaster, view: TheView, steward: Steward) -> Preview:
    return try_out(master, view, steward.name, request)


@router.post("/overrides", status_code=201, summary="Override several fields of an entity, all or none")
def override_fields(request: Overrides, desk: TheDesk) -> Journal:
    entity, values = request.entity, request.values
    return Journal.of(desk.override_fields(entity, values, until_changed=request.until_changed, why=request.reason))


@router.post("/admissions", status_code=201, summary="Let pending records in, for the next run to match")
def admit(request: Admissions, desk: TheDesk, view: TheView, master: TheMaster) -> Journal:
    records = [Record.parse(record) for record in request.records]
    if request.type:
        name = view.types(request.type)[0]
        if request.snapshot not in (None, master.store.snapshots.get().number):
            raise HTTPException(409, "A newer snapshot may have more pending records. Look at them first.")
        records = [record for record in desk.waiting() if view.settings.owners.get(record.source) == name]
    return Journal.of(desk.admit(records, why=request.reason))


@router.post("/undo", status_code=201, summary="Undo several decisions, all or none")
def undo_all(request: Undos, desk: TheDesk) -> Journal:
    return Journal.of(desk.undo(request.ids, why=request.reason))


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
