"""`mdm status`."""

import typer

from mdm_platform.cli.context import open_state
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(project: ProjectOption = HERE, entity: EntityOption = None) -> None:
    """Show the current snapshot, each source's last load, pending decisions and anything held."""
    from mdm_platform.cli.display.status import show_status

    opened, store = open_state(project)
    show_status(opened, store, [opened.entity_name(entity)] if entity else list(opened.local.settings.entities))
