"""Writes a new mdm.yaml, or adds sources to one without disturbing what is there."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from mdm_platform.config.json_schema import json_schema
from mdm_platform.config.loading import parse_settings
from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.connectors.files import column_id, feed_name, source_name
from mdm_platform.errors import InputError
from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.columns import take_sample
from mdm_platform.profiling.known import known_profiles
from mdm_platform.profiling.proposal import Proposal, propose
from mdm_platform.profiling.summary import summary_of
from mdm_platform.store.files import replacing

SCHEMA_FILE = "mdm.schema.json"

_HEADING = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
# Written by `mdm init`. Check it, change what is wrong, then run `mdm run`.
"""
_NO_REGION = "# region: US  # your country, for phone numbers and the order of day and month\n"
_NO_KEY = "No column is a key, so an edited row counts as a new record. Name one with `key: COLUMN`."


def create_project(folder: Path, files: Sequence[Path], choices: Choices, entity: str | None = None) -> Proposal:
    """Profile the files and write mdm.yaml, with its JSON Schema beside it. `entity` names their one entity type."""
    if (folder / CONFIG_FILE).exists():
        raise InputError(
            f"{folder / CONFIG_FILE} already exists. Edit it, add a source with `mdm resolve FILE`, "
            "or choose another folder with --project."
        )
    _require_distinct_names(files)
    samples = [take_sample(file, choices.region) for file in files]
    choices.check_against(samples)
    proposal = propose(folder, samples, choices, entity)
    document = CommentedMap({"region": choices.region} if choices.region else {}, entities=CommentedMap())
    _extend(document, proposal)
    _explain(next(iter(document["entities"].values())))
    _save(folder, _HEADING + ("" if choices.region else _NO_REGION) + _dump(document))
    (folder / SCHEMA_FILE).write_text(json_schema(), encoding="utf-8")
    return proposal


def add_sources(project: Project, files: Sequence[Path], choices: Choices, entity: str | None = None) -> list[str]:
    """Add a source or fact table for each file whose name is not yet one, and the region if there is none.

    Returns what to tell the user: what was added, and which options the existing settings overrule.
    """
    _require_distinct_names(files)
    settings = project.settings
    named = {feed_name(file, settings): file for file in files}
    notes = _overruled(project, list(named), choices)
    sets_region = choices.region and not settings.region
    if named.keys() <= settings.feeds.keys() and not sets_region:
        return notes
    document = _yaml().load((project.root / CONFIG_FILE).read_text(encoding="utf-8-sig"))
    if sets_region:
        document["region"] = choices.region
        notes.append(f"Set the region in {CONFIG_FILE} to {choices.region}.")
    if named.keys() - settings.feeds.keys():
        region = settings.region or choices.region
        samples = [take_sample(file, region, name=name, feed=settings.feeds.get(name)) for name, file in named.items()]
        choices.check_against(samples)
        new = [sample for sample in samples if sample.name not in settings.feeds]
        chosen = entity and project.entity_name(entity)
        proposal = propose(project.root, new, choices, chosen, known_profiles(project, named), settings.entities)
        _extend(document, proposal)
        for name, references in proposal.references.items():
            source = document["entities"][settings.owners[name]]["sources"][name]
            source["references"] = {**source.get("references", {}), **references}
        added = [name for proposed in proposal.entities.values() for name in proposed["sources"]]
        notes += [f"Added the source '{name}' to {CONFIG_FILE}. Check its columns there." for name in added]
        notes += [f"Added the fact table '{name}' to {CONFIG_FILE}." for name in proposal.facts]
        notes += summary_of(proposal)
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


def _extend(document: CommentedMap, proposal: Proposal) -> None:
    for name, proposed in proposal.entities.items():
        written = document["entities"].setdefault(name, CommentedMap(kind=proposed["kind"], fields=CommentedMap()))
        written["fields"].update(
            {field: each for field, each in proposed["fields"].items() if field not in written["fields"]}
        )
        sources = written.setdefault("sources", CommentedMap())
        sources.update({source: _commented(settings) for source, settings in proposed["sources"].items()})
    if proposal.facts:
        document.setdefault("facts", CommentedMap()).update(proposal.facts)


def _commented(source: dict[str, Any]) -> CommentedMap:
    commented = CommentedMap(source)
    if "key" not in source:
        commented.yaml_set_start_comment(_NO_KEY, indent=8)
    return commented


def _explain(entity: CommentedMap) -> None:
    first = next(iter(entity["sources"].values()))
    first.yaml_add_eol_comment("a row that is absent from the next file is deleted", "mode", column=0)
    first.yaml_add_eol_comment("field: the column that holds it", "columns", column=0)
    entity.yaml_add_eol_comment("person, organization, location or product", "kind", column=0)
    entity.yaml_add_eol_comment("name: type. A passthrough field is kept but never compared.", "fields", column=0)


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
