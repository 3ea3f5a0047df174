"""`mdm audit`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from mdm_platform.cli import display
from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, EntityOption, OutputOption, ProjectOption, SnapshotOption
from mdm_platform.cli.review import MOST_QUESTIONS
from mdm_platform.errors import InputError

if TYPE_CHECKING:
    from mdm_platform.stewardship.audit import Audit


def register(app: typer.Typer) -> None:
    app.command()(audit)


def audit(
    count: Annotated[
        int | None,
        typer.Option("--next", metavar="N", min=1, max=MOST_QUESTIONS, help="List this many sampled pairs to answer."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write the estimates as one JSON object.")] = False,
    output: OutputOption = None,
    snapshot: SnapshotOption = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Estimate precision and recall from your answers on a random sample. Start with --next 200."""
    from mdm_platform.connectors.exports import write_table
    from mdm_platform.stewardship.audit import read_audit, sample_table

    if (as_json and count) or (output and not count):
        raise InputError("Give --next N, with or without --output, to list pairs. Leave both out for the estimates.")
    loaded, store = open_state(project)
    entity_name, current = loaded.entity_name(entity), store.snapshots.get().number
    if count:
        written = write_table(sample_table(loaded, store, entity_name, count, snapshot), output)
        if written < count:
            console.print(f"Found {written:,} of {count:,}: every other pair that can be sampled has its answer.")
        console.print("Write match or no-match under `decision`, then: mdm decide --file FILE; mdm audit")
        return
    found = read_audit(loaded, store, entity_name, snapshot)
    if found is None:
        of_what = f"Snapshot {snapshot}" if snapshot else "No snapshot"
        raise InputError(f"{of_what} has {'not ' * bool(snapshot)}been sampled. Start with `mdm audit --next 200`.")
    if as_json:
        figures = {name: value for name, value in asdict(found).items() if name not in ("drawn_at", "unanswered")}
        unknown = dict.fromkeys(("estimate", "low", "high"))
        typer.echo(json.dumps(figures | {name: figures[name] or unknown for name in ("precision", "recall")}))
    else:
        _show(found)
    if found.snapshot != current:
        console.print(f"These figures are of snapshot {found.snapshot}, and {current} is now current.")


def _show(found: "Audit") -> None:
    display.output.print(f"Snapshot {found.snapshot}: {found.answered:,} of {found.drawn:,} sampled pairs answered.")
    for name, interval in (("Precision", found.precision), ("Recall", found.recall)):
        figures = "too few answers"
        if interval:
            figures = f"{interval.estimate:6.1%}   (95% interval {interval.low:.1%} to {interval.high:.1%})"
        display.output.print(f"{name:11}{figures}")
    for sentence in found.unseen:
        display.output.print(sentence)
