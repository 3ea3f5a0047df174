"""Puts a draft's differences and the gate's verdict together."""

from collections.abc import Mapping

from mdm_platform.config.project import Project
from mdm_platform.digests import digest_of
from mdm_platform.engines import open_engine
from mdm_platform.stewardship.plan.differences import Disturbed, compare
from mdm_platform.stewardship.plan.findings import LimitFindings, stranded
from mdm_platform.stewardship.plan.report import Plan
from mdm_platform.store import Draft, Pins, Store


def make_plan(project: Project, store: Store, draft: Draft, pins: Pins, disturbed: Mapping[str, Disturbed]) -> Plan:
    settings, parent = project.settings, draft.parent
    with store.scratch() as scratch, open_engine(settings, scratch) as engine:
        entities = {
            name: compare(engine, draft, name, settings.entities[name].fields, disturbed.get(name))
            for name in draft.entities()
        }
    new_loads = sorted(set(pins.loads) - set(parent.manifest.pins.loads if parent else ()))
    plan = Plan(parent=parent.number if parent else None, entities=entities, new_loads=new_loads)
    plan.findings = [*stranded(settings, store, draft, plan), *LimitFindings(settings, store, draft, plan)]
    plan.reasons = [finding.sentence for finding in plan.findings]
    contents = [load.content_hash for load in store.loads.all() if load.id in new_loads]
    plan.id = digest_of([plan.counts(), contents, pins.digests, pins.models], 12)
    return plan
