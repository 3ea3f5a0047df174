"""Recognises the entity by its values, where a key cannot: in keyless sources, and under keys that it no longer has."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.stewardship.erase.scope import among, is_one_of
from mdm_platform.store import Store
from mdm_platform.store.erasures import Erasures, Mark
from mdm_platform.tables import Record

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
                shared = engine.rows(f"select distinct {digest} as d from others where {among(digest, own)}")
                own.difference_update(row["d"] for row in shared)
        return cls(entity, store.erasures, dict(digests))

    def fit(self, source: str, values: Mapping[str, str]) -> str:
        """An SQL condition for a source's rows, given SQL for their fields."""
        tests = [
            among(self.erasures.digest_of_values([values[field] for field in fields]), self.digests[fields])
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
    """The sets of a source's fields that tell one entity. A name alone never does, nor a household's phone."""
    source = entity.sources[source_name]
    held = [field for field in source.columns if entity.fields[field].type != "passthrough"]

    def of(*types: str) -> list[str]:
        return [field for field in held if entity.fields[field].type in types]

    names = of("person_name", "given_name", "family_name", "organization_name", "title")
    details = of("email", "identifier", "phone", "website", "date", "address", "street")
    sets = (
        [[*names, field] for field in details] if names else [[field] for field in of("email", "identifier", "phone")]
    )
    if not source.key:
        sets += [[field] for field in of("email", "identifier")]
        sets += [held] if held != names else []
    return sorted({tuple(sorted(fields)) for fields in sets})


def _if_sound(field: str, columns: Collection[str]) -> str:
    is_role = f" and not coalesce({name(f'{field}__role')}, false)" if f"{field}__role" in columns else ""
    return f"case when {name(f'{field}__valid')}{is_role} then {name(field)} end"
