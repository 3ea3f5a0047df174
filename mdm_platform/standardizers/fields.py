"""The standardizer of each field type, and one record's worth of standardizing."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from mdm_platform import standardizers
from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FIELD_TYPES, Field, FieldType
from mdm_platform.standardizers import names
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Standardizer
from mdm_platform.standardizers.conventions import ROW_COUNTRIES, Conventions, in_country
from mdm_platform.standardizers.labels import is_aside, label_of, wholes
from mdm_platform.standardizers.rewriting import rewrite, text_column


def _declarations() -> dict[FieldType, Standardizer]:
    """A type is declared by a constant with its name in capitals, in any module of this package."""
    declared: dict[str, Standardizer] = {}
    for module in iter_modules(standardizers.__path__, f"{standardizers.__name__}."):
        constants = vars(import_module(module.name))
        declared |= {name: value for name, value in constants.items() if isinstance(value, Standardizer)}
    return {name: declared[name.upper()] for name in FIELD_TYPES if name != "passthrough"}


STANDARDIZERS: Mapping[FieldType, Standardizer] = _declarations()


def typed_fields(entity: EntityType) -> dict[str, Field]:
    """The fields that are cleaned: all but the passthrough ones."""
    return {name: field for name, field in entity.fields.items() if field.type in STANDARDIZERS}


def country_fields(entity: EntityType, column: str) -> list[str]:
    """The fields that say in which country a phone or postcode is. The first that is filled counts."""
    standardizer = STANDARDIZERS.get(entity.fields[column].type)
    if not standardizer or standardizer.convention not in ("region", "postal_region"):
        return []
    countries = entity.fields_of("country")
    if standardizer.part_of == "address":
        parts = {name: field for name, field in typed_fields(entity).items() if is_part_of("address", field)}
        return [name for whole in wholes(parts) if column in whole for name in whole if name in countries]
    label = label_of(column)
    related = [name for name in countries if label_of(name) == label or not is_aside(name)]
    return sorted(related, key=lambda name: (label_of(name) != label, bool(label_of(name))))


def is_part_of(whole: str, field: Field) -> bool:
    return field.type in STANDARDIZERS and STANDARDIZERS[field.type].part_of == whole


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
    for name, field in entity.fields.items():
        row |= rewrite(name, field, row[name])
    for name in typed_fields(entity):
        row |= _outputs(entity, name, conventions.get(source, {}).get(name, ""), row)
    for joint in joint_fillers(entity):
        if " ".join(row[f"{name}__clean"] or "" for name in joint.fields) in joint.fillers:
            row |= {f"{name}__{output}": new for name in joint.fields for output, new in joint.replacements.items()}
    return row


def standardize_typed(
    entity: EntityType, conventions: Conventions, column: str, value: str, record: Mapping[str, Any]
) -> dict[str, Any]:
    """A field's columns of `standardized`, for a value that a steward typed into a golden `record`.

    It may be written as any source would. If sources read it differently, as 01/02/2020, it is read by no convention.
    """
    row: dict[str, Any] = {}
    for name in (*country_fields(entity, column), column):
        written = value if name == column else record.get(name)
        row[name] = written if isinstance(written, str) else None
        row |= rewrite(name, entity.fields[name], row[name])
    if entity.fields[column].type in STANDARDIZERS:
        usual = sorted({of_source[column] for of_source in conventions.values() if column in of_source})
        readings = [_outputs(entity, column, convention, row) for convention in usual]
        valid = [reading for reading in readings if reading[f"{column}__valid"]]
        agreed = valid and all(reading == valid[0] for reading in valid)
        row |= valid[0] if agreed else _outputs(entity, column, "", row)
    return {name: found for name, found in row.items() if name.partition("__")[0] == column}


def _outputs(entity: EntityType, column: str, usual: str, row: Mapping[str, Any]) -> dict[str, Any]:
    """One field's outputs, from a row of rewritten values and the convention of its source."""
    field = entity.fields[column]
    found = (_outputs(entity, name, "", row)[f"{name}__clean"] or "" for name in country_fields(entity, column))
    convention = in_country(next((code.upper() for code in found if code.upper() in ROW_COUNTRIES), None), usual)
    written = row[text_column(column, field)]
    if written is None and row[column] is not None:
        cleaned = UNREADABLE  # The field's own `clean` failed.
    else:
        cleaned = clean_value(field, convention, own_placeholders(field, convention), written or "") or {}
    return {f"{column}__{output}": cleaned.get(output) for output in STANDARDIZERS[field.type].outputs}
