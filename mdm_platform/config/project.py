"""A project: a folder, and the settings in its mdm.yaml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from mdm_platform.config.base import Section, Slug
from mdm_platform.config.cloud import Google, Publish
from mdm_platform.config.engine import Limits, Spark
from mdm_platform.config.entities import EntityType
from mdm_platform.config.gate import Gate
from mdm_platform.config.sources import Facts
from mdm_platform.errors import InputError

CONFIG_FILE = "mdm.yaml"


class Settings(Section):
    entities: dict[Slug, EntityType]
    facts: dict[Slug, Facts] = {}
    region: str | None = None
    """A two-letter country code, for phone numbers and the order of day and month."""
    engine: Literal["duckdb", "spark"] = "duckdb"
    limits: Limits = Limits()
    spark: Spark = Spark()
    state: str = ".mdm"
    """The folder for loads, snapshots and models."""
    schedule: str = "0 2 * * *"
    """When Dagster's schedule runs, as a cron expression in UTC."""
    gate: Gate = Gate()
    google: Google = Google()
    publish: Publish = Publish()


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings

    @property
    def state(self) -> Path:
        return self.root / self.settings.state

    def entity_name(self, name: str | None) -> str:
        """The entity type that `--entity` asks for, which may be left out when there is only one."""
        names = list(self.settings.entities)
        if name in names:
            return name
        if name is None and len(names) == 1:
            return names[0]
        raise InputError(f"Choose an entity type with --entity: {', '.join(names)}.")

    def entity_of(self, source: str) -> str:
        """The entity type that a source feeds. Source names are unique within a project."""
        for name, entity in self.settings.entities.items():
            if source in entity.sources:
                return name
        known = [name for entity in self.settings.entities.values() for name in entity.sources]
        raise InputError(f"{CONFIG_FILE} has no source '{source}'. Its sources are: {', '.join(known)}.")
