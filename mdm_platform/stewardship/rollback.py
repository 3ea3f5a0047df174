"""Returns to an earlier snapshot by publishing it again, so that history and IDs only ever move forward."""

from functools import partial
from pathlib import Path
from typing import Any

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine, open_engine
from mdm_platform.errors import InputError
from mdm_platform.stages import identity
from mdm_platform.stages.history import extend_history
from mdm_platform.store import Draft, Snapshot, Store, files
from mdm_platform.tables import FACTS


def roll_back(project: Project, store: Store, number: int) -> Snapshot:
    """Publish a snapshot's records and IDs again. Later loads are withdrawn, and its models are put back in use."""
    with store.writer_lock(), store.scratch() as scratch:
        target, draft = store.snapshots.get(number), store.snapshots.draft(scratch)
        if number == draft.number - 1:
            raise InputError(f"Snapshot {number} is the current one. `mdm snapshots` lists the earlier ones.")
        summaries = fill_from(project, draft, target, scratch)
        pins = target.manifest.pins
        models = {entity: _reinstate_model(store, entity, model, scratch) for entity, model in pins.models.items()}
        pins = pins.model_copy(update={"models": models})
        return store.snapshots.publish(draft, pins, summaries=summaries, checks=target.manifest.checks, restores=number)


def fill_from(project: Project, draft: Draft, target: Snapshot, scratch: Path) -> dict[str, dict[str, Any]]:
    """Give a draft the target's content, with ID events and history that continue from the draft's parent."""
    assert draft.parent is not None
    summaries = draft.parent.manifest.summaries | target.manifest.summaries
    for facts in target.tables(FACTS):
        files.share(target.table(FACTS, facts), draft.table(FACTS, facts))
    for entity in {*target.entities(), *draft.parent.entities()}:
        with open_engine(project.settings, scratch / "engines" / entity) as engine:
            _copy_tables(engine, draft, target if entity in target.entities() else draft.parent, target, entity)
            summaries[entity] = summaries.get(entity, {}) | _continue(engine, draft, target, entity)
    return summaries


def _copy_tables(engine: Engine, draft: Draft, origin: Snapshot, target: Snapshot, entity: str) -> None:
    """An entity type that the target lacks stays, empty, because its IDs must not be forgotten."""
    for table in set(origin.tables(entity)) - {*identity.STORED, "golden_history"}:
        if origin is target:
            files.share(origin.table(entity, table), draft.table(entity, table))
        else:
            engine.read("emptied", origin.table(entity, table))
            engine.write("select * from emptied limit 0", draft.table(entity, table))


def _continue(engine: Engine, draft: Draft, target: Snapshot, entity: str) -> dict[str, Any]:
    previous = partial(draft.previous, entity)
    ids = identity.restore_ids(
        engine, entity, snapshot=draft.number, previous=previous, target=partial(target.find, entity)
    )
    draft.read(engine, entity, "golden")
    history = extend_history(engine, snapshot=draft.number, at=draft.created_at, previous=previous)
    for table in (*identity.STORED, "golden_history"):
        engine.write(f"select * from {table}", draft.table(entity, table))
    return {
        "identity": {**ids, "rows": engine.count("crosswalk")},
        "history": {**history, "rows": engine.count("golden_history")},
    }


def _reinstate_model(store: Store, entity: str, number: int, scratch: Path) -> int:
    if number == max(store.models.all(entity)):
        return number
    files.share(store.models.get(entity, number), scratch / "models" / entity)
    return int(store.models.add(entity, scratch / "models" / entity).name)
