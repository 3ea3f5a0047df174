"""What the commands that change stored state outside a run have in common."""

from pathlib import Path
from typing import TYPE_CHECKING

from mdm_platform.cli.options import console

if TYPE_CHECKING:
    from mdm_platform.config.project import Project
    from mdm_platform.store import Store


def open_state(folder: Path) -> tuple["Project", "Store"]:
    from mdm_platform.config.loading import load_project
    from mdm_platform.store import Store

    project = load_project(folder)
    return project, Store.open(project)


def refresh_copies(project: "Project", store: "Store") -> None:
    from mdm_platform.connectors.destinations import refresh_destinations

    for sentence in refresh_destinations(project, store):
        console.print(sentence)
