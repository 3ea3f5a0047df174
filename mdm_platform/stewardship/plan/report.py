"""A plan, as it is shown and as a held run stores it. Only its examples and samples hold personal values."""

from typing import Any

from pydantic import BaseModel


class Fill(BaseModel):
    """How many of a source's records have a value in one field."""

    before: int
    after: int
    arriving: int
    """Among the added and edited records."""


class SourceChanges(BaseModel):
    before: int
    added: int
    edited: int
    deleted: int
    reidentified: int
    merged_away: int = 0
    """Those of the deleted that their source merged into another record of the same entity, which is no loss."""
    filled: dict[str, Fill] = {}

    @property
    def lost(self) -> int:
        return self.deleted - self.merged_away

    @property
    def after(self) -> int:
        return self.before + self.added - self.deleted


class Example(BaseModel):
    kind: str
    """An ID event, or `changed` for a golden cell."""
    entity_id: str
    other_entity_id: str | None = None
    field: str | None = None
    before: str | None = None
    """The cell's old value, or the first values of the entity."""
    after: str | None = None
    """The cell's new value, or the first values of the other entity."""


class EntityPlan(BaseModel):
    sources: dict[str, SourceChanges] = {}
    events: dict[str, int] = {}
    changed_cells: dict[str, int] = {}
    """For each field, in the golden records that exist both before and after."""
    examples: list[Example] = []


class Finding(BaseModel):
    """One reason to hold a run."""

    rule: str
    subject: str
    """The source, field or entity type that it is about."""
    sentence: str
    amount: int = 0
    """How many records, rows or values would be lost."""
    loads: list[int] = []
    """Those at fault. With none, the cause lies in mdm.yaml, a decision or a model."""
    sample: list[int] | None = None
    """The lowest hashes of the records that would be lost, which tell these records from as many others."""

    def covers(self, other: "Finding") -> bool:
        """Whether whoever accepts this has thereby accepted the other."""
        if (self.rule, self.subject) != (other.rule, other.subject) or other.amount > self.amount:
            return False
        if not self.sample or not other.sample:
            return True
        comparable = [value for value in other.sample if len(self.sample) >= self.amount or value <= self.sample[-1]]
        return set(comparable) <= set(self.sample)


class Plan(BaseModel):
    id: str = ""
    """The same inputs give the same ID. An acceptance names it."""
    parent: int | None
    entities: dict[str, EntityPlan] = {}
    new_loads: list[int] = []
    reasons: list[str] = []
    """Why the gate holds this result. With none, it does not."""
    findings: list[Finding] = []
    """The same reasons, in detail. A plan stored in format 1 has none."""

    def covers(self, finding: Finding) -> bool:
        if not self.findings:
            return finding.sentence in self.reasons
        return any(own.covers(finding) for own in self.findings)

    def without_examples(self) -> "Plan":
        entities = {name: plan.model_copy(update={"examples": []}) for name, plan in self.entities.items()}
        findings = [finding.model_copy(update={"sample": None}) for finding in self.findings]
        return self.model_copy(update={"entities": entities, "findings": findings})

    def counts(self) -> dict[str, Any]:
        """Safe for logs and for Dagster."""
        return self.without_examples().model_dump(mode="json", exclude_defaults=True, exclude={"findings"})
