"""An entity type: its fields, its sources, and how they are matched and merged."""

import re
from collections.abc import Iterable
from typing import Self

from pydantic import model_validator

from mdm_platform.config.base import Section
from mdm_platform.config.fields import RESERVED_NAMES, Field, FieldType, Kind
from mdm_platform.config.matching import Matching
from mdm_platform.config.quality import Quality
from mdm_platform.config.sources import Source
from mdm_platform.config.stewardship import Stewardship
from mdm_platform.config.survivorship import Group, Rules


class EntityType(Section):
    kind: Kind
    fields: dict[str, Field]
    sources: dict[str, Source]
    matching: Matching = Matching()
    survivorship: Rules = []
    """The rules for fields that have none of their own."""
    groups: dict[str, Group] = {}
    quality: Quality = Quality()
    stewardship: Stewardship = Stewardship()

    def fields_of(self, *types: FieldType) -> list[str]:
        return [name for name, field in self.fields.items() if field.type in types]

    @model_validator(mode="after")
    def _names_are_usable(self) -> Self:
        for name in self.fields:
            if name in RESERVED_NAMES or "__" in name or not re.fullmatch(r"[^\W_]\w*", name):
                raise ValueError(f"'{name}' cannot name a field; choose other letters, digits and single underscores")
        for name, source in self.sources.items():
            self._require_fields(source.columns, f"source '{name}'")
        return self

    def _require_fields(self, names: Iterable[str], user: str) -> None:
        for name in names:
            if name not in self.fields:
                raise ValueError(f"{user} names the field '{name}', which is not declared")
