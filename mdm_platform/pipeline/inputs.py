"""Pins what a run is made from, and tells which parts of the last snapshot are out of date."""

from collections.abc import Mapping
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

ANY_TYPE = "*"

#: Another version of one of these may clean, hash or score the same value otherwise.
_LIBRARIES = (
    "anyascii", "babel", "duckdb", "jellyfish", "phonenumberslite", "publicsuffixlist", "python-stdnum", "splink",
)  # fmt: skip


@dataclass(frozen=True)
class Inputs:
    settings: Settings
    loads: dict[str, list[Load]]
    """For each source and fact table, the loads in force."""
    models: dict[str, Path]
    pins: Pins
    """Its digests cover all that an entity type or a fact table is made from, except models and other types."""
    contents: dict[str, str]
    """Digests for the draft, whose stages add their own code and checks. Unlike the pins', they cover the model and
    what the loads hold, because a load that was never kept leaves its number to another."""

    @classmethod
    def pin(
        cls,
        project: Project,
        store: Store,
        decided: Mapping[str, int],
        stages: Mapping[str, object],
        checks: Mapping[str, object],
    ) -> Self:
        """The caller holds the writer lock.

        `decided` is from `last_decisions`. `stages` and `checks` describe those, under the keys of the digests.
        """
        settings = store.catalogue.with_first_names(project.settings)
        loads = {name: store.loads.in_force(name) for name in settings.feeds}
        models = {name: model for name in settings.entities if (model := store.models.latest(name))}
        last_erasure = store.erasures.last_id()
        common = [version("mdm-platform"), settings.region, last_erasure, store.catalogue.version]
        tools = [settings.engine, *map(version, _LIBRARIES)]
        methods = {}
        made_from: dict[str, tuple[list[object], list[Load]]] = {}
        for name, entity in settings.entities.items():
            shaping = entity.model_dump(mode="json", exclude={"quality": {"expectations"}})
            # A reference's golden column is named after the entity type that has its source.
            shaping["refers_to"] = [settings.owners[target] for target in entity.reference_targets]
            methods[name] = digest_of([common, tools, shaping, stages[name]], 16)
            rulings = [decided.get(name, 0), lists_digest(project, name)]
            made_from[name] = [shaping, rulings], [load for source in entity.sources for load in loads[source]]
        for name, facts in settings.facts.items():
            made_from[facts_key(name)] = [facts.model_dump(mode="json")], loads[name]
        digests, contents = {}, {}
        for key, (own, read) in made_from.items():
            digests[key] = digest_of([common, own, [load.id for load in read], stages[key], checks[key]])
            held = [load.model_dump(mode="json", exclude={"folder", "loaded_at"}) for load in read]
            contents[key] = digest_of(
                [common, own, held, methods.get(key), models[key].name if key in models else None]
            )
        pins = Pins(
            loads=sorted(load.id for load in store.loads.all() if not load.withdrawn),
            last_decision=decided[ANY_TYPE],
            last_erasure=last_erasure,
            settings=settings.model_dump(mode="json"),
            models={name: int(model.name) for name, model in models.items()},
            digests=digests,
            methods=methods,
        )
        return cls(settings, loads, models, pins, contents)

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
            if before.digests.get(facts_key(name)) != self.pins.digests[facts_key(name)]
            or entities.intersection(fact_types(self.settings, name))
        ]

    def are_those_of(self, parent: Snapshot) -> bool:
        before = parent.manifest.pins
        return (before.digests, before.models) == (self.pins.digests, self.pins.models)

    def new_loads(self, parent: Snapshot | None) -> list[Load]:
        published = set(parent.manifest.pins.loads if parent else ())
        return [load for loads in self.loads.values() for load in loads if load.id not in published]


def facts_key(name: str) -> str:
    return f"{FACTS}/{name}"


def last_decisions(project: Project, store: Store) -> dict[str, int]:
    """The last decision on each entity type, and on `ANY_TYPE`. Those that come later wait for the next run."""
    with store.decisions.lock:
        decided = {name: store.decisions.last_id(name) for name in project.settings.entities}
        return decided | {ANY_TYPE: store.decisions.last_id()}
