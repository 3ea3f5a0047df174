"""`mdm resolve`, `mdm run` and `mdm plan`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mdm_platform.cli.display import console, output
from mdm_platform.cli.init import (
    FieldOption,
    KeyOption,
    KindOption,
    RegionOption,
    UniqueOption,
    choices_from,
    settings_for,
)
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption, parse_time
from mdm_platform.errors import InputError
from mdm_platform.times import now

if TYPE_CHECKING:
    from mdm_platform.config.project import Project

AcceptOption = Annotated[bool, typer.Option("--accept", help="Publish a result that the safety gate would hold.")]
PlanOption = Annotated[
    str | None, typer.Option("--plan", metavar="ID", help="With --accept: accept only the held plan with this ID.")
]
FullOption = Annotated[bool, typer.Option("--full", help="Make every table anew, with the stored model.")]
EngineOption = Annotated[
    Literal["duckdb", "spark"] | None, typer.Option("--engine", help="Overrides the engine in mdm.yaml.")
]


def register(app: typer.Typer) -> None:
    for command in (resolve, run, plan):
        app.command()(command)


def resolve(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Each file is a source, named after it.")],
    project: ProjectOption = HERE,
    entity: EntityOption = None,
    kind: KindOption = None,
    key: KeyOption = None,
    field: FieldOption = None,
    unique: UniqueOption = None,
    region: RegionOption = None,
    as_of: Annotated[
        str | None, typer.Option("--as-of", metavar="TIME", help="When the files were extracted.", show_default="now")
    ] = None,
    accept: AcceptOption = False,
    plan: PlanOption = None,
    engine: EngineOption = None,
) -> None:
    """Turn files into golden records. Call it again with newer files of the same names, and the IDs last."""
    acceptance = _acceptance(accept, plan)
    from mdm_platform.cli.materializing import load_and_run
    from mdm_platform.pipeline.intake import load_extracts
    from mdm_platform.store.files import lock

    choices = choices_from(kind, key, field, unique, region)
    time = parse_time(as_of) if as_of else None
    # Two commands at once would each write mdm.yaml without the other's sources.
    with lock(project / ".mdm" / "resolve.lock"), settings_for(project, files, choices, entity):
        load = partial(load_extracts, files=files, as_of=time or now())
        load_and_run(_open(project, engine), load, entity=entity, full=False, accept=acceptance)


def run(
    project: ProjectOption = HERE,
    entity: EntityOption = None,
    full: FullOption = False,
    accept: AcceptOption = False,
    plan: PlanOption = None,
    engine: EngineOption = None,
) -> None:
    """Load what is new, and materialize the Dagster assets."""
    acceptance = _acceptance(accept, plan)
    from mdm_platform.cli.materializing import load_and_run
    from mdm_platform.pipeline.intake import load_new

    load_and_run(_open(project, engine), load_new, entity=entity, full=full, accept=acceptance)


def plan(
    project: ProjectOption = HERE, entity: EntityOption = None, full: FullOption = False, engine: EngineOption = None
) -> None:
    """Show what `mdm run` would change. Nothing is stored."""
    from mdm_platform.cli.display.plans import show_plan
    from mdm_platform.cli.display.progress import Progress
    from mdm_platform.pipeline.starting import plan_project

    opened = _open(project, engine)
    if not opened.local.settings.entities:
        raise InputError("Entity types that are resolved in BigQuery have no plan. The gate holds a risky run there.")
    progress = Progress(opened, entity)
    planned = plan_project(opened, progress, full=full)
    if planned is None:
        output.print("Nothing is new, so a run would change nothing.")
        return
    progress.show_warnings()
    console.print()
    show_plan(
        planned.model_copy(update={"entities": {entity: planned.entities[entity]}}) if entity else planned, output
    )
    if planned.reasons:
        output.print("The safety gate would hold this run:", *planned.reasons, sep="\n  ")


def _acceptance(accept: bool, plan: str | None) -> bool | str:
    if plan is not None and not accept:
        raise InputError("--plan names the plan to accept, so it needs --accept.")
    return accept if plan is None else plan


def _open(folder: Path, engine: str | None = None) -> "Project":
    from mdm_platform.config.loading import load_project
    from mdm_platform.engines import require_spark

    project = load_project(folder)
    if (engine or project.settings.engine) == "spark":
        require_spark()
    return replace(project, settings=project.settings.model_copy(update={"engine": engine})) if engine else project
