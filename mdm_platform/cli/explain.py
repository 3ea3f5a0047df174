"""`mdm explain`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table
from rich.text import Text

from mdm_platform.cli.context import open_state
from mdm_platform.cli.display import output, printable
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption, SnapshotOption
from mdm_platform.errors import InputError
from mdm_platform.records import Record

if TYPE_CHECKING:
    from mdm_platform.stewardship.explain.explaining import Explanation, Weighing


def register(app: typer.Typer) -> None:
    app.command()(explain)


def explain(
    left: Annotated[str, typer.Argument(metavar="A:1", help="A record, as SOURCE:ID.")],
    right: Annotated[str, typer.Argument(metavar="B:2", help="Another record.")],
    snapshot: SnapshotOption = None,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Show why two records are, or are not, one entity."""
    from mdm_platform.stewardship import explain as explaining

    one, other = Record.parse(left), Record.parse(right)
    opened, store = open_state(project)
    if entity and opened.entity_name(entity) != opened.entity_of(one.source):
        raise InputError(f"{one} is not a record of {entity}. Leave out --entity: a source's name tells the type.")
    explanation = explaining.explain(opened, store, store.snapshots.get(snapshot), one, other)
    _show_verdict(explanation)
    _show_values(explanation)
    if explanation.weighing:
        _show_weighing(explanation.weighing)


def _show_verdict(explanation: "Explanation") -> None:
    left, right = explanation.left, explanation.right
    if explanation.together:
        _say(f"{left.record} and {right.record} are one entity, {left.entity_id}.", "bold green")
        _say(f"The path through its {len(left.members):,} records:")
    else:
        _say(f"{left.record} and {right.record} are different entities.", "bold red")
    for step in explanation.path:
        chance = "" if step.probability is None else f", probability {step.probability:.4f}"
        _say(f"  {step.start} -> {step.end}: {step.reason}{chance}")
    for reason in explanation.reasons:
        _say(reason.sentence)
    if explanation.awaited:
        _say(f"A later decision says {explanation.awaited}. The next `mdm run` applies it.", "yellow")


def _show_values(explanation: "Explanation") -> None:
    sides = explanation.left, explanation.right
    table = _table("Field", *(str(side.record) for side in sides))
    for field in explanation.fields:
        if any(values := [side.values[field] or "" for side in sides]):
            table.add_row(_text(field), *map(_text, values))
    output.print()
    output.print(table, soft_wrap=False)


def _show_weighing(weighing: "Weighing") -> None:
    table = _table("Evidence", "Fields", "Level")
    table.add_column("Weight", justify="right", no_wrap=True)
    for term in weighing.terms:
        table.add_row(*map(Text, (term.label, ", ".join(term.fields), term.outcome)), _bits(term.bits))
    table.add_row("Total", "", f"probability {weighing.probability:.4f}", _bits(weighing.weight), style="bold")
    output.print()
    output.print(table, soft_wrap=False)
    output.print()
    _say(f"Weights are in bits: each one doubles the odds. Records merge from {weighing.threshold:+.1f}.", "dim")
    if not weighing.compared:
        _say("The run did not compare this pair. These are the weights that it would have had.", "dim")


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(_text(heading), overflow="fold")
    return table


def _bits(bits: float) -> Text:
    return Text("0.0", "dim") if abs(bits) < 0.05 else Text(f"{bits:+.1f}", "green" if bits > 0 else "red")


def _text(words: str) -> Text:

    return Text(printable(words))


def _say(words: str, style: str = "") -> None:
    output.print(Text("".join(letter for letter in words if letter.isprintable()), style))
