"""`mdm train`."""

import typer

from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(project: ProjectOption = HERE, entity: EntityOption = None) -> None:
    """Store a new model, learnt from the data and the decisions so far. The next run uses it."""
    from mdm_platform.config.loading import load_project
    from mdm_platform.pipeline.training import train_model

    loaded = load_project(project)
    for name in [entity] if entity else loaded.local.settings.entities or loaded.settings.entities:
        with console.status("Training"):
            trained = train_model(loaded, loaded.entity_name(name))
        console.print(f"{name}: stored model {trained.number}, learnt from {trained.records:,} records.", style="bold")
        for note in trained.notes:
            console.print(f"  {note}")
    console.print("`mdm plan` shows what that changes, and `mdm run` applies it.")
