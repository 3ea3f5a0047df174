"""Everything that is wrong with the project now, each with where it lies and what to do."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import duckdb

from mdm_platform.config.loading import load_project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import MdmError
from mdm_platform.pipeline.intake import waiting_files
from mdm_platform.quality.checks import CheckResult
from mdm_platform.stages.staging import stage_rejects
from mdm_platform.stewardship.plan import Plan
from mdm_platform.tables import FACTS
from mdm_platform.web.master import CANNOT_OPEN, Master
from mdm_platform.web.view import View

HELD = ("Accept or discard it", "/runs#held")
_MOST_FILES = 10
_REJECTS_BY_FILE = f"""
    select source, file, count(*) as rejected, min(line) as line, first(reason order by line) as reason
    from rejects group by source, file
    qualify row_number() over (partition by source order by file desc) <= {_MOST_FILES}
    order by source, file desc
"""


@dataclass(frozen=True)
class Concern:
    level: Literal["failure", "warning", "waiting"]
    title: str
    message: str
    """The cause, and then the remedy."""
    source: str | None = None
    file: str | None = None
    at: datetime | None = None
    link: tuple[str, str] | None = None
    """A label, and the page that deals with it."""


def concerns(master: Master, view: View | None) -> list[Concern]:
    """The gravest first. Some are about the published snapshot, and the others about what has happened since."""
    found = [*_failures(master), *_settings(master, view), *_waiting_files(master)]
    if view:
        found += master.remember("concerns", view.version, lambda: [*_rejects(master, view), *_warnings(view)])
    return sorted(found, key=lambda concern: ("failure", "warning", "waiting").index(concern.level))


def _failures(master: Master) -> Iterator[Concern]:
    if master.cannot_open:
        yield Concern("failure", "The pages are out of date", f"{CANNOT_OPEN} `mdm verify` finds damaged files.")
    for problem in master.run_log.problems():
        title = "A source could not be loaded" if problem.source else "A run failed"
        yield Concern("failure", title, problem.message, problem.source, problem.file, problem.at)
    if held := master.store.held.get():
        reasons = " ".join(Plan.model_validate(held.report).reasons)
        yield Concern("failure", "A run is held", reasons, at=held.held_at, link=HELD)
    if master.store.erasures.unfinished():
        message = "Some stored files may still hold the person. `mdm erase` or the next run finishes it."
        yield Concern("failure", "An erasure is unfinished", message)


def _settings(master: Master, view: View | None) -> Iterator[Concern]:
    try:
        project = load_project(master.project.root)
    except MdmError as error:
        yield Concern("failure", "No run can start", str(error), file="mdm.yaml")
        return
    if view and not view.snapshot.manifest.pins.follow(project.local.settings):
        message = "The pages still show the earlier settings. `mdm plan` shows what a run would change."
        yield Concern("waiting", "The settings have changed", message, file="mdm.yaml")


def _waiting_files(master: Master) -> Iterator[Concern]:
    try:
        waiting = waiting_files(master.project.local, master.store)
    except MdmError as error:
        yield Concern("warning", "The waiting files cannot be listed", str(error), error.source, error.file)
        return
    except OSError as error:
        yield Concern("warning", "The waiting files cannot be listed", f"{error.strerror}.", file=error.filename)
        return
    files: dict[tuple[str, str | None], list[str]] = {}
    for name, path, problem in waiting:
        files.setdefault((name, problem), []).append(path)
    for (name, problem), paths in files.items():
        title = "A file is waiting" if len(paths) == 1 else f"{len(paths):,} files are waiting"
        listed = ", ".join(paths[:_MOST_FILES]) + (", …" if paths[_MOST_FILES:] else "")
        message = problem or "No run has loaded this yet. The next one tries."
        yield Concern("warning" if problem else "waiting", title, message, name, listed, link=("Runs", "/runs"))


def _rejects(master: Master, view: View) -> Iterator[Concern]:
    """Of sources and of fact tables alike, by file."""
    pinned = set(view.snapshot.manifest.pins.loads)
    feeds = [*view.settings.owners, *view.settings.facts]
    loads = {name: [load for load in master.store.loads.in_force(name) if load.id in pinned] for name in feeds}
    try:
        with DuckDBEngine() as engine:
            stage_rejects(engine, loads)
            rows = engine.rows(_REJECTS_BY_FILE)
    except (MdmError, duckdb.Error):
        yield Concern("failure", "A stored load cannot be read", "`mdm verify` names the damage, and the way back.")
        return
    for row in rows:
        title = "A row was rejected" if row["rejected"] == 1 else f"{row['rejected']:,} rows were rejected"
        first = f"{'Line' if row['rejected'] == 1 else 'The first is line'} {row['line']}: " if row["line"] else ""
        message = f"{first}{row['reason'].rstrip('.')}. Correct the file and send it again."
        yield Concern("warning", title, message, row["source"], row["file"])


def _warnings(view: View) -> Iterator[Concern]:
    manifest = view.snapshot.manifest
    for check in map(CheckResult.model_validate, manifest.checks):
        if not check.passed and check.name != "no_rejects":
            subject = check.stage if check.entity == FACTS else check.entity
            message = check.reason or str(check).removeprefix(f"{subject}: ")
            page = ("Settle them", "/hierarchy") if check.stage == "hierarchy" else None
            yield Concern("warning", f"The check {check.name} did not pass", message, subject, link=page)
    for name, summary in manifest.summaries.get(FACTS, {}).items():
        if orphans := summary.get("orphans"):
            message = (
                f"{orphans:,} of its {summary['rows']:,} rows name a key that no record has, so they have no ID. "
                "Load the missing records, or correct the keys."
            )
            yield Concern("warning", "Facts refer to unknown records", message, name)
