"""A project: a folder, and the settings in its mdm.yaml."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from mdm_platform.config.base import Place, Region, Section, SettingError, Slug, not_one_of, require_one_of
from mdm_platform.config.cloud import Google, Publish
from mdm_platform.config.engine import Limits, Spark
from mdm_platform.config.entities import EntityType, require_distinct
from mdm_platform.config.gate import Gate
from mdm_platform.config.schedule import Cron
from mdm_platform.config.sources import Facts, Feed
from mdm_platform.config.warehouse import check_warehouse
from mdm_platform.errors import InputError
from mdm_platform.tables import PUBLISHED

CONFIG_FILE = "mdm.yaml"
MIRROR_VARIABLE = "MDM_MIRROR"


class Settings(Section):
    """A project's mdm.yaml."""

    entities: Annotated[dict[Slug, EntityType], Field(min_length=1)]
    """The entity types, such as customer and company."""
    facts: dict[Slug, Facts] = {}
    """Tables to re-key from source IDs to entity IDs."""
    region: Region | None = None
    """A two-letter country code, for phone numbers and the order of day and month."""
    engine: Literal["duckdb", "spark"] = "duckdb"
    """What runs the stages."""
    limits: Limits = Limits()
    spark: Spark = Spark()
    state: Annotated[str, Field(min_length=1)] = ".mdm"
    """The folder for loads, snapshots and models: a local path, or an s3:// or gs:// address."""
    schedule: Cron = "0 2 * * *"
    """When Dagster's schedule runs, as a cron expression in UTC."""
    gate: Gate = Gate()
    google: Google = Google()
    publish: Publish = Publish()

    @property
    def state_bucket(self) -> str | None:
        return self.state if "://" in self.state else None

    @property
    def owners(self) -> dict[str, str]:
        """For each source, the entity type that it feeds."""
        return {source: name for name, entity in self.entities.items() for source in entity.sources}

    @property
    def feeds(self) -> dict[str, Feed]:
        """The sources and then the fact tables."""
        sources = {name: source for entity in self.entities.values() for name, source in entity.sources.items()}
        return {**sources, **self.facts}

    def source_named(self, name: str) -> str:
        """Today's name of a source, given that or the one in its `renamed_from`."""
        renamed = {feed.renamed_from: today for today, feed in self.feeds.items() if today in self.owners}
        return name if name in self.owners else renamed.get(name, name)

    @field_validator("state")
    @classmethod
    def _state_is_a_place(cls, state: str) -> str:
        if "://" in state and not re.fullmatch(r"(s3|gs)://[\w.-]+(/[^*?\[\]#\n]*)?", state):
            raise ValueError("write this as a local path, s3://bucket/folder or gs://bucket/folder")
        return state

    @model_validator(mode="after")
    def _feeds_have_distinct_names(self) -> Self:
        places: list[tuple[str, ...]] = [
            ("entities", name, "sources", source) for name, entity in self.entities.items() for source in entity.sources
        ]
        require_distinct(places + [("facts", name) for name in self.facts])
        return self

    @model_validator(mode="after")
    def _former_names_are_distinct(self) -> Self:
        feeds: dict[Place, Any] = {("facts", name): facts for name, facts in self.facts.items()}
        scopes: list[dict[Place, Any]] = [{("entities", name): entity for name, entity in self.entities.items()}, feeds]
        for owner, entity in self.entities.items():
            feeds |= {("entities", owner, "sources", name): source for name, source in entity.sources.items()}
            scopes.append({("entities", owner, "fields", name): field for name, field in entity.fields.items()})
        for things in scopes:
            heirs: dict[str, Place] = {}
            for place, thing in things.items():
                if thing.renamed_from and (first := heirs.setdefault(thing.renamed_from, place)) != place:
                    message = f"'{first[-1]}' is renamed from '{thing.renamed_from}' too. Remove one of the two."
                    raise SettingError(message, *place, "renamed_from")
        return self

    @model_validator(mode="after")
    def _facts_can_be_exported(self) -> Self:
        for name in self.facts.keys() & PUBLISHED:
            raise SettingError(
                f"`mdm export {name}` is another table. Choose another name.", "facts", name, is_key=True
            )
        return self

    @model_validator(mode="after")
    def _references_name_sources(self) -> Self:
        for name, facts in self.facts.items():
            for column, target in facts.references.items():
                require_one_of(target, self.owners, "a source", "facts", name, "references", column)
        for name, owner in self.owners.items():
            entity = self.entities[owner]
            for column, target in entity.sources[name].references.items():
                place = ("entities", owner, "sources", name, "references", column)
                require_one_of(target, self.owners, "a source", *place)
                resolved = reference_column(self.owners[target])
                if self.owners[target] != owner and resolved in map(str.lower, [*entity.fields, *entity.groups]):
                    raise SettingError(f"this fills the column '{resolved}', so rename the field of that name", *place)
        return self

    @model_validator(mode="after")
    def _sources_supply_something(self) -> Self:
        for name, owner in self.owners.items():
            entity = self.entities[owner]
            if not entity.sources[name].columns and not entity.sources[name].references:
                example = f"columns: {{{next(iter(entity.fields))}: Its Column}}"
                raise SettingError(
                    f"say which column holds each field: `{example}`", "entities", owner, "sources", name
                )
        return self

    @model_validator(mode="after")
    def _warehouse_can_resolve(self) -> Self:
        check_warehouse(self)
        return self


def reference_column(entity_name: str) -> str:
    """The golden column that holds the ID of an entity of another type."""
    return f"{entity_name}_entity_id"


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    map_files: tuple[str, ...] = ()
    """Those whose contents are in the settings, as mdm.yaml names them."""

    @property
    def state(self) -> Path:
        """The local folder, which for state in a bucket is this machine's mirror of it."""
        if self.settings.state_bucket:
            return self.root / os.environ.get(MIRROR_VARIABLE, ".mdm-mirror")
        return self.root / self.settings.state

    @property
    def local(self) -> "Project":
        """The project without the entity types that are resolved in the warehouse."""
        entities = {name: entity for name, entity in self.settings.entities.items() if not entity.in_warehouse}
        return replace(self, settings=self.settings.model_copy(update={"entities": entities}))

    def entity_name(self, name: str | None) -> str:
        """The local entity type that `--entity` asks for, which may be left out when there is only one."""
        entities = self.settings.entities
        if name is None:
            name, *others = self.local.settings.entities or entities
            if others and not entities[name].in_warehouse:
                raise InputError(f"Choose an entity type with --entity: {', '.join([name, *others])}.")
        if name not in entities:
            raise InputError(not_one_of(name, entities, f"an entity type in {CONFIG_FILE}"))
        if entities[name].in_warehouse:
            raise InputError(
                f"'{name}' is resolved in BigQuery, and its records are not stored here. "
                f"Query its tables in the dataset {self.settings.publish.bigquery}."
            )
        return name

    def entity_of(self, source: str) -> str:
        """The entity type that a source feeds. Source names are unique within a project."""
        owners = self.settings.owners
        if source not in owners:
            raise InputError(not_one_of(source, owners, f"a source in {CONFIG_FILE}"))
        return owners[source]
