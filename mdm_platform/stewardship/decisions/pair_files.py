"""Reads decisions from files: the answers to a review, and the merge and never-merge lists."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.connectors.files import LINE, read_table
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import Match, NoMatch, PairDecision, Verdict
from mdm_platform.stewardship.decisions.rulings import Entry
from mdm_platform.tables import PAIR_KEYS


def read_answers(path: Path, region: str | None = None) -> list[Entry]:
    """The rows of a file of decisions. One whose decision is blank is unanswered, and left out."""
    entries = []
    for origin, row in _rows(path, region, "decision"):
        if verdict := row["decision"].lower().replace("_", "-").replace(" ", "-"):
            if verdict not in ("match", "no-match"):
                raise InputError(f"{origin}: the decision must be match, no-match or blank.")
            entries.append(_entry(origin, row, "match" if verdict == "match" else "no-match"))
    return entries


def read_lists(project: Project, entity_name: str) -> list[Entry]:
    entries = [
        _entry(origin, row, verdict)
        for verdict, path in _lists(project, entity_name)
        for origin, row in _rows(path, project.settings.region)
    ]
    sources, named = project.settings.entities[entity_name].sources, project.settings.source_named
    entries = [
        replace(entry, decision=entry.decision.with_records(lambda record: Record(named(record.source), record.id)))
        for entry in entries
    ]
    for entry in entries:
        for record in entry.decision.subjects:
            if record.source not in sources:
                raise InputError(f"{entry.origin} names no source of {entity_name}. Use one of: {', '.join(sources)}.")
    return [replace(entry, sequence=place - len(entries)) for place, entry in enumerate(entries)]


def lists_digest(project: Project, entity_name: str) -> str:
    """Changes when either list does."""
    digest = hashlib.sha256()
    for _, path in _lists(project, entity_name):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _lists(project: Project, entity_name: str) -> Iterator[tuple[Verdict, Path]]:
    settings = project.settings.entities[entity_name].stewardship
    named: dict[Verdict, str | None] = {"match": settings.merge_list, "no-match": settings.never_merge_list}
    for verdict, file in named.items():
        if file:
            if not (project.root / file).is_file():
                raise InputError(f"{CONFIG_FILE} names the list {file}, which does not exist. Create it or remove it.")
            yield verdict, project.root / file


def _rows(path: Path, region: str | None, *further: str) -> Iterator[tuple[str, dict[str, str]]]:
    table = read_table(path, required=[*PAIR_KEYS.names, *further], optional=["primary", "reason"], region=region)
    for row in table.to_pylist():
        line = row.pop(LINE)
        yield f"{path.name} line {line}", {column: value or "" for column, value in row.items()}


def _entry(origin: str, row: dict[str, str], verdict: Verdict) -> Entry:
    if blank := [column for column in PAIR_KEYS.names if not row[column]]:
        raise InputError(f"{origin} has no {blank[0]}. Fill it in, or remove the line.")
    left, right = Record(row["left_source"], row["left_id"]), Record(row["right_source"], row["right_id"])
    if left == right:
        raise InputError(f"{origin} names the same record twice. Correct it, or remove the line.")
    decision: PairDecision = NoMatch(record=left, other=right)
    if verdict == "match":
        sides = {"": None, "left": left, "right": right}
        if (side := row.get("primary", "").lower()) not in sides:
            raise InputError(f"{origin}: primary must be left, right or blank.")
        decision = Match(record=left, other=right, primary=sides[side])
    return Entry(decision, 0, origin, row.get("reason", ""))
