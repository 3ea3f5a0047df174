"""Writes a new mdm.yaml, or adds sources to one without disturbing what is there."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from mdm_platform.config.entities import EntityType
from mdm_platform.config.json_schema import json_schema
from mdm_platform.config.loading import parse_settings
from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.connectors.files import column_id, source_name
from mdm_platform.errors import InputError
from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.columns import sample_columns
from mdm_platform.profiling.proposal import Proposal, propose
from mdm_platform.store.files import replacing

SCHEMA_FILE = "mdm.schema.json"

_HEADING = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
# Written by `mdm init`. Check it, change what is wrong, then run `mdm run`.
"""
_NO_REGION = "# region: US  # your country, for phone numbers and the order of day and month\n"
_NO_KEY = "No column is a key, so an edited row counts as a new record. Name one with `key: COLUMN`."


def create_project(folder: Path, files: Sequence[Path], choices: Choices) -> Proposal:
    """Profile the files and write mdm.yaml, with its JSON Schema beside it."""
    if (folder / CONFIG_FILE).exists():
        raise InputError(
            f"{folder / CONFIG_FILE} already exists. Edit it, add a source with `mdm resolve FILE`, "
            "or choose another folder with --project."
        )
    _require_distinct_names(files)
    samples = {file: sample_columns(file) for file in files}
    choices.check_against(list(samples.values()))
    proposal = propose(folder, samples, choices)
    settings = {"region": choices.region} if choices.region else {}
    body = _dump(settings | {"entities": {proposal.kind: _commented(proposal)}})
    _save(folder, _HEADING + ("" if choices.region else _NO_REGION) + body)
    (folder / SCHEMA_FILE).write_text(json_schema(), encoding="utf-8")
    return proposal


def add_sources(project: Project, files: Sequence[Path], choices: Choices, entity: str | None = None) -> list[str]:
    """Add a source for each file whose name is not yet one, and the region if there is none.

    Returns what to tell the user: what was added, and which options the existing settings overrule.
    """
    _require_distinct_names(files)
    settings = project.settings
    new = [file for file in files if source_name(file) not in settings.feeds]
    notes = _overruled(project, [source_name(file) for file in files], choices)
    sets_region = choices.region and not settings.region
    if not new and not sets_region:
        return notes
    document = _yaml().load((project.root / CONFIG_FILE).read_text(encoding="utf-8-sig"))
    if sets_region:
        document["region"] = choices.region
        notes.append(f"Set the region in {CONFIG_FILE} to {choices.region}.")
    if new:
        name = project.entity_name(entity)
        samples = {file: sample_columns(file) for file in files}
        choices.check_against(list(samples.values()))
        choices = replace(choices, region=choices.region or settings.region)
        proposal = propose(project.root, {file: samples[file] for file in new}, choices, settings.entities[name])
        _extend(document["entities"][name], settings.entities[name], proposal)
        notes += [
            f"Added the source '{source}' to {CONFIG_FILE}. Check its columns there." for source in proposal.sources
        ]
    _save(project.root, _dump(document))
    return notes


def _require_distinct_names(files: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for file in files:
        name = source_name(file).casefold()
        if name in seen:
            raise InputError(f"{seen[name]} and {file} would both be the source '{source_name(file)}'. Rename one.")
        seen[name] = file


def _overruled(project: Project, names: list[str], choices: Choices) -> list[str]:
    region = project.settings.region
    options = ["--region"] if region and choices.region not in (None, region) else []
    types = {column_id(header): chosen for header, chosen in choices.fields.items()}
    for entity in project.settings.entities.values():
        for name in entity.sources.keys() & names:
            source = entity.sources[name]
            differing = {
                "--kind": choices.kind not in (None, entity.kind),
                "--key": choices.key and [column_id(choices.key)] != [column_id(key) for key in source.key],
                "--unique": name in choices.unique and not source.unique,
                "--field": any(
                    types.get(column_id(header)) not in (None, entity.fields[field].type)
                    for field, header in source.columns.items()
                ),
            }
            options += [option for option, differs in differing.items() if differs]
    return [f"{option} differs from {CONFIG_FILE}, which applies. Change it there." for option in sorted(set(options))]


def _commented(proposal: Proposal) -> CommentedMap:
    sources = CommentedMap({name: _commented_source(source) for name, source in proposal.sources.items()})
    first = next(iter(sources.values()))
    first.yaml_add_eol_comment("a row that is absent from the next file is deleted", "mode", column=0)
    first.yaml_add_eol_comment("field: the column that holds it", "columns", column=0)
    entity = CommentedMap(kind=proposal.kind, fields=dict(proposal.fields), sources=sources)
    entity.yaml_add_eol_comment("person, organization, location or product", "kind", column=0)
    entity.yaml_add_eol_comment("name: type. A passthrough field is kept but never compared.", "fields", column=0)
    return entity


def _commented_source(source: dict[str, Any]) -> CommentedMap:
    commented = CommentedMap(source)
    if "key" not in source:
        commented.yaml_set_start_comment(_NO_KEY, indent=8)
    return commented


def _extend(written: CommentedMap, entity: EntityType, proposal: Proposal) -> None:
    written["fields"].update({name: kind for name, kind in proposal.fields.items() if name not in entity.fields})
    written["sources"].update({name: _commented_source(source) for name, source in proposal.sources.items()})


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _dump(document: Any) -> str:
    text = io.StringIO()
    _yaml().dump(document, text)
    return text.getvalue()


def _save(folder: Path, text: str) -> None:
    """Settings that would not load are never written, and a crash leaves the old ones."""
    parse_settings(text)
    with replacing(folder / CONFIG_FILE) as file:
        file.write(text.encode())
