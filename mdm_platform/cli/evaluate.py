"""`mdm evaluate` and `mdm report`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import console, output
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption, SnapshotOption


def register(app: typer.Typer) -> None:
    app.command()(evaluate)
    app.command()(report)


def evaluate(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH.csv", help="Rows of source,id,entity.")],
    across_sources: Annotated[
        bool, typer.Option("--across-sources", help="Count only pairs of records from different sources.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Write one JSON object.")] = False,
    snapshot: SnapshotOption = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Measure accuracy against records whose true entities are known."""
    from mdm_platform.evaluation import accuracy

    opened, store = open_state(project)
    chosen = store.snapshots.get(snapshot)
    measured = accuracy.evaluate(store, chosen, opened.entity_name(entity), truth, across_sources=across_sources)
    if as_json:
        typer.echo(json.dumps(asdict(measured)))
    else:
        for measure, value in asdict(measured).items():
            output.print(f"{measure:30}{_figure(value)}")
    if measured.records_not_live:
        console.print(f"Labelled records that are not live count as unmatched: {measured.records_not_live:,}.")


def report(
    file: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to write it.")] = Path(
        "report.html"
    ),
    snapshot: SnapshotOption = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Write a run's report as one HTML file, which needs no network and holds no personal values."""
    from mdm_platform.evaluation.report import write_report

    opened, store = open_state(project)
    chosen = store.snapshots.get(snapshot)
    # A rollback keeps the empty tables of a type that its settings did not know yet.
    names = [opened.entity_name(entity)] if entity else sorted(chosen.manifest.pins.settings["entities"])
    write_report(store, chosen, names, file)
    console.print(f"Wrote the report of snapshot {chosen.number} to {file}.")


def _figure(value: float | None) -> str:
    if value is None or isinstance(value, int):
        return "n/a" if value is None else str(value)
    return f"{value:.2e}" if 0 < value < 0.001 else f"{value:.4f}"
