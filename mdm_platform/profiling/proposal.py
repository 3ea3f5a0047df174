"""Turns files into settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.connectors.files import table_name, unread_sheets
from mdm_platform.errors import InputError
from mdm_platform.profiling.alignment import Aligned, Alignment
from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.columns import Column, Sample
from mdm_platform.profiling.field_types import Types
from mdm_platform.profiling.inference import Inference
from mdm_platform.profiling.meanings import Meanings, read_meanings
from mdm_platform.profiling.profiles import Profile

#: In the order in which they are written.
ROLES = ("key", "version", "deleted", "created", "updated", "parent", "merged_into")


@dataclass(frozen=True)
class Proposal:
    """What to add to mdm.yaml, as it is written there."""

    entities: dict[str, dict[str, Any]] = field(default_factory=dict)
    facts: dict[str, dict[str, Any]] = field(default_factory=dict)
    references: dict[str, dict[str, str]] = field(default_factory=dict)
    """For sources that the project already has, their references to the new ones."""
    no_key: dict[str, str] = field(default_factory=dict)
    """For each source or fact table without a key, the reason."""
    unread_sheets: dict[str, list[str]] = field(default_factory=dict)
    """For each that comes from a workbook, the further sheets that hold a table."""


def propose(
    folder: Path,
    samples: Sequence[Sample],
    choices: Choices,
    entity: str | None = None,
    known: Sequence[Profile] = (),
    existing: Mapping[str, EntityType] | None = None,
) -> Proposal:
    """A source or fact table for each file. Columns join the fields of `existing` entity types where they can."""
    meanings = read_meanings([*(profile.sample for profile in known), *samples])
    referring = {profile.name: set(profile.references) for profile in known}
    profiles = Inference(meanings, choices, entity, known).profiles(samples)
    proposal = Proposal()
    declared = {column for sample in samples for column in choices.types_of(sample)}
    for name in dict.fromkeys(profile.entity for profile in profiles if profile.entity):
        alignment = Alignment(meanings, declared)
        if existing and name in existing:
            alignment.keep(_fields_of(existing[name], known, meanings))
        members = [profile for profile in profiles if profile.entity == name]
        proposal.entities[name] = _entity_type(folder, members, alignment, choices)
    for profile in profiles:
        name = profile.name if profile.entity else table_name(profile.sample.file or Path())
        if not profile.entity and name in proposal.facts:
            raise InputError(
                f"{profile.sample.file} and another file would both be the fact table '{name}'. Rename one."
            )
        if not profile.entity:
            proposal.facts[name] = _feed(folder, profile, ROLES[:3])
        if sheets := unread_sheets(profile.sample.file or Path()):
            proposal.unread_sheets[name] = sheets
        if profile.no_key:
            proposal.no_key[name] = profile.no_key
    for profile in known:
        added = {
            column.header: to for column, to in profile.references.items() if column not in referring[profile.name]
        }
        if added:
            proposal.references[profile.name] = added
    return proposal


def _entity_type(folder: Path, profiles: list[Profile], alignment: Alignment, choices: Choices) -> dict[str, Any]:
    for profile in profiles:
        alignment.add(_held(profile, profiles, alignment))
    fields = alignment.named()
    sources = {}
    for profile in profiles:
        held = {column: name for name, aligned in fields.items() for column in aligned.columns}
        sources[profile.name] = {
            **_feed(folder, profile, ROLES),
            **({"unique": True} if profile.name in choices.unique else {}),
            "columns": {held[column]: column.header for column in profile.sample.columns if column in held},
        }
    return {
        "kind": profiles[0].kind,
        "fields": {name: _field(aligned, alignment) for name, aligned in fields.items()},
        "sources": sources,
    }


def _field(aligned: Aligned, alignment: Alignment) -> str | dict[str, str]:
    """A box of ten is not the box of a hundred, however much else they have in common."""
    is_pack = aligned.type == "number" and all(alignment.meanings[each] == "number/pack" for each in aligned.columns)
    return {"type": aligned.type, "compare": "veto"} if is_pack else aligned.type


def _held(profile: Profile, profiles: list[Profile], alignment: Alignment) -> Types:
    """The columns that are fields. A key is one only if it means something outside its own system."""

    def is_spent(column: Column) -> bool:
        meaning = alignment.meanings[column]
        if meaning == "identifier/stock":
            others = [each for other in profiles if other is not profile for each in other.columns_of("identifier")]
            others += [each for aligned in alignment.fields if aligned.name for each in aligned.columns]
            return not any(column.overlap(other) for other in others)
        return meaning == "id" or profile.types[column] == "passthrough"

    spent = {column for column in [*profile.roles.values(), *profile.references] if is_spent(column)}
    held = {
        column: each for column, each in profile.types.items() if column in alignment.declared or column not in spent
    }
    # A list of nothing but stock numbers is matched on them.
    return held if set(held.values()) - {"passthrough"} else profile.types


def _feed(folder: Path, profile: Profile, roles: Sequence[str]) -> dict[str, Any]:
    references = {
        column.header: profile.references[column] for column in profile.sample.columns if column in profile.references
    }
    return {
        "path": _path(folder, profile.sample.file or Path()),
        "mode": "full",
        **{role: profile.roles[role].header for role in roles if role in profile.roles},
        **({"references": references} if references else {}),
    }


def _fields_of(entity: EntityType, known: Sequence[Profile], meanings: Meanings) -> list[Aligned]:
    samples = {profile.name: profile.sample for profile in known}
    fields = []
    for name, settings in entity.fields.items():
        mapped = (
            samples[each].find(source.columns[name])
            for each, source in entity.sources.items()
            if name in source.columns
        )
        columns = [column for column in mapped if column] or [Column("", name, [])]
        meanings.setdefault(columns[0], "")
        fields.append(Aligned(settings.type, columns, name))
    return fields


def _path(folder: Path, file: Path) -> str:
    """Relative where the file is inside the project, so that the two can move together."""
    file, folder = file.parent.resolve() / file.name, folder.resolve()
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
