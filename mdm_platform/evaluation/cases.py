"""Checks a new model against `matching.cases`: the pairs that must, and must not, end up in one entity."""

from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.engines import Engine
from mdm_platform.errors import CheckFailedError, InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.pair_files import read_answers
from mdm_platform.stewardship.decisions.rulings import Entry
from mdm_platform.tables import RECORD_KEYS, from_tuples

_MOST_NAMED = 20


def read_cases(project: Project, entity_name: str) -> list[Entry]:
    entity = project.settings.entities[entity_name]
    if not (file := entity.matching.cases):
        return []
    if not (project.root / file).is_file():
        raise InputError(f"{CONFIG_FILE} names the cases {file}, which does not exist. Create it or remove it.")
    cases = read_answers(project.root / file)
    for case in cases:
        if any(record.source not in entity.sources for record in case.decision.subjects):
            raise InputError(f"{case.origin} names no source of {entity_name}. Use: {', '.join(entity.sources)}.")
    return cases


def check_cases(engine: Engine, entity_name: str, cases: list[Entry]) -> list[str]:
    """Refuse the model behind `clusters` if it breaks a case. Returns notes on what was and was not checked."""
    if not cases:
        return []
    clusters = _clusters_of(engine, {record for case in cases for record in case.decision.subjects})
    broken, skipped = [], []
    for case in cases:
        left, right = case.decision.subjects
        if left not in clusters or right not in clusters:
            skipped.append(case.origin)
        elif (joined := clusters[left] == clusters[right]) != (case.decision.kind == "match"):
            fault = "must not match, but were joined" if joined else "must match, but were kept apart"
            broken.append(f"{case.origin}: {left} and {right} {fault}.")
    if broken:
        raise CheckFailedError(_refusal(entity_name, broken, len(cases)), keys=clusters)
    notes = [f"Cases passed: {len(cases) - len(skipped):,} of {len(cases):,}."]
    if skipped:
        notes.append(f"Not checked, as a record is not live: {', '.join(_first_few(skipped))}.")
    return notes


def _clusters_of(engine: Engine, records: set[Record]) -> dict[Record, int]:
    engine.register("case_records", from_tuples(RECORD_KEYS, records))
    rows = engine.rows("""
        select s.source, s.source_id, c.cluster from case_records as n
        join standardized as s on s.source = n.source and s.source_id = n.source_id
        join clusters as c on c._rid = s._rid""")
    return {Record.of(row): row["cluster"] for row in rows}


def _refusal(entity_name: str, broken: list[str], total: int) -> str:
    opening = f"The new model of {entity_name} fails {len(broken):,} of {total:,} cases, so it was not stored."
    remedy = "Settle these pairs with `mdm decide`, change the matching settings, or correct the cases."
    return "\n".join([opening, *(f"- {line}" for line in _first_few(broken)), remedy])


def _first_few(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_NAMED else [*lines[:_MOST_NAMED], f"and {len(lines) - _MOST_NAMED:,} more"]
