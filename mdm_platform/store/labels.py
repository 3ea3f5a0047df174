"""Names are labels. Each entity type, feed and field has a lasting key, which is the first name that it had.

The control database stores keys. A snapshot or a model has the names of its own day, and notes their keys.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Dialect, Text, TypeDecorator

from mdm_platform.digests import digest_of

#: Names are unique within a scope. Sources and fact tables share one, and each entity type has one for its fields.
ENTITIES, FEEDS = "entities", "feeds"


def fields_of(entity_key: str) -> str:
    return f"fields/{entity_key}"


@dataclass(frozen=True)
class Labels:
    """The names of one moment."""

    names: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each scope and key, its name. Whatever still has its first name is left out."""

    def name(self, scope: str, key: str) -> str:
        return self.names.get(scope, {}).get(key, key)

    def key(self, scope: str, name: str) -> str:
        return next((key for key, label in self.names.get(scope, {}).items() if label == name), name)

    @property
    def version(self) -> str:
        return digest_of(sorted((scope, sorted(names.items())) for scope, names in self.names.items()), 12)

    def renaming_to(self, later: "Labels") -> "Renaming":
        def changed(scope: str) -> dict[str, str]:
            keys = sorted({*self.names.get(scope, ()), *later.names.get(scope, ())})
            pairs = ((self.name(scope, key), later.name(scope, key)) for key in keys)
            return {old: new for old, new in pairs if old != new}

        owners = sorted({scope.partition("/")[2] for scope in (*self.names, *later.names) if "/" in scope})
        fields = {self.name(ENTITIES, owner): found for owner in owners if (found := changed(fields_of(owner)))}
        return Renaming(changed(ENTITIES), changed(FEEDS), fields)


@dataclass(frozen=True)
class Renaming:
    """From the names of one moment to those of another. Names that stay are left out."""

    entities: Mapping[str, str]
    feeds: Mapping[str, str]
    fields: Mapping[str, Mapping[str, str]]
    """By the entity type's earlier name."""

    def __bool__(self) -> bool:
        return bool(self.entities or self.feeds or self.fields)

    def entity(self, name: str) -> str:
        return self.entities.get(name, name)

    def feed(self, name: str) -> str:
        return self.feeds.get(name, name)

    def field(self, entity: str, name: str) -> str:
        return self.fields.get(entity, {}).get(name, name)

    def in_payload(self, entity: str, value: Any) -> Any:
        """A decision's payload, in which a record is a list of two texts and a field is under `field`."""
        match value:
            case [str() as source, str() as key]:
                return [self.feed(source), key]
            case list() | tuple():
                return [self.in_payload(entity, item) for item in value]
            case dict():
                return {
                    name: self.field(entity, item) if name == "field" else self.in_payload(entity, item)
                    for name, item in value.items()
                }
        return value


#: The names under which the control database stores things.
KEYS = Labels()


def labels_in_use(dialect: Dialect) -> Labels:
    """Each database engine has a dialect object of its own, which is all that a column type gets to see of it."""
    return getattr(dialect, "mdm_labels", KEYS)


def use_labels(dialect: Dialect, labels: Labels) -> None:
    dialect.__dict__["mdm_labels"] = labels


class Named(TypeDecorator[str]):
    """A column that stores a lasting key, and takes and gives today's name."""

    impl = Text
    cache_ok = True

    def __init__(self, scope: str) -> None:
        super().__init__()
        self.scope = scope

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and labels_in_use(dialect).key(self.scope, value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and labels_in_use(dialect).name(self.scope, value)
