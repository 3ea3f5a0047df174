"""The catalogue of everything that was ever stored: what each name stands for, and how each feed's loads are laid out.

Names are saved when a snapshot is published. Until then a rename is only how this process reads the state, so
`mdm plan` commits to nothing, and a process that still has the old mdm.yaml keeps working.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple, Self

import sqlalchemy as sa
from pydantic import BaseModel

from mdm_platform.config.project import CONFIG_FILE, Settings
from mdm_platform.config.sources import Facts, Source
from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError
from mdm_platform.store import schema
from mdm_platform.store.labels import ENTITIES, FEEDS, KEYS, Labels, fields_of, use_labels
from mdm_platform.store.translation import rename_settings

#: The settings that say where a feed's rows come from.
_PLACES = ("path", "bigquery", "sql")


class Layout(BaseModel):
    """What a feed's columns hold. Entity types, sources and fields are given by their keys."""

    entity: str | None
    """None for a fact table."""
    place: str | None
    """A digest of where it reads. Two feeds that share it read the same rows."""
    key: list[str]
    columns: dict[str, str]
    """For each field, its column."""
    types: dict[str, str]
    references: dict[str, str]
    """For each column that holds a source's key, that source."""
    merged_into: str | None = None
    renamed: dict[str, str] = {}

    @classmethod
    def of(cls, name: str, feed: Mapping[str, Any], entity: str | None, fields: Mapping[str, Any]) -> Self:
        """From settings as JSON, in which all names are keys."""
        places = [_without_blanks(feed.get(setting)) for setting in _PLACES]
        columns = feed.get("columns", {})
        return cls(
            entity=entity,
            place=digest_of([places, feed["sheet"], feed["query"]], 16) if any(places) else None,
            key=feed["key"],
            columns=columns,
            types={field: fields[field]["type"] for field in columns},
            references=feed["references"] | ({feed["parent"]: name} if feed.get("parent") else {}),
            merged_into=feed.get("merged_into"),
            renamed=feed["renamed"],
        )


def _without_blanks(place: Any) -> Any:
    return {name: value for name, value in place.items() if value} if isinstance(place, dict) else place


def layouts_in(settings: Mapping[str, Any]) -> dict[str, Layout]:
    layouts = {name: Layout.of(name, facts, None, {}) for name, facts in settings.get("facts", {}).items()}
    for owner, entity in settings.get("entities", {}).items():
        layouts |= {
            name: Layout.of(name, source, owner, entity["fields"]) for name, source in entity["sources"].items()
        }
    return layouts


class _Name(NamedTuple):
    key: str
    name: str
    renamed_from: str | None


