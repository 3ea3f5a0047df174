"""Reads mdm.yaml."""

from pathlib import Path

from ruamel.yaml import YAML

from mdm_platform.config.project import CONFIG_FILE, Project, Settings


def load_project(folder: Path) -> Project:
    return Project(folder.resolve(), Settings.model_validate(YAML(typ="safe").load(folder / CONFIG_FILE)))
