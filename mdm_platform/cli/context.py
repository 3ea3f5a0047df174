"""What commands work with: the project, its stored state and copies, and the user."""

import getpass
import os
from pathlib import Path
from typing import TYPE_CHECKING

from mdm_platform.cli.display import console

if TYPE_CHECKING:
    from mdm_platform.config.project import Project
    from mdm_platform.store import Store


def open_state(folder: Path) -> tuple["Project", "Store"]:
    from mdm_platform.config.loading import load_project
    from mdm_platform.connectors.destinations import mend_default_file
    from mdm_platform.store import Store

    project = load_project(folder)
    store = Store.open(project)
    mend_default_file(project, store)
    return project, store


def refresh_copies(project: "Project", store: "Store") -> None:
    from mdm_platform.connectors.destinations import refresh_destinations

    for sentence in refresh_destinations(project, store):
        console.print(sentence)


def user_name() -> str:
    """Containers often run under a number that has no name."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"