class Catalogue:
    def __init__(self, database: sa.Engine, settings: Settings | None) -> None:
        """Without settings, everything has the name under which it was last published."""
        self._database = database
        database.update_execution_options(catalogue=self)
        self.labels = KEYS
        self._present: dict[str, list[_Name]] = {}
        self._layouts: dict[str, Layout] = {}
        self.follow(settings)

    @property
    def version(self) -> str:
        """Changes with today's names, and is empty while nothing has been renamed."""
        return self.labels.version if self.labels.names else ""

    def follow(self, settings: Settings | None) -> None:
        """Read the state under the names in these settings from now on."""
        with self._database.connect() as connection:
            saved = _saved_names(connection)
        entities = settings.entities if settings else {}
        present = {ENTITIES: _resolve(entities, saved[ENTITIES])}
        present[FEEDS] = _resolve(settings.feeds if settings else {}, saved[FEEDS])
        for key, name, _ in present[ENTITIES]:
            present[fields_of(key)] = _resolve(entities[name].fields, saved[fields_of(key)])
        names = {scope: _names(present.get(scope, []), saved[scope]) for scope in sorted({*present, *saved})}
        labels = Labels({scope: renamed for scope, renamed in names.items() if renamed})
        dumped = settings.model_dump(mode="json") if settings else {}
        self._layouts = layouts_in(rename_settings(dumped, labels.renaming_to(KEYS), KEYS))
        self._present, self.labels = present, labels
        use_labels(self._database.dialect, labels)

    def with_first_names(self, settings: Settings) -> Settings:
        """The settings for a run, in which `renamed_from` is each renamed thing's key.

        Stages break ties and make IDs from that, so that no rename changes a result.
        """

        def first(thing: Any, scope: str, name: str, **changes: Any) -> Any:
            key = self.labels.key(scope, name)
            return thing.model_copy(update={"renamed_from": None if key == name else key, **changes})

        def feeds(named: Mapping[str, Source | Facts]) -> dict[str, Any]:
            return {name: first(feed, FEEDS, name) for name, feed in named.items()}

        entities = {}
        for name, entity in settings.entities.items():
            scope = fields_of(self.labels.key(ENTITIES, name))
            fields = {label: first(field, scope, label) for label, field in entity.fields.items()}
            entities[name] = first(entity, ENTITIES, name, fields=fields, sources=feeds(entity.sources))
        return settings.model_copy(update={"entities": entities, "facts": feeds(settings.facts)})

    def feed_named(self, name: str) -> str:
        """Today's name of the feed that has, or last had, this one."""
        if any(entry.name == name for entry in self._present[FEEDS]):
            return name
        with self._database.connect() as connection:
            keys = {entry.name: entry.key for entry in _saved_names(connection)[FEEDS]}
        return self.labels.name(FEEDS, keys.get(name, name))

    def names_of_feed(self, name: str) -> set[str]:
        """All that it has had."""
        with self._database.connect() as connection:
            saved, key = _saved_names(connection)[FEEDS], self.labels.key(FEEDS, name)
        return {name, *(entry.name for entry in saved if entry.key == key)}

    def layouts(self) -> dict[str, list[Layout]]:
        """For the key of every feed, in mdm.yaml or not, its layouts. The newest is first."""
        found: dict[str, list[Layout]] = defaultdict(list, {key: [layout] for key, layout in self._layouts.items()})
        with self._database.connect() as connection:
            for row in connection.execute(sa.select(schema.layouts).order_by(schema.layouts.c.id.desc())):
                if (layout := Layout.model_validate(row.layout)) not in found[row.feed]:
                    found[row.feed].append(layout)
        return dict(found)

    def note_layout(self, connection: sa.Connection, feed: str) -> None:
        """In the transaction that stores a load of that feed."""
        key, rows = self.labels.key(FEEDS, feed), schema.layouts
        last = connection.scalar(sa.select(rows.c.layout).where(rows.c.feed == key).order_by(rows.c.id.desc()).limit(1))
        if (layout := self._layouts.get(key)) and layout.model_dump() != last:
            connection.execute(rows.insert().values(feed=key, layout=layout.model_dump()))

    def save(self, connection: sa.Connection) -> None:
        """In the transaction that publishes a snapshot."""
        saved = _saved_names(connection)
        for scope, entries in self._present.items():
            by_key, by_name = ({getattr(entry, part): entry for entry in saved[scope]} for part in ("key", "name"))
            for entry in entries:
                if not entry == by_key.get(entry.key) == by_name.get(entry.name):
                    connection.execute(schema.names.insert().values(scope=scope, **entry._asdict()))
        for entry in self._present[FEEDS]:
            self.note_layout(connection, entry.name)


def catalogue_of(connection: sa.Connection) -> Catalogue:
    catalogue: Catalogue = connection.get_execution_options()["catalogue"]
    return catalogue


def _saved_names(connection: sa.Connection) -> dict[str, list[_Name]]:
    saved = defaultdict(list)
    for row in connection.execute(sa.select(schema.names).order_by(schema.names.c.id)):
        saved[row.scope].append(_Name(row.key, row.name, row.renamed_from))
    return saved


def _resolve(things: Mapping[str, Any], saved: Sequence[_Name]) -> list[_Name]:
    """The key of each thing of one scope in mdm.yaml."""
    latest, used = {entry.name: entry for entry in saved}, {entry.key for entry in saved}
    formers: dict[str, str | None] = {name: thing.renamed_from for name, thing in things.items()}
    pending = {
        name: former
        for name, former in formers.items()
        if former and former != name and (name not in latest or latest[name].renamed_from != former)
    }
    keys: dict[str, str] = {}
    for name, former in pending.items():
        if former in latest:
            if former in things and former not in pending:
                raise InputError(
                    f"'{name}' has `renamed_from: {former}`, but '{former}' is still in {CONFIG_FILE}. "
                    "Remove one of the two. To give the old name to something new, first run with the rename alone."
                )
            keys[name] = latest[former].key
        elif name not in latest and former not in things:
            # It was never published, but it may have loads.
            keys[name] = _free(former, used)
    for entry in reversed(saved):
        if entry.name in things and entry is latest[entry.name] and entry.key not in keys.values():
            keys.setdefault(entry.name, entry.key)
    for name in things:
        keys.setdefault(name, _free(name, {*used, *keys.values()}))
    return [_Name(keys[name], name, formers[name]) for name in things]


def _names(present: Sequence[_Name], saved: Sequence[_Name]) -> dict[str, str]:
    """For each key that differs from its name, that name. No two keys get the same one."""
    names = {entry.key: entry.name for entry in present}
    for entry in reversed(saved):
        if entry.key not in names:
            names[entry.key] = _free(entry.name, names.values())
    # Loads may lie under such a key, if a run was held before `renamed_from` was added.
    for key in sorted(set(names.values()) - names.keys()):
        names[key] = _free(key, {*names, *names.values()})
    return {key: name for key, name in names.items() if key != name}


def _free(name: str, taken: Collection[str]) -> str:
    return next(choice for choice in chain([name], (f"{name}~{n}" for n in count(2))) if choice not in taken)
