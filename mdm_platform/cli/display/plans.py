"""Shows a plan in the terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mdm_platform.cli.display import printable
from mdm_platform.stewardship.plan import EntityPlan, Example, Plan
from mdm_platform.store.loads import Load

_VERBS = {"merged": "merges into", "split": "splits from", "restored": "returns from"}


def show_plan(plan: Plan, console: Console) -> None:
    """The gate's reasons are left to the caller, who knows whether they held a run."""
    against = f"compared with snapshot {plan.parent}" if plan.parent else "first snapshot"
    for name, entity in plan.entities.items():
        console.print(Text.assemble((name, "bold"), f" ({against})"))
        console.print(_sources(entity))
        console.print("IDs: " + ", ".join(f"{count:,} {event}" for event, count in entity.events.items()))
        cells = ", ".join(f"{field} {count:,}" for field, count in entity.changed_cells.items())
        console.print(f"Changed golden cells: {cells or 'none'}")
        if entity.examples:
            console.print("Examples:")
        for example in entity.examples:
            console.print(_example(example))
        console.print()


def fault_lines(loads: Sequence[Load]) -> Iterator[str]:
    """What discarding a held run takes."""
    if not loads:
        yield "No load is at fault. Unless you undo the change that caused the hold, the next run is held too."
        return
    yield "At fault, and withdrawn by `mdm rollback --held`:"
    for load in loads:
        yield f"  load {load.id} of {load.name}: {printable(load.details.origin)}, rows: {load.row_count:,}"


def _sources(entity: EntityPlan) -> Table:
    table = Table("source", box=None, pad_edge=False)
    for heading in ("before", "added", "edited", "deleted", "new ID", "after"):
        table.add_column(heading, justify="right")
    for name, source in entity.sources.items():
        counts = (source.before, source.added, source.edited, source.deleted, source.reidentified, source.after)
        table.add_row(Text(name), *(f"{count:,}" for count in counts))
    return table


def _example(example: Example) -> Text:
    before, after = printable(example.before), printable(example.after)
    if example.field:
        detail = f"{example.field}: {before} -> {after}"
    elif example.other_entity_id:
        detail = f"{before}\n{'':11}{_VERBS[example.kind]} {after}"
    else:
        detail = before
    return Text.assemble((f"  {example.kind:9}", "cyan"), (f"{example.entity_id} ", "dim"), detail)
