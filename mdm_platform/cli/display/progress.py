"""Shows a run as it goes, and sums it up."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rich.text import Text

from mdm_platform.cli.display import console
from mdm_platform.config.project import Project
from mdm_platform.pipeline.results import Observer, Outcome, StageResult
from mdm_platform.stages.identity.events import EVENTS
from mdm_platform.store.loads import Load
from mdm_platform.tables import FACTS


class Progress(Observer):
    def __init__(self, project: Project, entity: str | None = None) -> None:
        """A run covers every entity type. `entity` narrows only what is shown."""
        self._project = project
        self._shown = [project.entity_name(entity)] if entity else [*project.local.settings.entities, FACTS]
        self._in_warehouse = project.settings.entities.keys() - project.local.settings.entities.keys()
        self._results: list[StageResult] = []

    def loaded(self, loads: Iterable[Load]) -> None:
        for load in loads:
            details = load.details
            left_out = {"rejected": load.reject_count, "repeated": details.repeated_rows, "erased": details.erased_rows}
            counts = [f"{_rows(load.row_count)} from {details.origin}", _counted(left_out)]
            self._line(True, "loading", load.name, ", ".join(filter(None, counts)))

    def stage_finished(self, result: StageResult) -> None:
        if result.reused or result.entity not in {*self._shown, *self._in_warehouse}:
            return
        step, subject = ("re-keying", result.stage) if result.entity == FACTS else (result.stage, result.entity)
        passed = f"{sum(check.passed for check in result.checks)}/{len(result.checks)} checks"
        rows = _rows(result.summary["rows"]) if "rows" in result.summary else ""
        took = "  resumed" if result.resumed else f"{result.summary['seconds']:>7.1f} s"
        detail = f"{rows:16}{took}  {passed if result.checks else ''}".rstrip()
        self._line(not result.blocks, step, subject, detail)
        if result.entity in self._in_warehouse:
            _show_warnings([result])
        else:
            self._results.append(result)

    def note(self, sentence: str) -> None:
        console.print(sentence)

    def run_finished(self, outcome: Outcome) -> None:
        number = outcome.snapshot.number
        if not outcome.published:
            console.print(f"Nothing is new. Snapshot {number} is still current.", style="bold")
            return
        console.print(f"\nPublished snapshot {number}.", style="bold green")
        for entity in dict.fromkeys(result.entity for result in self._results):
            stages = {result.stage: result.summary for result in self._results if result.entity == entity}
            for line in (
                _facts_lines(stages) if entity == FACTS else _entity_lines(entity, stages, self._options(entity))
            ):
                console.print(line)
        self.show_warnings()
        console.print("\nNext:")
        for command, purpose in self._next_steps():
            console.print(Text.assemble(f"  {command}  ", (f"# {purpose}", "dim")))

    def show_warnings(self) -> None:
        _show_warnings(self._results)

    def _next_steps(self) -> list[tuple[str, str]]:
        where, which = self._options(), self._options(self._shown[0])
        return [
            (f"mdm export golden{which}", "one record for each entity"),
            (f"mdm export golden_clean{which}", "the same, typed and in one format"),
            (f"mdm export crosswalk{which}", "each source record's lasting ID"),
            (f"mdm serve{where}", "search and review"),
            (f"mdm ui{where}", "Dagster"),
        ]

    def _options(self, entity: str | None = None) -> str:
        """What a command needs to find this project, and in it the entity type."""
        folder = _short(self._project.root)
        where = "" if folder == "." else f" --project {shlex.quote(folder)}"
        return f"{where} --entity {entity}" if entity and len(self._project.settings.entities) > 1 else where

    def _line(self, good: bool, step: str, subject: str, detail: str) -> None:
        mark = ("ok    ", "green") if good else ("failed", "bold red")
        console.print(Text.assemble(mark, f" {step:16}{subject:14}", (detail, "dim")))


def _show_warnings(results: Iterable[StageResult]) -> None:
    for check in (check for result in results for check in result.checks if not check.passed and not check.blocks):
        console.print(Text.assemble(("Warning: ", "yellow"), str(check)))


def _entity_lines(entity: str, stages: dict[str, dict[str, Any]], options: str) -> Iterator[str]:
    staging, linkage, identity = stages["staging"], stages["linkage"], stages["identity"]
    entities = _some(identity["entities"], "entity", "entities")
    yield f"{entity}: {_some(staging['records'], 'record is', 'records are')} {entities}."
    events = {event: identity[event] for event in EVENTS}
    yield f"  IDs: {_counted(events) or 'no change'}."
    if staging["pending"]:
        yield f"  {_some(staging['pending'], 'record waits', 'records wait')} for a steward."
    if reused := staging.get("reused_keys"):
        yield f"  Keys that now belong to someone else, and count as new records: {reused:,}."
    if duplicates := identity.get("duplicates"):
        yield f"  Duplicates within a source: {duplicates:,}. See `mdm export duplicates{options}`."
    if reason := linkage["trained_because"]:
        yield f"  Trained a new model, because {reason}."
        yield from (f"    {note}" for note in linkage["training_notes"] + stages["clustering"].get("case_notes", []))
    if generic := _counted(linkage["generic_values"]):
        yield f"  Generic values, which link nobody: {generic}."
    if orphans := stages["survivorship"].get("orphaned_references"):
        yield f"  {_some(orphans, 'record refers', 'records refer')} to a key that does not exist."


def _facts_lines(tables: dict[str, dict[str, Any]]) -> Iterator[str]:
    for name, summary in tables.items():
        orphans = _some(summary["orphans"], "orphan", "orphans")
        yield f"{name}: {_some(summary['rows'], 'row', 'rows')} re-keyed, with {orphans}."


def _some(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def _rows(count: int) -> str:
    return f"{count:>11,} {'row' if count == 1 else 'rows'}"


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
