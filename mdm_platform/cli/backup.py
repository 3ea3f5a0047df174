"""`mdm backup` and `mdm restore`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from mdm_platform.cli.context import open_state, refresh_copies
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, ProjectOption


def register(app: typer.Typer) -> None:
    for command in (backup, restore):
        app.command()(command)


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder for the backup.")], project: ProjectOption = HERE
) -> None:
    """Copy mdm.yaml, the loads, snapshots, models and control database, as of one moment."""
    from mdm_platform.stewardship.erase import finish_erasures
    from mdm_platform.store.backup import back_up

    opened, store = open_state(project)
    with store.writer_lock():
        finish_erasures(opened, store)
        current = store.snapshots.get()
        back_up(opened, store, folder)
    console.print(f"Backed up to {folder}, as of snapshot {current.number}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `mdm backup` wrote.")], project: ProjectOption = HERE
) -> None:
    """Restore a backup into a project that has no state yet."""
    from mdm_platform.config.loading import load_project
    from mdm_platform.config.project import CONFIG_FILE
    from mdm_platform.store import backup

    backup.require_backup(folder)
    if not (project / CONFIG_FILE).exists():
        project.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / CONFIG_FILE, project / CONFIG_FILE)
    backup.restore(load_project(project), folder)
    opened, store = open_state(project)
    console.print(f"Restored snapshot {store.snapshots.get().number}. Repeat any erasure that came after the backup.")
    refresh_copies(opened, store)
