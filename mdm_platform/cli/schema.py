"""`mdm schema`."""

import typer


def register(app: typer.Typer) -> None:
    @app.command()
    def schema() -> None:
        """Print the JSON Schema of mdm.yaml, for an editor's completion and checks."""
        from mdm_platform.config.json_schema import json_schema

        typer.echo(json_schema(), nl=False)
