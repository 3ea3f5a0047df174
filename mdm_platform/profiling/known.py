"""The sources that a project already has, as far as new files need to be compared with them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Source
from mdm_platform.connectors.files import is_data_file
from mdm_platform.errors import InputError
from mdm_platform.profiling.columns import Column, Sample, take_sample
from mdm_platform.profiling.profiles import Profile

_ROLES = ("version", "deleted", "created", "updated", "parent", "merged_into", "adopt_ids")


def known_profiles(project: Project, given: Mapping[str, Path]) -> list[Profile]:
    """What the settings say of each source. `given` has the files that are about to be loaded, by source."""
    profiles = []
    for name, entity in project.local.settings.entities.items():
        for source_name, source in entity.sources.items():
            sample = _sample(project, source_name, source, given.get(source_name))
            named = {role: getattr(source, role) for role in _ROLES} | {"key": len(source.key) == 1 and source.key[0]}
            profile = Profile(sample, name, entity.kind)
            profile.roles = {
                role: column for role, header in named.items() if header and (column := sample.find(header))
            }
            mapped = ((sample.find(header), entity.fields[field].type) for field, header in source.columns.items())
            profile.types = {column: field_type for column, field_type in mapped if column}
            referring = ((sample.find(header), target) for header, target in source.references.items())
            profile.references = {column: target for column, target in referring if column}
            profiles.append(profile)
    return profiles


def _sample(project: Project, name: str, source: Source, file: Path | None) -> Sample:
    """Of its latest file. Where none is at hand, the headers that the settings map have to do."""
    file = file or (_latest_file(project.root / source.path) if source.path else None)
    if file and not source.query:
        with suppress(InputError):
            return take_sample(file, project.settings.region, name=name, feed=source)
    mapped = dict.fromkeys([*source.columns.values(), *source.references])
    return Sample(name, None, [Column(name, header, []) for header in mapped])


def _latest_file(path: Path) -> Path | None:
    files = path.rglob("*") if path.is_dir() else [path]
    return max((file for file in files if file.is_file() and is_data_file(file)), default=None)
