"""`mdm status`."""

import typer

from mdm_platform.cli.options import HERE, EntityOption, ProjectOption


def register(app: typer.Typer) -> None:
    app.command()(status)


def status(project: ProjectOption = HERE, entity: EntityOption = None) -> None:
    """Show the current snapshot, each source's last load, pending decisions and anything held."""
    from mdm_platform.cli.display.status import show_status
    from mdm_platform.config.loading import load_project

    opened = load_project(project)
    show_status(opened, [opened.entity_name(entity)] if entity else list(opened.local.settings.entities))
