"""Returns to an earlier snapshot by publishing it again, so that history and IDs only ever move forward."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.project import Project
from mdm_platform.engines import Engine, open_engine
from mdm_platform.errors import InputError
from mdm_platform.stages import identity
from mdm_platform.stages.history import extend_history, list_changes
from mdm_platform.store import Draft, Snapshot, Store, files
from mdm_platform.tables import CHANGES, FACTS, GOLDEN_CHANGES, from_tuples

#: These go on from the current snapshot. All other tables are the target's.
_CONTINUED = (*identity.CARRIED, "changes", "golden_history", "golden_changes")


def roll_back(project: Project, store: Store, number: int) -> Snapshot:
    """Publish a snapshot's records and IDs again. Later loads are withdrawn, and its models are put back in use."""
    with store.writer_lock(), store.scratch() as scratch:
        target, draft = store.snapshots.get(number), store.snapshots.draft(scratch)
        if number == draft.number - 1:
            raise InputError(f"Snapshot {number} is the current one. `mdm snapshots` lists the earlier ones.")
        summaries = fill_from(project, draft, target, scratch)
        pins = target.manifest.pins
        models = {entity: _reinstate_model(store, entity, model, scratch) for entity, model in pins.models.items()}
        pins = pins.model_copy(update={"models": models, "methods": {}})
        return store.snapshots.publish(draft, pins, summaries=summaries, checks=target.manifest.checks, restores=number)


def fill_from(
    project: Project, draft: Draft, target: Snapshot, scratch: Path, erased: Mapping[str, Sequence[str]] | None = None
) -> dict[str, dict[str, Any]]:
    """Give a draft the target's content, with ID events and history that continue from the draft's parent.

    `erased` has, for each entity type, the IDs whose erasure the draft makes known.
    """
    assert draft.parent is not None
    summaries = draft.parent.manifest.summaries | target.manifest.summaries
    for facts in target.tables(FACTS):
        files.share(target.table(FACTS, facts), draft.table(FACTS, facts))
    for entity in {*target.entities(), *draft.parent.entities()}:
        with open_engine(project.settings, scratch / "engines" / entity) as engine:
            _copy_tables(engine, draft, target if entity in target.entities() else draft.parent, target, entity)
            summaries[entity] = summaries.get(entity, {}) | _continue(engine, draft, target, entity)
            _note_erased(engine, draft.number, (erased or {}).get(entity, ()))
            for table in _CONTINUED:
                engine.write(f"select * from {table}", draft.table(entity, table))
    return summaries


def _copy_tables(engine: Engine, draft: Draft, origin: Snapshot, target: Snapshot, entity: str) -> None:
    """An entity type that the target lacks stays, empty, because its IDs must not be forgotten."""
    for table in set(origin.tables(entity)) - set(_CONTINUED):
        if origin is target:
            files.share(origin.table(entity, table), draft.table(entity, table))
        else:
            engine.read("emptied", origin.table(entity, table))
            engine.write("select * from emptied limit 0", draft.table(entity, table))


def _continue(engine: Engine, draft: Draft, target: Snapshot, entity: str) -> dict[str, Any]:
    previous = partial(draft.previous, entity)
    # The target's settings have the first names, of which cluster keys are made.
    pinned = target.manifest.pins.settings["entities"].get(entity)
    settings = EntityType.model_validate(pinned) if pinned else None
    ids = identity.restore_ids(
        engine, entity, snapshot=draft.number, previous=previous, target=partial(target.find, entity), entity=settings
    )
    has_clean = draft.has(entity, "golden_clean")
    draft.read(engine, entity, "golden", *["golden_clean"] * has_clean)
    history = extend_history(engine, snapshot=draft.number, at=draft.created_at, previous=previous)
    changes = list_changes(engine, snapshot=draft.number, previous=previous, has_clean=has_clean)
    return {
        "identity": {**ids, "rows": engine.count("crosswalk")},
        "history": {**history, "golden_changes": changes, "rows": engine.count("golden_history")},
    }


def _note_erased(engine: Engine, snapshot: int, ids: Sequence[str]) -> None:
    """The rows name no record, since a key can be personal."""
    engine.register("erased_records", from_tuples(CHANGES, [(None, None, erased, None) for erased in ids]))
    engine.register("erased_ids", from_tuples(GOLDEN_CHANGES, [(snapshot, each, "erased", [], None) for each in ids]))
    engine.create("changes", "select * from changes union all select * from erased_records")
    engine.create(
        "golden_changes",
        "select * from golden_changes anti join erased_ids using (entity_id) union all select * from erased_ids",
    )


def _reinstate_model(store: Store, entity: str, number: int, scratch: Path) -> int:
    # A damaged model may have been removed.
    if number not in (stored := store.models.all(entity)) or number == max(stored):
        return number
    files.share(store.models.get(entity, number), scratch / "models" / entity)
    return int(store.models.add(entity, scratch / "models" / entity).name)
