"""Kinds of entity, types of field, and a field's settings."""

from typing import Any, Literal, get_args

from pydantic import model_validator

from mdm_platform.config.base import Section
from mdm_platform.config.survivorship import Rules

Kind = Literal["person", "organization", "location", "product"]

#: The registry of field types. Each but passthrough is declared in `standardizers/`, under its name in capitals.
FieldType = Literal[
    "person_name", "given_name", "middle_name", "family_name", "name_suffix", "organization_name", "title",
    "email", "phone", "website", "identifier", "date",
    "address", "street", "house_number", "city", "region", "postcode", "country", "latitude", "longitude",
    "category", "number", "boolean", "opt_out", "text", "passthrough",
]  # fmt: skip

KINDS: tuple[Kind, ...] = get_args(Kind)
FIELD_TYPES: tuple[FieldType, ...] = get_args(FieldType)

#: Columns that stand beside the fields in published tables.
RESERVED_NAMES = frozenset({"entity_id", "source", "source_id", "source_ids", "valid_from", "valid_to"})


class Field(Section):
    """One fact about an entity. `email: email` is short for `email: {type: email}`."""

    type: FieldType
    survivorship: Rules = []
    """Rules that choose the golden value, each breaking the ties of the one before."""
    placeholders: list[str] = []
    """Further values that count as missing in this field."""
    compare: bool | Literal["veto"] = True
    """With `veto` the field can only keep records apart. With `false` it is cleaned and never compared."""
    renamed_from: str | None = None
    """Its former name. Stored values and overrides carry over."""

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value
