"""Shows where a project stands. It only reads, so it answers during a run too."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.table import Table
from rich.text import Text

from mdm_platform.cli.display import output
from mdm_platform.cli.display.plans import fault_lines
from mdm_platform.config.project import Project
from mdm_platform.quality.checks import CheckResult
from mdm_platform.stages.staging import unloaded
from mdm_platform.stewardship.gate import at_fault
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Pins, Snapshot, Store


def show_status(project: Project, store: Store, entities: Sequence[str]) -> None:
    current = store.snapshots.current()
    pins = current.manifest.pins if current else Pins()
    for name in sorted(project.settings.entities.keys() - project.local.settings.entities.keys()):
        output.print(
            f"{name} is resolved in BigQuery. {project.settings.publish.bigquery}.mdm_contents has its snapshot."
        )
    if not project.local.settings.entities:
        return
    for line in _snapshot_lines(current, entities) if current else ["Nothing has been published yet."]:
        output.print(line)
    feeds = [source for entity in entities for source in project.settings.entities[entity].sources]
    output.print()
    output.print(_loads_table(project, store, [*feeds, *project.settings.facts], pins))
    output.print()
    decisions = sum(len(store.decisions.all(entity, after=pins.last_decision)) for entity in entities)
    output.print(f"Pending decisions: {decisions:,}")
    if submitted := store.submissions.outside(pins.loads):
        output.print(f"Submitted records for the next run: {len(submitted):,}")
    if current and (current.is_translated or not pins.follow(project.local.settings)):
        output.print("mdm.yaml has changed since this snapshot. `mdm plan` shows what that would do.")
    for erasure in store.erasures.unfinished():
        output.print(f"Erasure {erasure.id} is unfinished, and some of its data is still stored. `mdm run` ends it.")
    for line in _held_lines(store):
        output.print(line)


def _snapshot_lines(snapshot: Snapshot, entities: Sequence[str]) -> Iterator[str]:
    manifest = snapshot.manifest
    restores = f", a return to snapshot {manifest.restores}" if manifest.restores else ""
    yield f"Snapshot {snapshot.number} is current, published {_when(snapshot.created_at)} UTC{restores}."
    for entity in (entity for entity in entities if entity in manifest.summaries):
        stages = manifest.summaries[entity]
        pending = stages["staging"]["pending"]
        waiting = f", {pending:,} more records waiting for a steward" if pending else ""
        ids = stages["identity"]
        yield f"  {entity}: {ids['rows']:,} records, {ids['entities']:,} entities{waiting}"
    checks = map(CheckResult.model_validate, manifest.checks)
    yield from (f"  Warning: {check}" for check in checks if not check.passed)


def _loads_table(project: Project, store: Store, feeds: Sequence[str], pins: Pins) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in ("source", "last load (UTC)", "rows", "rejects", "state"):
        table.add_column(heading, justify="right" if heading in ("rows", "rejects") else "left", overflow="fold")
    for name in feeds:
        loads, landed = (
            store.loads.in_force(name),
            sum(len(landing.files) for landing in unloaded(project, store, name)),
        )
        states = ["published" if {load.id for load in loads} <= set(pins.loads) else "not published"] if loads else []
        states += [f"new files: {landed:,}"] if landed else []
        last = [_when(loads[-1].as_of), f"{loads[-1].row_count:,}", f"{loads[-1].reject_count:,}"] if loads else []
        table.add_row(Text(name), *(last or ["none", "", ""]), ", ".join(states))
    return table


def _held_lines(store: Store) -> Iterator[str]:
    held = store.held.get()
    if held is None:
        yield "Held: nothing"
        return
    plan = f", plan {held.plan_id}" if held.plan_id else ""
    yield f"Held: the run of {_when(held.held_at)} UTC{plan}. `mdm plan` shows it, and `mdm run --accept` publishes it."
    yield from (f"  {reason}" for reason in Plan.model_validate(held.report).reasons)
    yield from fault_lines(at_fault(store, held))


def _when(time: datetime) -> str:
    return time.isoformat(" ", "seconds")
