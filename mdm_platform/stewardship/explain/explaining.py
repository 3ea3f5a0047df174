"""Puts an explanation together from a snapshot, under the settings and the model that made it."""

from dataclasses import dataclass
from typing import Any

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.errors import InputError
from mdm_platform.realtime import score_stored
from mdm_platform.realtime.basis import Basis
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions import rulings_in_force
from mdm_platform.stewardship.decisions.kinds import Verdict
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.stewardship.explain.evidence import Term, terms_of
from mdm_platform.stewardship.explain.path import Step, path_between
from mdm_platform.stewardship.explain.reasons import Reason, bans, shortfall, unlinked
from mdm_platform.stewardship.explain.surroundings import Side, open_sides
from mdm_platform.store import Snapshot, Store


@dataclass(frozen=True)
class Weighing:
    terms: list[Term]
    weight: float
    probability: float
    threshold: float
    """The weight at which records merge."""
    compared: bool
    """False if the run did not compare the two, and they were scored just now."""


@dataclass(frozen=True)
class Explanation:
    left: Side
    right: Side
    fields: list[str]
    weighing: Weighing | None
    """None for a type that is matched by exact rules alone."""
    path: list[Step]
    reasons: list[Reason]
    """Why they are apart."""
    awaited: Verdict | None
    """What decisions made since the snapshot will change."""

    @property
    def together(self) -> bool:
        return self.left.entity_id == self.right.entity_id


def explain(project: Project, store: Store, snapshot: Snapshot, left: Record, right: Record) -> Explanation:
    name = project.entity_name(project.entity_of(left.source))
    if name != project.entity_of(right.source):
        raise InputError(f"{left} and {right} are of different entity types, so they are never one entity.")
    if left == right:
        raise InputError(f"That names {left} twice. Give two different records.")
    basis = Basis.of(store, snapshot, name)
    basis.require_matching()
    rulings = rulings_in_force(store, project, name, snapshot.manifest.pins.last_decision)
    with store.reader(basis.settings.limits) as engine:
        one, other = open_sides(engine, basis, left, right)
        weighing = _weigh(engine, store, basis, one, other) if basis.recipe.comparisons else None
        together = one.entity_id == other.entity_id
        path = path_between(engine, rulings, one, other) if together else []
        reasons = [] if together else _reasons(engine, basis, rulings, one, other, weighing)
    verdict = rulings_in_force(store, project, name).verdict(left, right)
    awaited = verdict if verdict == ("no-match" if together else "match") else None
    return Explanation(one, other, list(basis.entity.fields), weighing, path, reasons, awaited)


def _weigh(engine: Engine, store: Store, basis: Basis, left: Side, right: Side) -> Weighing:
    older, newer = sorted((left, right), key=lambda side: side.rid)
    stored = engine.rows(f"select * from near where left_rid = {older.rid} and right_rid = {newer.rid}")
    (row,) = stored or score_stored(store, basis.snapshot, basis.name, [(older.record, newer.record)]).to_pylist()
    pair: dict[str, Any] = {**row, "left_source": older.record.source, "right_source": newer.record.source}
    threshold, _ = basis.model.thresholds(basis.entity.matching)
    return Weighing(terms_of(basis, pair), pair["weight"], pair["probability"], threshold, bool(stored))


def _reasons(
    engine: Engine, basis: Basis, rulings: Rulings, left: Side, right: Side, weighing: Weighing | None
) -> list[Reason]:
    banned = list(bans(engine, basis, rulings, left, right))
    reasons = banned or list(unlinked(engine, basis, left, right))
    if weighing is None:
        return reasons or [Reason("no rule", "No rule or reference links them, and this type has no other matching.")]
    if not banned or (weighing.compared and weighing.weight < weighing.threshold):
        weight = weighing.weight if weighing.compared else None
        reasons.append(shortfall(engine, left, right, weight, weighing.threshold))
    return reasons
