"""`mdm demo`."""

import shutil
from pathlib import Path

import typer

from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, ProjectOption
from mdm_platform.cli.run import run
from mdm_platform.errors import InputError

_SAMPLE = Path(__file__).parents[1] / "seeds"


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(project: ProjectOption = HERE) -> None:
    """Create the sample project, of invented contacts and companies, and resolve it."""
    files = _sample_files()
    present = [file for file in files if (project / file).exists()]
    # With all of its files there, this is the sample from an earlier call, and any edits to it stay.
    if len(present) < len(files):
        _require_ours(project, present)
        for file in files:
            (project / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(_SAMPLE / file, project / file)
        console.print(f"Created the sample project in {project.resolve()}.")
    run(project)


def _sample_files() -> list[Path]:
    """A checkout's own copy may have been run, and its state is hidden."""
    files = (file.relative_to(_SAMPLE) for file in sorted(_SAMPLE.rglob("*")) if file.is_file())
    return [file for file in files if not file.parts[0].startswith(".")]


def _require_ours(project: Path, present: list[Path]) -> None:
    for file in present:
        if (project / file).read_bytes() != (_SAMPLE / file).read_bytes():
            raise InputError(f"The sample would overwrite {project / file}. Choose a new folder with --project.")
