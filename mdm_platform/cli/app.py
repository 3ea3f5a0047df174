"""Assembles the commands, and turns expected failures into a message and an exit code."""

import atexit
import gc
import logging
import sys
from importlib import import_module
from typing import Annotated

import typer
from rich.text import Text

from mdm_platform.cli.display import console

#: The modules of this package that define commands, in the order of `mdm --help`.
_MODULES: list[str] = [
    "run",
    "init",
    "demo",
    "status",
    "ui",
    "export",
    "review",
    "decide",
    "train",
    "explain",
    "evaluate",
    "audit",
    "lookup",
    "history",
    "erase",
    "backup",
    "serve",
    "schema",
]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("mdm-platform"))
        raise typer.Exit


def _mdm(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Golden records under lasting IDs, from scattered source files. Start with: mdm resolve FILE..."""


# Rich tracebacks can print local variables, and those hold personal values.
app = typer.Typer(name="mdm", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.callback()(_mdm)
for _module in _MODULES:
    import_module(f"mdm_platform.cli.{_module}").register(app)


def main(arguments: list[str] | None = None) -> None:
    # Dagster's log is a database, and on a full disk each line that it loses would print a traceback.
    logging.raiseExceptions = False
    # Loading our libraries makes many objects and little garbage, so Python need not look for cycles so often,
    # nor at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="mdm")
    except Exception as error:
        from mdm_platform.pipeline.failures import as_expected

        expected = as_expected(error)
        if expected is None:
            raise
        console.print(Text.assemble(("Error: ", "bold red"), expected.message))
        sys.exit(expected.exit_code)
