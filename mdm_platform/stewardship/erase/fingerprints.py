"""Recognises the entity by its values, where a key cannot: in keyless sources, and under keys that it no longer has."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.records import Record
from mdm_platform.stages.identity.keyless import NAME_TYPES, identifying_fields
from mdm_platform.stewardship.erase.scope import is_listed, is_one_of
from mdm_platform.store import Store
from mdm_platform.store.erasures import Erasures, Mark

Fields = tuple[str, ...]


@dataclass(frozen=True)
class Fingerprints:
    entity: EntityType
    erasures: Erasures
    digests: dict[Fields, set[str]]

    @classmethod
    def of(cls, engine: Engine, store: Store, entity_name: str, entity: EntityType, records: list[Record]) -> Self:
        """From the records' sound values in any snapshot, leaving out whatever also fits one of `others`."""
        wanted = {fields for source in entity.sources for fields in _identifying(entity, source)}
        digests: dict[Fields, set[str]] = defaultdict(set)
        for snapshot in store.snapshots.all():
            if folder := snapshot.find(entity_name, "standardized"):
                engine.read("stored", folder)
                engine.create("own", f"select * from stored where {is_one_of(records)}")
                columns = engine.schema("own").names
                for fields in (fields for fields in wanted if all(f"{field}__valid" in columns for field in fields)):
                    digest = store.erasures.digest_of_values([_if_sound(field, columns) for field in fields])
                    digests[fields].update(
                        row["d"] for row in engine.rows(f"select {digest} as d from own") if row["d"]
                    )
        columns = engine.schema("others").names
        for fields, own in digests.items():
            if own and set(fields) <= set(columns):
                digest = store.erasures.digest_of_values([name(field) for field in fields])
                shared = engine.rows(f"select distinct {digest} as d from others where {is_listed(digest, own)}")
                own.difference_update(row["d"] for row in shared)
        return cls(entity, store.erasures, dict(digests))

    def fit(self, source: str, values: Mapping[str, str]) -> str:
        """An SQL condition for a source's rows, given SQL for their fields."""
        tests = [
            is_listed(self.erasures.digest_of_values([values[field] for field in fields]), self.digests[fields])
            for fields in _identifying(self.entity, source)
            if self.digests.get(fields)
        ]
        return " or ".join(tests) or "false"

    def marks(self) -> list[Mark]:
        return [
            Mark(name, fields, digest)
            for name, source in self.entity.sources.items()
            if not source.key
            for fields in _identifying(self.entity, name)
            for digest in sorted(self.digests.get(fields, ()))
        ]


def _identifying(entity: EntityType, source_name: str) -> list[Fields]:
    """With no key to go by, an email or identifier also counts alone, and so do all of a row's values together."""
    source, sets = entity.sources[source_name], identifying_fields(entity, source_name)
    if not source.key:
        types = {field: kind for field in source.columns if (kind := entity.fields[field].type) != "passthrough"}
        sets += [[field] for field, kind in types.items() if kind in ("email", "identifier")]
        sets += [] if set(types.values()) <= set(NAME_TYPES) else [list(types)]
    return sorted({tuple(sorted(fields)) for fields in sets})


def _if_sound(field: str, columns: Collection[str]) -> str:
    is_role = f" and not coalesce({name(f'{field}__role')}, false)" if f"{field}__role" in columns else ""
    return f"case when {name(f'{field}__valid')}{is_role} then {name(field)} end"
