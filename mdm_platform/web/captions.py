"""How an entity or a record is called in a list."""

from dataclasses import dataclass
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.realtime import Index
from mdm_platform.realtime.lookups import Row

_NAMING: dict[Kind, tuple[FieldType, ...]] = {
    "person": ("person_name", "given_name", "family_name"),
    "organization": ("organization_name", "title"),
    "location": ("organization_name", "title", "address", "street"),
    "product": ("title", "organization_name"),
}
_TELLING: tuple[FieldType, ...] = ("email", "organization_name", "website", "phone", "city", "address", "identifier")
_LONGEST = 120


@dataclass(frozen=True)
class Caption:
    id: str
    name: str
    description: str
    records: list[str]


def captions(index: Index, entity_ids: list[str]) -> dict[str, Caption]:
    """For those IDs that are live, in the order given."""
    return {row["entity_id"]: caption(index.entity, row) for row in index.golden(entity_ids)}


def caption(entity: EntityType, row: Row) -> Caption:
    naming = name_fields(entity, row)
    telling = [field for kind in _TELLING for field in entity.fields_of(kind)]
    # Without its field's name, a `true` says nothing.
    hidden = {*naming, *entity.fields_of("boolean", "opt_out")}
    others = [as_text(row[field]) for field in dict.fromkeys([*telling, *entity.fields]) if field not in hidden]
    details = [detail[:_LONGEST] for detail in others if detail]
    name = " ".join(as_text(row[field]) for field in naming) or (details.pop(0) if details else "Unnamed")
    return Caption(row.get("entity_id") or "", name[:_LONGEST], " · ".join(details[:3]), row.get("source_ids", []))


def naming_fields(entity: EntityType) -> list[str]:
    """The fields that can hold the name, best first."""
    return [field for kind in _NAMING[entity.kind] for field in entity.fields_of(kind)]


def name_fields(entity: EntityType, row: Row) -> list[str]:
    """The filled fields that spell this row's name."""
    if entity.kind == "person":
        parts = [
            [field for field in entity.fields_of(kind) if row[field]][:1] for kind in ("given_name", "family_name")
        ]
        if all(parts):
            return [*parts[0], *parts[1]]
    return [field for field in naming_fields(entity) if row[field]][:1]


def as_text(value: Any) -> str:
    """A golden cell on one line. It may hold collected values, or collected groups of them."""
    if isinstance(value, list):
        return "; ".join(map(as_text, value))
    if isinstance(value, dict):
        return ", ".join(part for part in value.values() if part)
    return "" if value is None else str(value)
