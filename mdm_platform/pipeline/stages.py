"""The stages of an entity type, in order. Each takes what it needs from the run and keeps its tables in the draft."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mdm_platform.engines.sql import names
from mdm_platform.evaluation.cases import check_cases, read_cases
from mdm_platform.pipeline.work import Work
from mdm_platform.stages import identity, linkage, survivorship
from mdm_platform.stages.clustering import cluster
from mdm_platform.stages.history import extend_history
from mdm_platform.stages.relations import referenced_types, resolve_references
from mdm_platform.stages.staging import stage_records
from mdm_platform.stages.standardization import Previous, standardize
from mdm_platform.stewardship.decisions import place_overrides, register_rulings

Summary = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    name: str
    table: str
    """Its main table, which names its asset and its suite of checks."""
    description: str
    run: Callable[[Work], Summary]


def _register_rulings(work: Work) -> None:
    register_rulings(work.engine, work.store, work.project, work.name, work.inputs.pins.last_decision)


def _stage(work: Work) -> Summary:
    _register_rulings(work)
    loads = {source: work.inputs.loads[source] for source in work.entity.sources}
    summary = stage_records(work.engine, work.entity, loads, work.project.settings.region)
    work.engine.view("staged", f"select {summary['live_keys']} as live_keys")
    work.keep("rejects", "pending")
    return summary


def _standardize(work: Work) -> Summary:
    earlier = work.reusable("standardized")
    previous = Previous(earlier, work.previous_summary("standardization")) if earlier else None
    folder = work.draft.table(work.name, "standardized")
    return standardize(work.engine, work.entity, work.project.settings.region, previous, folder)


def _link(work: Work) -> Summary:
    # A check has shown that the two have the same records, so one copy is enough.
    work.engine.view("records", f"select {names(work.engine.schema('records').names)} from standardized")
    model = work.inputs.models.get(work.name)
    work.linkage = linkage.link(work.engine, work.entity, model=model, scratch=work.scratch, previous=work.reusable)
    work.keep(*linkage.STORED)
    work.read_back("scored")
    return work.linkage.summary


def _cluster(work: Work) -> Summary:
    assert work.linkage is not None
    summary = cluster(work.engine, work.entity, work.linkage)
    work.keep("links")
    if work.linkage.trained:
        summary["case_notes"] = check_cases(work.engine, work.name, read_cases(work.project, work.name))
    return summary


def _identify(work: Work) -> Summary:
    summary = identity.assign_ids(
        work.engine, work.name, snapshot=work.draft.number, previous=work.previous, entity=work.entity
    )
    work.keep(*identity.STORED)
    return summary


def _survive(work: Work) -> Summary:
    engine, settings = work.engine, work.project.settings
    for table in ("standardized", "crosswalk"):
        work.read_back(table)
    engine.view("records", "select * from standardized")
    _register_rulings(work)
    place_overrides(engine)
    crosswalks = {other: work.draft.table(other, "crosswalk") for other in referenced_types(settings, work.name)}
    references = resolve_references(engine, settings, work.name, crosswalks)
    cleaning = work.summary("standardization")
    basis = [cleaning["fingerprint"], cleaning["conventions"], work.inputs.pins.last_erasure]
    summary = survivorship.survive(engine, work.entity, related=references.columns, previous=work.reusable, basis=basis)
    work.keep(*survivorship.STORED)
    return {**summary, **references.summary}


def _extend_history(work: Work) -> Summary:
    draft, among = work.draft, survivorship.OUTDATED if work.summary("survivorship")["reused"] else None
    summary = extend_history(
        work.engine, snapshot=draft.number, at=draft.created_at, previous=work.previous, among=among
    )
    work.keep("golden_history")
    work.read_back("golden_history")
    return summary


#: These need nothing from other entity types.
IDENTIFYING = (
    Stage("staging", "records", "Every source's live records, as text. Unreadable rows go to `rejects`.", _stage),
    Stage("standardization", "standardized", "Each record, with comparable values beside the originals.", _standardize),
    Stage("linkage", "pairs", "Pairs of records that may be one entity, scored by Splink.", _link),
    Stage("clustering", "clusters", "Each record's cluster, from scores, rules and stewards' decisions.", _cluster),
    Stage("identity", "crosswalk", "Each record's lasting ID, with `changes` and `id_events`.", _identify),
)
#: These wait for every type's IDs, since types may refer to each other. They start from the draft, in a new engine.
MERGING = (
    Stage("survivorship", "golden", "One record for each entity. `lineage` gives each cell's origin.", _survive),
    Stage("history", "golden_history", "Every version of each golden record, as a type-2 dimension.", _extend_history),
)
STAGES = (*IDENTIFYING, *MERGING)
