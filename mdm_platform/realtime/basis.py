"""What a snapshot's run went by. mdm.yaml and the latest model may have changed since, and must not count."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from mdm_platform.config.entities import EntityType
from mdm_platform.config.project import Settings
from mdm_platform.engines import Engine
from mdm_platform.errors import InputError, MdmError
from mdm_platform.stages.linkage.model import Model, fingerprint
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.recipes import recipe_for
from mdm_platform.standardizers.conventions import Conventions
from mdm_platform.store import Snapshot, Store


@dataclass(frozen=True)
class Basis:
    snapshot: Snapshot
    name: str
    settings: Settings
    model_folder: Path

    @classmethod
    def of(cls, store: Store, snapshot: Snapshot, name: str) -> Self:
        pins = snapshot.manifest.pins
        if name not in pins.settings["entities"]:
            raise InputError(f"Snapshot {snapshot.number} has no records of the entity type '{name}'. Run `mdm run`.")
        return cls(snapshot, name, Settings.model_validate(pins.settings), store.models.get(name, pins.models[name]))

    @property
    def entity(self) -> EntityType:
        return self.settings.entities[self.name]

    @cached_property
    def recipe(self) -> Recipe:
        return recipe_for(self.entity, self.model.wording)

    @cached_property
    def model(self) -> Model:
        return Model.read(self.model_folder)

    @property
    def conventions(self) -> Conventions:
        return dict(self.snapshot.manifest.summaries[self.name]["standardization"]["conventions"])

    @cached_property
    def can_match(self) -> bool:
        """False for a model from a release that compared records in another way."""
        return self.model.fingerprint == fingerprint(self.entity)

    def require_matching(self) -> None:
        if not self.can_match:
            raise MdmError(f"The model of '{self.name}' is from another release. Run `mdm run` to renew it.")

    def table(self, name: str) -> Path:
        return self.snapshot.table(self.name, name)

    def read(self, engine: Engine, *names: str) -> None:
        self.snapshot.read(engine, self.name, *names)
