"""Pins what a run is made from, and tells which parts of the last snapshot are out of date."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Self

from mdm_platform.config.project import Project, Settings
from mdm_platform.digests import digest_of
from mdm_platform.stages.relations import fact_types, with_dependents
from mdm_platform.stewardship.decisions import lists_digest
from mdm_platform.store import Pins, Snapshot, Store
from mdm_platform.store.loads import Load
from mdm_platform.tables import FACTS


@dataclass(frozen=True)
class Inputs:
    settings: Settings
    loads: dict[str, list[Load]]
    """For each source and fact table, the loads in force."""
    models: dict[str, Path]
    pins: Pins
    """Its digests cover all that an entity type or a fact table is made from, except models and other types."""

    @classmethod
    def pin(cls, project: Project, store: Store) -> Self:
        """The caller holds the writer lock. Only decisions can arrive meanwhile, and those wait for the next run."""
        settings = project.settings
        loads = {name: store.loads.in_force(name) for name in settings.feeds}
        models = {name: model for name in settings.entities if (model := store.models.latest(name))}
        with store.decisions.lock:
            last_decision = store.decisions.last_id()
            decided = {name: store.decisions.last_id(name) for name in settings.entities}
        last_erasure = store.erasures.last_id()
        common = [version("mdm-platform"), settings.region, last_erasure]
        digests = {}
        for name, entity in settings.entities.items():
            ids = [load.id for source in entity.sources for load in loads[source]]
            rulings = [decided[name], lists_digest(project, name)]
            digests[name] = digest_of([common, entity.model_dump(mode="json"), ids, rulings])
        for name, facts in settings.facts.items():
            digests[_facts_key(name)] = digest_of(
                [common, facts.model_dump(mode="json"), [load.id for load in loads[name]]]
            )
        pins = Pins(
            loads=sorted(load.id for load in store.loads.all() if not load.withdrawn),
            last_decision=last_decision,
            last_erasure=last_erasure,
            settings=settings.model_dump(mode="json"),
            models={name: int(model.name) for name, model in models.items()},
            digests=digests,
        )
        return cls(settings, loads, models, pins)

    def stale_entities(self, parent: Snapshot | None) -> list[str]:
        before = parent.manifest.pins if parent else Pins()
        changed = [
            name
            for name in self.settings.entities
            if before.digests.get(name) != self.pins.digests[name]
            or before.models.get(name) != self.pins.models.get(name)
        ]
        return with_dependents(self.settings, changed)

    def stale_facts(self, parent: Snapshot | None) -> list[str]:
        before = parent.manifest.pins if parent else Pins()
        entities = set(self.stale_entities(parent))
        return [
            name
            for name in self.settings.facts
            if before.digests.get(_facts_key(name)) != self.pins.digests[_facts_key(name)]
            or entities.intersection(fact_types(self.settings, name))
        ]

    def are_those_of(self, parent: Snapshot) -> bool:
        before = parent.manifest.pins
        return (before.digests, before.models) == (self.pins.digests, self.pins.models)

    def new_loads(self, parent: Snapshot | None) -> list[Load]:
        published = set(parent.manifest.pins.loads if parent else ())
        return [load for loads in self.loads.values() for load in loads if load.id not in published]


def _facts_key(name: str) -> str:
    return f"{FACTS}/{name}"
