"""The Edit dialog: which values are edited together, what it opens with, and the checks on what is typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FieldType
from mdm_platform.stages.survivorship import field_groups
from mdm_platform.standardizers.fields import standardize_typed
from mdm_platform.standardizers.folding import words
from mdm_platform.standardizers.written_names import NameParts, join_name, split_name
from mdm_platform.stewardship.decisions.desk import MAX_TEXT
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.captions import as_text
from mdm_platform.web.needs import Steward, TheView
from mdm_platform.web.pages.cells import Cell

router = APIRouter()

Values = dict[str, str]
_Typed = dict[Text, Annotated[Text, Field(max_length=MAX_TEXT)]]
_PARTS: dict[str, FieldType] = {"given": "given_name", "middle": "middle_name", "family": "family_name"}


@dataclass(frozen=True)
class Edit:
    label: str
    values: Values
    """As the next run will publish them, so that saving never brings back a value that was just corrected."""
    until_changed: bool
    decisions: list[int]
    """The overrides that stand on these fields."""


class Typed(Body):
    entity: Text
    values: _Typed
    before: _Typed
    """The values when they were last checked."""


class Checked(BaseModel):
    values: Values
    warnings: dict[str, str]


def edits_for(entity: EntityType, cells: Sequence[Cell]) -> list[Edit]:
    """One for each set of fields that survive together, such as the parts of a name or of an address."""
    by_field, edits = {cell.field: cell for cell in cells}, []
    groups = field_groups(entity)
    groups += [(field, [field]) for field in entity.fields if not any(field in fields for _, fields in groups)]
    for label, fields in groups:
        own = [by_field[field] for field in fields]
        overrides = [cell.override for cell in own if cell.override]
        edits.append(
            Edit(
                label.strip(),
                {cell.field: as_text(cell.value) if cell.coming is None else cell.coming for cell in own},
                any(override.until_changed for override in overrides),
                [cell.decision.id for cell in own if cell.decision],
            )
        )
    return edits


@router.post("/edit")
def check(typed: Typed, view: TheView, _steward: Steward) -> Checked:
    """Changes nothing. It is a POST so that the values stay out of addresses."""
    name, entity_id = view.follow(typed.entity)
    entity, conventions = view.bases[name].entity, view.bases[name].conventions
    values = {field: value for field, value in typed.values.items() if field in entity.fields}
    values |= name_in_step(entity, values, typed.before)
    record = view.indexes[name].golden([entity_id])[0] | values
    warnings = {
        field: f"This is not a valid {entity.fields[field].type.replace('_', ' ')}."
        for field, value in values.items()
        if value.strip()
        and not standardize_typed(entity, conventions, field, value, record).get(f"{field}__valid", True)
    }
    return Checked(values=values, warnings=warnings | _name_conflicts(entity, values))


def name_in_step(entity: EntityType, values: Values, before: Values) -> Values:
    """A changed full name is divided into its parts, and a changed part is put into the full name."""
    full, parts = _name_fields(entity, values)
    changed = [field for field in parts.values() if values[field] != before.get(field)]
    if not full or (values[full] != before.get(full)) == bool(changed):
        return {}
    if not changed:
        split = split_name(values[full])
        found = split._asdict() | ({} if "middle" in parts else {"given": split.given_names})
        return {field: found[part] or "" for part, field in parts.items()} if any(split) else {}
    spelt = values[full]
    for field in changed:
        old = before.get(field, "").strip()
        pieces = re.split(rf"(?i)(?<!\w){re.escape(old)}(?!\w)", spelt, maxsplit=1)
        if not old or len(pieces) == 1:
            written = [values[parts[part]].strip() if part in parts else None for part in NameParts._fields]
            return {full: join_name(*written) or ""} if {"given", "family"} <= parts.keys() else {}
        spelt = values[field].strip().join(pieces)
    return {full: " ".join(spelt.split())}


def _name_fields(entity: EntityType, values: Values) -> tuple[str | None, dict[str, str]]:
    """Of the fields being edited, the one that holds the full name, and those that hold its parts."""
    by_type = {entity.fields[field].type: field for field in reversed(values)}
    return by_type.get("person_name"), {part: by_type[kind] for part, kind in _PARTS.items() if kind in by_type}


def _name_conflicts(entity: EntityType, values: Values) -> dict[str, str]:
    full, parts = _name_fields(entity, values)
    held = "".join(words(values[full])) if full else ""
    return {
        field: "The full name does not hold this."
        for part, field in parts.items()
        if held and part != "middle" and not all(word in held for word in words(values[field]))
    }
