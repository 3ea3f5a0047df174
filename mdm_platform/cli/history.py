"""`mdm snapshots`, `mdm loads`, `mdm rollback` and `mdm prune`."""

from itertools import pairwise
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table
from rich.text import Text

from mdm_platform.cli.context import open_state, refresh_copies
from mdm_platform.cli.display import console, output
from mdm_platform.cli.options import HERE, ProjectOption, parse_time
from mdm_platform.errors import InputError

if TYPE_CHECKING:
    from mdm_platform.config.project import Project
    from mdm_platform.store import Snapshot, Store


def register(app: typer.Typer) -> None:
    for command in (snapshots, loads, rollback, prune):
        app.command()(command)


def snapshots(project: ProjectOption = HERE) -> None:
    """List the snapshots that can be read."""
    _, store = open_state(project)
    table = Table("snapshot", "made (UTC)", "content", box=None, pad_edge=False)
    for snapshot in store.snapshots.all():
        table.add_row(str(snapshot.number), f"{snapshot.created_at:%Y-%m-%d %H:%M:%S}", Text(_content(snapshot)))
    output.print(table)


def loads(
    withdraw: Annotated[list[int] | None, typer.Option(metavar="LOAD", help="Leave a load out of later runs.")] = None,
    reinstate: Annotated[list[int] | None, typer.Option(metavar="LOAD", help="Take a withdrawn load back.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """List the loads, or withdraw and reinstate them by number."""
    _, store = open_state(project)
    if withdraw or reinstate:
        with store.writer_lock():
            if unknown := {*(withdraw or ()), *(reinstate or ())} - {load.id for load in store.loads.all()}:
                raise InputError(f"There is no load {min(unknown)}. `mdm loads` lists them.")
            store.loads.set_withdrawn(withdraw or (), True)
            store.loads.set_withdrawn(reinstate or (), False)
        console.print("This takes effect with the next `mdm run`.")
        return
    table = Table("load", "source", "as of (UTC)", "kind", "rows", "state", "from", box=None, pad_edge=False)
    replaced = store.loads.replaced()
    for load in sorted(store.loads.all(), key=lambda load: load.id):
        kind = "full" if load.complete else "changes"
        state = "withdrawn" if load.withdrawn else "replaced" if load.id in replaced else ""
        cells = (load.id, load.name, f"{load.as_of:%Y-%m-%d %H:%M}", kind, f"{load.row_count:,}", state)
        table.add_row(*(Text(str(cell)) for cell in (*cells, load.details.origin)))
    output.print(table)


def rollback(
    snapshot: Annotated[int | None, typer.Argument(help="The snapshot to return to.")] = None,
    held: Annotated[bool, typer.Option("--held", help="Drop the held run, with the loads at fault.")] = False,
    plan: Annotated[str | None, typer.Option(metavar="ID", help="With --held: only if this plan is held.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """Publish an earlier snapshot again, and withdraw the loads that came after it."""
    from mdm_platform.stewardship.erase import finish_erasures
    from mdm_platform.stewardship.rollback import roll_back

    if held == (snapshot is not None):
        raise InputError("Name a snapshot to return to, which `mdm snapshots` lists, or give --held.")
    opened, store = open_state(project)
    with store.writer_lock():
        finish_erasures(opened, store)
        in_use = {load.id for load in store.loads.all() if not load.withdrawn}
        if snapshot is None:
            _discard_held(store, plan)
        else:
            published = roll_back(opened, store, snapshot)
            console.print(f"Published snapshot {published.number}, with the records and IDs of snapshot {snapshot}.")
            _warn_of_later_inputs(opened, store, published)
        if gone := [f"{load.id} ({load.name})" for load in store.loads.all() if load.withdrawn and load.id in in_use]:
            console.print(f"Withdrew loads {', '.join(gone)}. `mdm loads --reinstate N` takes one back.")
        refresh_copies(opened, store)


def prune(
    keep: Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep the latest N snapshots.")] = None,
    before: Annotated[str | None, typer.Option(metavar="TIME", help="Keep all that were current since then.")] = None,
    project: ProjectOption = HERE,
) -> None:
    """Delete old snapshots for good. Loads, golden_history and every ID stay."""
    if keep is None and before is None:
        raise InputError("Say what to keep, with --keep N, --before TIME or both.")
    time = parse_time(before) if before else None
    _, store = open_state(project)
    with store.writer_lock():
        known = store.snapshots.all()
        ended = list(pairwise(known))[: max(0, len(known) - (keep or 1))]
        numbers = [snapshot.number for snapshot, successor in ended if time is None or successor.created_at <= time]
        store.prune(numbers)
    console.print(f"Snapshots pruned: {len(numbers):,}. Left: {len(known) - len(numbers):,}.")


def _discard_held(store: "Store", plan_id: str | None) -> None:
    from mdm_platform.cli.display.plans import fault_lines
    from mdm_platform.stewardship.gate import at_fault

    held = store.held.get()
    if held is None:
        raise InputError("No run is held.")
    if plan_id not in (None, held.plan_id):
        raise InputError("Another plan is held by now, so nothing was dropped. `mdm status` shows it.")
    faulty = at_fault(store, held)
    for line in fault_lines(faulty):
        console.print(line)
    store.held.abandon([load.id for load in faulty])
    console.print("Dropped the held run." + (" Its other loads stay." if len(held.loads) > len(faulty) > 0 else ""))


def _content(snapshot: "Snapshot") -> str:
    from mdm_platform.store.checksums import DamageError

    try:
        manifest = snapshot.manifest
    except DamageError:
        return "damaged: see `mdm verify`"
    identities = {name: manifest.summaries[name]["identity"] for name in snapshot.entities()}
    parts = [f"{name}: {ids['rows']:,} records, {ids['entities']:,} entities" for name, ids in identities.items()]
    cause = f" (rollback to {manifest.restores})" if manifest.restores else " (erasure)" if manifest.erasure else ""
    return "; ".join(parts) + cause


def _warn_of_later_inputs(project: "Project", store: "Store", snapshot: "Snapshot") -> None:
    pins = snapshot.manifest.pins
    if (last := store.decisions.last_id()) > pins.last_decision:
        console.print(
            f"Decisions {pins.last_decision + 1} to {last} came later. Undo them, or the next run applies them."
        )
    if store.erasures.last_id() > pins.last_erasure:
        console.print("An erasure came later. A golden record that the erased shared is blank until the next run.")
    if not pins.follow(project.local.settings):
        console.print("mdm.yaml has changed since. Put it back, or the next run applies the change again.")
