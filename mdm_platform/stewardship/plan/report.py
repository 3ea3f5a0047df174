"""A plan, as it is shown and as a held run stores it. Only its examples hold personal values."""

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
    filled: dict[str, Fill] = {}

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


class Plan(BaseModel):
    parent: int | None
    entities: dict[str, EntityPlan] = {}
    new_loads: list[int] = []
    reasons: list[str] = []
    """Why the gate holds this result. With none, it does not."""

    def without_examples(self) -> "Plan":
        entities = {name: plan.model_copy(update={"examples": []}) for name, plan in self.entities.items()}
        return self.model_copy(update={"entities": entities})

    def counts(self) -> dict[str, Any]:
        """Safe for logs and for Dagster."""
        return self.without_examples().model_dump(mode="json", exclude_defaults=True)
