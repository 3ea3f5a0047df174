"""One snapshot's tables: as they are stored, under today's names, or as far as they can be saved from damage."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

import pyarrow.parquet as pq

from mdm_platform.engines import Engine
from mdm_platform.engines.layers import layers_of, unshared, visible_rows
from mdm_platform.store import checksums, files
from mdm_platform.store.derived import Derived
from mdm_platform.store.labels import KEYS, Labels, Renaming
from mdm_platform.store.manifest import MANIFEST_FILE, Manifest, Pins
from mdm_platform.store.translation import rename_manifest, translated_rows
from mdm_platform.tables import FACTS

#: These say what one snapshot changed, so an entity type that was not run again has them empty.
_NEWS = ("changes", "golden_changes")
#: No run can make these again from the loads. The first two only make sense together.
_ID_TABLES = ("id_registry", "id_members")
_LASTING = (*_ID_TABLES, "id_events", "golden_history", "opt_outs", "holders")
#: A folder in a snapshot. No entity type has a hyphen in its name.
_SPARES = "spare-files"
_SPARED = ("id_registry", "id_events")


@dataclass(frozen=True)
class Snapshot:
    number: int
    created_at: datetime
    folder: Path
    """Reach tables through `table`, which checks them and follows renames."""
    labels: Labels = field(default=KEYS, kw_only=True, compare=False)
    """The names that its tables have."""

    @property
    def is_translated(self) -> bool:
        """It was published under other names than it shows."""
        return False

    @property
    def names_version(self) -> str:
        return self.labels.version if self.is_translated else ""

    @property
    def is_salvaged(self) -> bool:
        return False

    def table(self, entity: str, name: str) -> Path:
        return checksums.intact(self.folder, f"{entity}/{name}")

    def tables(self, entity: str) -> list[str]:
        return sorted(name for owner, name in self._places() if owner == entity)

    def entities(self) -> list[str]:
        return sorted({owner for owner, _ in self._places() if owner != FACTS})

    def has(self, entity: str, name: str) -> bool:
        return (entity, name) in self._places()

    def find(self, entity: str, name: str) -> Path | None:
        return self.table(entity, name) if self.has(entity, name) else None

    def read(self, engine: Engine, entity: str, *names: str) -> None:
        """Give an engine these tables, under their own names."""
        for name in names:
            engine.read(name, self.table(entity, name))

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest.model_validate_json(checksums.intact(self.folder, MANIFEST_FILE).read_bytes())

    def _places(self) -> set[tuple[str, str]]:
        """A table that has gone missing is still among them, so that it is damage and not an empty table."""
        paths = checksums.listing(self.folder) or checksums.contents(self.folder)
        return {(parts[0], parts[1]) for path in paths if len(parts := path.split("/")) > 2}


@dataclass(frozen=True)
class Translated(Snapshot):
    """Each table that holds a name which has since changed is copied with the new one, when it is first asked for."""

    stored: Snapshot = field(compare=False)
    derived: Derived = field(compare=False)

    @property
    def is_translated(self) -> bool:
        return True

    def table(self, entity: str, name: str) -> Path:
        back = self.labels.renaming_to(self.stored.labels)
        if entity == FACTS:
            return self.stored.table(FACTS, back.feed(name))
        origin = self.stored.table(back.entity(entity), name)
        part = next(iter(layers_of(origin)[0].rows), None)
        query = part and translated_rows(pq.read_schema(part), back.entity(entity), self._renaming)
        if not query:
            return origin

        def build(engine: Engine, folder: Path) -> None:
            engine.read("stored", origin)
            engine.write(query, folder)

        return self.derived.folder(f"{self.number}/translated", query, [origin], build)

    @cached_property
    def manifest(self) -> Manifest:
        return rename_manifest(self.stored.manifest, self._renaming, self.labels)

    @cached_property
    def _renaming(self) -> Renaming:
        return self.stored.labels.renaming_to(self.labels)

    def _places(self) -> set[tuple[str, str]]:
        return {
            (FACTS, self._renaming.feed(name)) if owner == FACTS else (self._renaming.entity(owner), name)
            for owner, name in self.stored._places()
        }


@dataclass(frozen=True)
class Salvaged(Snapshot):
    """A damaged snapshot as the parent of the next. Each table is the newest copy of it that is intact."""

    candidates: Sequence[Snapshot] = field(compare=False)
    """The damaged snapshot and those before it, newest first."""
    derived: Derived = field(compare=False)

    @property
    def is_salvaged(self) -> bool:
        return True

    def table(self, entity: str, name: str) -> Path:
        origin = self._origin(entity, name) or self.candidates[0]
        if name == "id_members" and entity in self.without_claims:
            return self._claims_of(origin.table(entity, "crosswalk"))
        if name != "crosswalk" or _is_intact(origin, entity, name):
            return origin.table(entity, name)
        members, registry = (origin.table(entity, table) for table in reversed(_ID_TABLES))

        def build(engine: Engine, folder: Path) -> None:
            engine.read("members", members)
            engine.read("registry", registry)
            engine.write(
                """
                select row_number() over (order by source, source_id) as _rid, source, source_id, entity_id,
                    founder as cluster_key
                from members join registry using (entity_id) where status = 'live' and _hash is not null
                """,
                folder,
            )

        return self.derived.folder(f"{self.number}/salvaged", name, [members, registry], build)

    @cached_property
    def without_claims(self) -> set[str]:
        """The entity types whose `id_members` the snapshot before lacks too, as it does if they shared the file."""
        current, before = self.candidates[0], self.candidates[1:2]
        return {
            entity
            for entity, name in self._stored_places
            if name == "id_members"
            and before
            and not any(_is_intact(each, entity, name) for each in (current, *before))
            and all(_is_intact(current, entity, table) for table in ("id_registry", "crosswalk"))
        }

    def _claims_of(self, crosswalk: Path) -> Path:
        """Each live record keeps its ID, as if it had been edited. Deleted records lose their claims."""

        def build(engine: Engine, folder: Path) -> None:
            engine.read("crosswalk", crosswalk)
            engine.write(
                """
                select entity_id, source, source_id, cast(1 as bigint) as since,
                    _rid = min(_rid) over (partition by entity_id) as anchor, '' as _hash
                from crosswalk
                """,
                folder,
            )

        return self.derived.folder(f"{self.number}/salvaged", "id_members", [crosswalk], build)

    def entities(self) -> list[str]:
        return sorted({owner for owner, _ in self._stored_places if owner != FACTS})

    @cached_property
    def manifest(self) -> Manifest:
        """It has no digests, so that the next run makes every table again."""
        for candidate in self.candidates:
            try:
                manifest = candidate.manifest
            except checksums.DamageError:
                continue
            return manifest.model_copy(update={"pins": manifest.pins.model_copy(update={"digests": {}, "methods": {}})})
        return Manifest(number=self.number, created_at=self.created_at, pins=Pins())

    def losses(self) -> dict[str, int]:
        """For each entity type whose IDs or history go back to an earlier snapshot, its number, or 0 for none."""
        losses: dict[str, int] = {}
        for entity, name in self._stored_places:
            if name in _LASTING and (origin := self._origin(entity, name)) is not self.candidates[0]:
                losses[entity] = min(losses.get(entity, self.number), origin.number if origin else 0)
        return losses

    @cached_property
    def _stored_places(self) -> set[tuple[str, str]]:
        return self.candidates[0]._places()

    @cached_property
    def _origins(self) -> dict[tuple[str, str], Snapshot]:
        origins = {}
        for entity, name in self._stored_places:
            needed = _ID_TABLES if name in (*_ID_TABLES, "crosswalk") else (name,)
            sound = (each for each in self.candidates if all(_is_intact(each, entity, table) for table in needed))
            if entity in self.without_claims and needed == _ID_TABLES:
                origins[entity, name] = self.candidates[0]
            elif origin := next(sound, None):
                origins[entity, name] = origin
        return origins

    def _origin(self, entity: str, name: str) -> Snapshot | None:
        return self._origins.get((entity, name))

    def _places(self) -> set[tuple[str, str]]:
        return set(self._origins)


def _is_intact(snapshot: Snapshot, entity: str, name: str) -> bool:
    try:
        return snapshot.find(entity, name) is not None
    except checksums.DamageError:
        return False


@dataclass(frozen=True)
class Draft(Snapshot):
    """A snapshot being built in scratch. It has no manifest until it is published."""

    parent: Snapshot | None
    last_erasure: int

    def previous(self, entity: str, name: str) -> Path | None:
        return self.parent.find(entity, name) if self.parent else None

    def keep_spares(self) -> None:
        """Copy the files that no other table can stand in for, so that `mdm verify --repair` can put them back.

        Snapshots that share a file share any damage to it. These tables name no record, so erasure never changes them.
        """
        (self.folder / _SPARES).mkdir(exist_ok=True)
        listed = checksums.listing(self.parent.folder) if self.parent and not self.parent.is_salvaged else {}
        for file in (file for table in _SPARED for file in self.folder.glob(f"*/{table}/*.parquet")):
            name = f"{_SPARES}/{checksums.checksum(file).partition(':')[2]}"
            if (self.folder / name).exists():
                continue
            if self.parent and name in listed:
                files.link(str(checksums.intact(self.parent.folder, name)), str(self.folder / name))
            else:
                shutil.copyfile(file, self.folder / name)

    def read_news(self, engine: Engine, alias: str, entity: str, name: str) -> None:
        """Give an engine a part of a table that has every row which the parent lacks, and is mostly small."""
        folder, earlier = self.table(entity, name), self.previous(entity, name)
        layers = unshared(folder, earlier, checksums.checksum) if earlier else []
        # A full run can write the very base that the parent has layers on.
        is_same = earlier and not layers and not unshared(earlier, folder, checksums.checksum)
        engine.view(alias, visible_rows(layers or layers_of(folder), engine.scan, "false" if is_same else "true"))

    def inherit(self, part: str) -> None:
        """Take an entity type, or `_facts/NAME`, that was not run again from the parent. None of its rows changed."""
        assert self.parent is not None
        owner, _, facts = part.partition("/")
        for name in [facts] if facts else self.parent.tables(owner):
            origin = self.parent.table(owner, name)
            if name in _NEWS and not facts:
                self.table(owner, name).mkdir(parents=True)
                empty = pq.read_schema(next(origin.glob("*.parquet"))).empty_table()
                pq.write_table(empty, self.table(owner, name) / "part-0.parquet")
            else:
                files.share(origin, self.table(owner, name))
