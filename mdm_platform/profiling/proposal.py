"""Turns files into the settings of an entity type."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.errors import InputError
from mdm_platform.profiling.alignment import Aligned, Alignment
from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.field_types import Types, infer_types
from mdm_platform.profiling.keys import infer_key, infer_time
from mdm_platform.profiling.kinds import infer_kind
from mdm_platform.profiling.meanings import Meanings, header_meanings, read_meanings


@dataclass(frozen=True)
class Proposal:
    """Settings as they are written in mdm.yaml."""

    kind: Kind
    fields: dict[str, FieldType]
    sources: dict[str, dict[str, Any]]


def propose(
    folder: Path, samples: Mapping[Path, list[Column]], choices: Choices, existing: EntityType | None = None
) -> Proposal:
    """A source for each file. With `existing`, their columns join its fields where they can."""
    sources = list(samples.values())
    meanings = read_meanings(sources)
    kind = existing.kind if existing else choices.kind or infer_kind(sources, meanings)
    declared = {column: chosen for columns in sources for column, chosen in choices.types_among(columns).items()}
    types = infer_types(sources, meanings, kind)
    alignment = Alignment(meanings, set(declared))
    if existing:
        _start_from(existing, alignment, types)
    types |= declared
    proposed = {}
    for file, columns in samples.items():
        roles = _roles(file, columns, meanings, kind, choices)
        # A key that means something outside its own system, such as an email address, is a field too.
        spent = {column for column in roles.values() if types[column] == "passthrough" or meanings[column] == "id"}
        held = {column: types[column] for column in columns if column in declared or column not in spent}
        if all(field_type == "passthrough" for field_type in held.values()):
            raise InputError(
                f"No column of {file} was recognised as something to match on. "
                "Give the columns' types with --field COLUMN=TYPE, such as --field 'Full Name=person_name'."
            )
        proposed[columns[0].source] = {
            "path": _path(folder, file),
            "mode": "full",
            **{setting: column.header for setting, column in roles.items()},
            **({"unique": True} if columns[0].source in choices.unique else {}),
            "columns": alignment.add(held),
        }
    return Proposal(kind, {aligned.name: aligned.type for aligned in alignment.fields}, proposed)


def _roles(file: Path, columns: list[Column], meanings: Meanings, kind: Kind, choices: Choices) -> dict[str, Column]:
    found = {
        "key": choices.key_among(columns) or infer_key(file, columns, meanings, kind),
        "created": infer_time(columns, meanings, "created", choices.region),
        "updated": infer_time(columns, meanings, "updated", choices.region),
    }
    return {setting: column for setting, column in found.items() if column}


def _start_from(entity: EntityType, alignment: Alignment, types: Types) -> None:
    """The settings win here too: a header that they already map keeps its type."""
    for name, field in entity.fields.items():
        headers = [name, *(source.columns[name] for source in entity.sources.values() if name in source.columns)]
        known = [Column("", header, []) for header in headers]
        alignment.meanings |= {column: next(iter(header_meanings(column)), "") for column in known}
        alignment.fields.append(Aligned(name, field.type, known))
        types |= {column: field.type for column in types if any(column.words == each.words for each in known[1:])}


def _path(folder: Path, file: Path) -> str:
    """Relative where the file is inside the project, so that the two can move together."""
    file, folder = file.parent.resolve() / file.name, folder.resolve()
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
