"""The standardizer of each field type, and one record's worth of standardizing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from mdm_platform import standardizers
from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FIELD_TYPES, Field, FieldType
from mdm_platform.standardizers import addresses, names, text
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Standardizer
from mdm_platform.standardizers.conventions import Conventions


def _declarations() -> dict[FieldType, Standardizer]:
    """A type is declared by a constant with its name in capitals, in any module of this package."""
    declared = {"TITLE": text.TEXT, "STREET": addresses.ADDRESS}
    for module in iter_modules(standardizers.__path__, f"{standardizers.__name__}."):
        constants = vars(import_module(module.name))
        declared |= {name: value for name, value in constants.items() if isinstance(value, Standardizer)}
    return {name: declared[name.upper()] for name in FIELD_TYPES if name != "passthrough"}


STANDARDIZERS: Mapping[FieldType, Standardizer] = _declarations()


@dataclass(frozen=True)
class JointFiller:
    """Two fields whose clean values, joined by a space, can be a filler though neither is one alone."""

    fields: tuple[str, str]
    fillers: frozenset[str]
    replacements: Mapping[str, bool | None]
    """What becomes of both fields' outputs then."""


def joint_fillers(entity: EntityType) -> Iterator[JointFiller]:
    for pair in zip(entity.fields_of("latitude"), entity.fields_of("longitude"), strict=False):
        yield JointFiller(pair, frozenset({"0 0"}), {"clean": None, "valid": None})
    for pair in zip(entity.fields_of("given_name"), entity.fields_of("family_name"), strict=False):
        yield JointFiller(pair, names.FILLERS, {"valid": False})


def own_placeholders(field: Field, convention: str) -> frozenset[str]:
    """The clean forms of the field's own placeholders, so that any spelling of one is missing."""
    cleaned = (STANDARDIZERS[field.type].clean(value, convention) for value in field.placeholders)
    return frozenset(found["clean"] for found in cleaned if found and found.get("clean"))


def clean_value(field: Field, convention: str, missing: frozenset[str], value: str) -> Cleaned:
    """`missing` is the field's `own_placeholders`."""
    standardizer = STANDARDIZERS[field.type]
    if standardizer.longest and len(value) > standardizer.longest:
        return UNREADABLE
    cleaned = standardizer.clean(value, convention)
    return None if not cleaned or cleaned.get("clean") in missing or value in field.placeholders else cleaned


def standardize_record(
    entity: EntityType, conventions: Conventions, source: str, values: Mapping[str, str | None]
) -> dict[str, Any]:
    """One row of `standardized`, without the columns that staging adds. `values` is keyed by field."""
    row: dict[str, Any] = {name: values.get(name) for name in entity.fields}
    for name, field in entity.compared_fields.items():
        convention = conventions.get(source, {}).get(name, "")
        cleaned = clean_value(field, convention, own_placeholders(field, convention), row[name] or "") or {}
        row |= {f"{name}__{output}": cleaned.get(output) for output in STANDARDIZERS[field.type].outputs}
    for joint in joint_fillers(entity):
        if " ".join(row[f"{name}__clean"] or "" for name in joint.fields) in joint.fillers:
            row |= {f"{name}__{output}": new for name in joint.fields for output, new in joint.replacements.items()}
    return row
