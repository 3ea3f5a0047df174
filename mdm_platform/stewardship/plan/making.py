"""Puts a draft's differences and the gate's verdict together."""

from collections.abc import Iterator

from mdm_platform.config.project import CONFIG_FILE, Project, Settings
from mdm_platform.engines import open_engine
from mdm_platform.stewardship.plan import limits
from mdm_platform.stewardship.plan.differences import compare
from mdm_platform.stewardship.plan.report import Plan
from mdm_platform.store import Draft, Pins, Store


def make_plan(project: Project, store: Store, draft: Draft, pins: Pins) -> Plan:
    settings, parent = project.settings, draft.parent
    with store.scratch() as scratch, open_engine(settings, scratch) as engine:
        entities = {name: compare(engine, draft, name, settings.entities[name].fields) for name in draft.entities()}
    new_loads = sorted(set(pins.loads) - set(parent.manifest.pins.loads if parent else ()))
    plan = Plan(parent=parent.number if parent else None, entities=entities, new_loads=new_loads)
    plan.reasons = [
        f"{name}: this entity type is no longer in {CONFIG_FILE}, so its records and IDs would be dropped."
        for name in (parent.entities() if parent else ())
        if name not in entities
    ]
    plan.reasons += _exceeded_limits(settings, store, plan)
    return plan


def _exceeded_limits(settings: Settings, store: Store, plan: Plan) -> Iterator[str]:
    gate, new = settings.gate, set(plan.new_loads)
    # Applications submit the few fields that they know.
    extracted = new - {submission.load_id for submission in store.submissions.all()}
    for entity, entity_plan in plan.entities.items():
        for name, changes in entity_plan.sources.items():
            yield from limits.too_many_changes(gate, name, changes)
            if source := settings.entities[entity].sources.get(name):
                loads = store.loads.in_force(name)
                fed = max((load.row_count for load in loads if load.id in extracted and not load.complete), default=0)
                yield from limits.lost_rows(gate, loads, new, changes.before)
                yield from limits.lost_values(gate, name, changes, source.columns, fed)
    for name in settings.facts:
        yield from limits.lost_rows(gate, store.loads.in_force(name), new, 0)
