"""An entity type: its fields, its sources, and how they are matched and merged."""

import re
from collections.abc import Iterable
from typing import Annotated, Self

import pydantic
from pydantic import AfterValidator, model_validator

from mdm_platform.config.base import Place, Section, SettingError, require_one_of
from mdm_platform.config.fields import RESERVED_NAMES, Field, FieldType, Kind
from mdm_platform.config.matching import Matching
from mdm_platform.config.ordering import check_ordering
from mdm_platform.config.quality import Quality
from mdm_platform.config.sources import Source
from mdm_platform.config.stewardship import Stewardship
from mdm_platform.config.survivorship import CustomOrder, DecayingTrust, Group, Rule, Rules, SourcePriority


def _column_name(name: str) -> str:
    if name.lower() in RESERVED_NAMES:
        raise ValueError(f"published tables have their own column '{name.lower()}'. Choose another name.")
    # The stages name their own columns with a leading or a double underscore.
    if "__" in name or not re.fullmatch(r"[^\W_]\w{0,99}", name):
        raise ValueError("start this name with a letter, and use at most 100 letters, digits and single underscores")
    return name


def _source_name(name: str) -> str:
    if not re.fullmatch(r"[^:/\\]{1,100}", name) or not name.isprintable() or name != name.strip() or name[0] == ".":
        raise ValueError(
            "a source's name has at most 100 characters, no : / or \\, no dot at its start and no space at either end"
        )
    return name


ColumnName = Annotated[str, AfterValidator(_column_name)]
SourceName = Annotated[str, AfterValidator(_source_name)]


class EntityType(Section):
    """One master, such as customers or suppliers."""

    kind: Kind
    """What the entities are."""
    fields: Annotated[dict[ColumnName, Field], pydantic.Field(min_length=1)]
    """The columns of the golden record."""
    sources: Annotated[dict[SourceName, Source], pydantic.Field(min_length=1)]
    """The systems that supply records. Their names are unique within the project."""
    matching: Matching = Matching()
    survivorship: Rules = []
    """The rules for fields that have none of their own."""
    groups: dict[ColumnName, Group] = {}
    """Fields whose golden values all come from one record."""
    quality: Quality = Quality()
    stewardship: Stewardship = Stewardship()
    in_warehouse: bool = False
    """Resolve IDs inside BigQuery, by exact rules alone. Records never leave it."""
    renamed_from: str | None = None
    """Its former name. IDs, decisions and models carry over."""

    @property
    def compared_fields(self) -> dict[str, Field]:
        return {name: field for name, field in self.fields.items() if field.type != "passthrough"}

    @property
    def never_differing(self) -> list[str]:
        """The fields of which an entity holds only one value."""
        vetoes = [name for name, field in self.fields.items() if field.compare == "veto"]
        return list(dict.fromkeys([*self.matching.never_differ, *vetoes]))

    @property
    def unique_sources(self) -> list[str]:
        return [name for name, source in self.sources.items() if source.unique]

    @property
    def reference_targets(self) -> list[str]:
        """The sources, of this entity type or another, that its sources refer to."""
        return sorted({target for source in self.sources.values() for target in source.references.values()})

    @property
    def own_targets(self) -> list[str]:
        """The `reference_targets` that are its own sources. Only references to these link records."""
        return [target for target in self.reference_targets if target in self.sources]

    def fields_of(self, *types: FieldType) -> list[str]:
        return [name for name, field in self.fields.items() if field.type in types]

    @model_validator(mode="after")
    def _columns_are_distinct(self) -> Self:
        collected = [name for name, group in self.groups.items() if "collect" in group.survivorship]
        require_distinct([*(("fields", name) for name in self.fields), *(("groups", name) for name in collected)])
        return self

    @model_validator(mode="after")
    def _named_fields_exist(self) -> Self:
        for name, source in self.sources.items():
            for field in source.columns:
                require_one_of(field, self.fields, "a field", "sources", name, "columns", field, is_key=True)
        self._require_compared(self.matching.never_differ, "matching", "never_differ")
        for index, fields in enumerate(self.matching.blocking):
            self._require_compared(fields, "matching", "blocking", index)
        for index, comparison in enumerate(self.matching.comparisons):
            for field in comparison.fields:
                require_one_of(field, self.fields, "a field", "matching", "comparisons", index)
        for index, rule in enumerate(self.matching.always_link):
            self._require_compared(rule.fields, "matching", "always_link", index, "fields")
        return self

    @model_validator(mode="after")
    def _groups_do_not_overlap(self) -> Self:
        owners: dict[str, str] = {}
        for name, group in self.groups.items():
            for index, field in enumerate(group.fields):
                place = ("groups", name, "fields", index)
                require_one_of(field, self.fields, "a field", *place)
                if field in owners:
                    raise SettingError(f"'{field}' is already in the group '{owners[field]}'. Keep it in one.", *place)
                if self.fields[field].type == "opt_out":
                    message = f"'{field}' is an opt-out, which survives whatever record wins. Take it out of the group."
                    raise SettingError(message, *place)
                if self.fields[field].survivorship:
                    raise SettingError(f"'{field}' has survivorship rules of its own. Move them to the group.", *place)
                owners[field] = name
        return self

    @model_validator(mode="after")
    def _rules_apply(self) -> Self:
        if "collect" in self.survivorship:
            raise SettingError("put collect on each field or group that should be a list", "survivorship")
        self._check_rules(self.survivorship, ("survivorship",))
        for name, group in self.groups.items():
            self._check_rules(group.survivorship, ("groups", name, "survivorship"))
        for name, field in self.fields.items():
            can_sum = field.type in ("number", "passthrough")
            self._check_rules(field.survivorship, ("fields", name, "survivorship"), can_sum=can_sum)
        return self

    def _require_compared(self, fields: Iterable[str], *place: str | int) -> None:
        for index, field in enumerate(fields):
            require_one_of(field, self.fields, "a field", *place, index)
            if self.fields[field].type == "passthrough":
                message = (
                    f"'{field}' is a passthrough field, so it is never compared. Give it a type such as identifier."
                )
                raise SettingError(message, *place, index)

    def _check_rules(self, rules: list[Rule], place: Place, *, can_sum: bool = False) -> None:
        what = "a source of this entity type"
        for index, rule in enumerate(rules):
            match rule:
                case "sum" if not can_sum:
                    raise SettingError("sum belongs on a field of type number or passthrough", *place, index)
                case SourcePriority(source_priority=sources):
                    for position, source in enumerate(sources):
                        require_one_of(source, self.sources, what, *place, index, "source_priority", position)
                case DecayingTrust(trust=trust):
                    for source in trust:
                        require_one_of(source, self.sources, what, *place, index, "trust", source, is_key=True)
                case CustomOrder(order_by=order_by):
                    try:
                        check_ordering(order_by, self.fields)
                    except ValueError as error:
                        raise SettingError(str(error), *place, index, "order_by") from None


def require_distinct(places: Iterable[tuple[str, ...]]) -> None:
    """Each place ends in a name. SQL and some file systems ignore case, so names must differ by more than that."""
    seen: dict[str, tuple[str, ...]] = {}
    for place in places:
        first = seen.setdefault(place[-1].casefold(), place)
        if first != place:
            message = f"this name is taken by {'.'.join(first)}. Names must differ by more than case."
            raise SettingError(message, *place, is_key=True)
