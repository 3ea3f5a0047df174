"""Recognises the entity by its values, where a key cannot: in keyless sources, and under keys that it no longer has."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.records import Record
from mdm_platform.stages.staging.erased import any_of, is_listed, value_digests
from mdm_platform.stewardship.erase.loads import StoredLoad
from mdm_platform.stewardship.erase.members import Members
from mdm_platform.stewardship.erase.scope import is_one_of
from mdm_platform.store import Snapshot, Store
from mdm_platform.store.erasures import Erasures
from mdm_platform.store.labels import ENTITIES, Labels, fields_of


@dataclass(frozen=True)
class Fingerprints:
    erasures: Erasures
    digests: set[str]

    @classmethod
    def of(cls, engine: Engine, store: Store, entity: str, records: list[Record], members: Members) -> Self:
        """From the records' sound values in any snapshot, leaving out whatever also fits one of `others`."""
        labels = store.catalogue.labels
        digests: set[str] = set()
        key = labels.key(ENTITIES, entity)
        layouts = [layout for known in store.catalogue.layouts().values() for layout in known if layout.entity == key]
        shapes = [dict(types) for types in sorted({tuple(layout.types.items()) for layout in layouts})]

        def found_in(table: str, labels: Labels, *, sound: bool) -> set[str]:
            """SQL for the digests of a table of records, as each of the type's sources would give them."""
            columns = engine.schema(table).names
            named = {field: labels.name(fields_of(key), field) for types in shapes for field in types}
            values = {field: _value(label, columns, sound) for field, label in named.items()}
            return {sql for types in shapes for sql in value_digests(store.erasures, types, values, keyless=True)}

        for snapshot in own_rows(engine, store, entity, lambda _: records, members):
            if listed := ", ".join(found_in("own", snapshot.labels, sound=True)):
                digests.update(filter(None, engine.arrow(f"select unnest([{listed}]) from own")[0].to_pylist()))
        for digest in found_in("others", labels, sound=False) if digests else ():
            shared = engine.rows(f"select distinct {digest} as digest from others where {is_listed(digest, digests)}")
            digests -= {row["digest"] for row in shared}
        return cls(store.erasures, digests)

    def fit(self, stored: StoredLoad) -> str:
        """An SQL condition for a load's rows."""
        digests = value_digests(self.erasures, stored.layout.types, stored.fields, keyless=stored.is_keyless)
        return any_of(is_listed(digest, self.digests) for digest in digests)


def own_rows(
    engine: Engine, store: Store, entity: str, records_at: Callable[[datetime], list[Record]], members: Members
) -> Iterator[Snapshot]:
    """For each snapshot as it is stored, make `own`: the standardized rows of these records.

    A key that has changed hands counts only in the snapshots in which it was the entity's.
    """
    for snapshot in store.snapshots.as_stored():
        renaming = store.catalogue.labels.renaming_to(snapshot.labels)
        if not snapshot.has(owner := renaming.entity(entity), "standardized"):
            continue
        snapshot.read(engine, owner, "crosswalk")
        engine.read("stored", *filter(None, (snapshot.find(owner, table) for table in ("standardized", "pending"))))
        plain, reused = (
            is_one_of(Record(renaming.feed(source), key) for source, key in wanted)
            for wanted in (set(records_at(snapshot.created_at)) - set(members.reused), members.reused)
        )
        held = f"select source, source_id from crosswalk where {reused} and {is_listed('entity_id', members.ids)}"
        engine.create(
            "own",
            f"from stored where {plain} union all select * from stored semi join ({held}) using (source, source_id)",
        )
        yield snapshot


def _value(field: str, columns: Collection[str], sound: bool) -> str:
    if field not in columns or (sound and f"{field}__valid" not in columns):
        return "cast(null as varchar)"
    is_role = f" and not coalesce({name(f'{field}__role')}, false)" if f"{field}__role" in columns else ""
    return f"case when {name(f'{field}__valid')}{is_role} then {name(field)} end" if sound else name(field)
