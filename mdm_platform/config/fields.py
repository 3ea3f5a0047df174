"""Kinds of entity, types of field, and a field's settings."""

import unicodedata
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, model_validator

from mdm_platform.config.base import Section, SettingError
from mdm_platform.config.survivorship import Rules
from mdm_platform.config.user_sql import check_clean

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


def map_key(value: str) -> str:
    """What a `map` looks up: the text, whatever its case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


class Field(Section):
    """One fact about an entity. `email: email` is short for `email: {type: email}`."""

    type: FieldType
    survivorship: Rules = []
    """Rules that choose the golden value, each breaking the ties of the one before."""
    placeholders: list[str] = []
    """Further values that count as missing in this field."""
    clean: Annotated[str, AfterValidator(check_clean)] | None = None
    """A SQL expression over `value`, applied before the type's own cleaning."""
    map: str | dict[str, str] | None = None
    """Reference data: a CSV file with the columns `value` and `standard`, or the pairs themselves."""
    compare: bool | Literal["veto"] = True
    """With `veto` the field can only keep records apart. With `false` it is cleaned and never compared."""
    renamed_from: str | None = None
    """Its former name. Stored values and overrides carry over."""

    @property
    def is_rewritten(self) -> bool:
        return self.clean is not None or self.map is not None

    @cached_property
    def standards(self) -> dict[str, str]:
        """The map's standard for each `map_key`. A standard stands for itself."""
        if isinstance(self.map, str):
            raise TypeError(f"The map {self.map} has not been read. Settings must come from `load_project`.")
        pairs = self.map or {}
        itself = {map_key(standard): standard for standard in pairs.values()}
        return itself | {map_key(value): standard for value, standard in pairs.items()}

    @model_validator(mode="after")
    def _opt_out_has_no_rules(self) -> Self:
        if self.type == "opt_out" and self.survivorship:
            raise SettingError("an opt-out always survives. Remove the rules, or use the type boolean.", "survivorship")
        return self

    @model_validator(mode="before")
    @classmethod
    def _from_type(cls, value: Any) -> Any:
        return {"type": value} if isinstance(value, str) else value
