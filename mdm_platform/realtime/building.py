"""Writes an index's files from a snapshot, and keeps the latest on disk, where erasure and pruning will find them.

Records are laid out by entity and then by age. A record's `_position` in that order is what all other files hold.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from mdm_platform.digests import digest_of
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.layers import layers_of, removed_by
from mdm_platform.engines.sql import names
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.keys import blocks_sql, exclusives_of, numbered, ties_of
from mdm_platform.realtime.overlay import OVERLAY, write_places
from mdm_platform.realtime.queries import build_stored_features, profiles_sql, write_model_values
from mdm_platform.realtime.search import gather_referred, referring, write_words
from mdm_platform.realtime.storage import Rows, write_postings, write_rows
from mdm_platform.store import Store, files

Opened = TypeVar("Opened")

#: Raised when the files change.
_FORMAT = 5

_PLACED = """
select _rid, entity_id, source, source_id,
    cast(row_number() over (order by entity_id, _rid) - 1 as integer) as _position,
    cast(rank() over (order by entity_id) - 1 as integer) as _entity
from crosswalk"""

_DUPLICATES = """
with across as (
    select left_rid, right_rid, probability, weight
    from pairs join crosswalk as l on l._rid = left_rid join crosswalk as r on r._rid = right_rid
    where l.entity_id <> r.entity_id),
ends as (
    select left_rid as own, right_rid as other, probability, weight from across
    union all select right_rid, left_rid, probability, weight from across)
select own.entity_id as own_entity_id, other.entity_id, other.source, other.source_id, probability,
    own.source as own_source, own.source_id as own_id
from ends join crosswalk as own on own._rid = ends.own join crosswalk as other on other._rid = ends.other
order by own.entity_id, weight desc, other.entity_id, other._rid, own._rid"""

#: Holds the number of the snapshot that an index's base was built from.
_BASE_FILE = "base"
#: An overlay is built anew for each snapshot, so it may hold only so large a share of the entities.
_MOST_OVERLAID = 0.1
#: Every match takes dozens of these wide rows.
_PROFILES_AT_ONCE = 500_000


def open_cached(store: Store, basis: Basis, read: Callable[[Path], Opened]) -> Opened:
    """Build the index unless it is there, and `read` it. Its files may be deleted as soon as they are mapped."""
    with files.lock(store.root / f"index-{basis.name}.lock"):
        finished = store.erasures.last_finished()
        home = store.cache / str(basis.snapshot.number) / "live" / basis.name / _edition(store, basis, finished)
        with suppress(FileNotFoundError):
            return read(home)
        with store.scratch() as scratch:
            earlier = next(store.cache.glob(f"*/live/{basis.name}/{home.name}"), None)
            build_index(basis, scratch / "index", scratch, earlier)
            opened = read(scratch / "index")
            for older in store.cache.glob(f"*/live/{basis.name}"):
                files.remove(older)
            files.move_into_place(scratch / "index", home)
        # An erasure that began meanwhile may have cleared the cache before this index of its records arrived.
        if store.erasures.last_id() != finished:
            files.remove(home)
        return opened


def _edition(store: Store, basis: Basis, last_erasure: int) -> str:
    """Keys are DuckDB's hashes, which may change with its version."""
    makings = [_FORMAT, version("mdm-platform"), version("duckdb"), last_erasure, basis.can_match, basis.recipe]
    pins = basis.snapshot.manifest.pins
    makings += [pins.methods.get(basis.name), pins.models[basis.name], basis.conventions]
    return digest_of([*makings, store.catalogue.version], 16)


def build_index(basis: Basis, folder: Path, scratch: Path, earlier: Path | None = None) -> None:
    """`earlier` is another snapshot's index of the same edition, whose base this one shares if it can."""
    with DuckDBEngine(scratch, basis.settings.limits) as engine:
        by_entity = [table for table in ("golden", "golden_clean", "lineage") if basis.snapshot.has(basis.name, table)]
        basis.read(engine, "standardized", "crosswalk", "pairs", "id_registry", *by_entity)
        gather_referred(engine, basis)
        is_overlay = earlier is not None and _share_base(engine, basis, earlier, folder)
        own = folder / OVERLAY if is_overlay else folder
        own.mkdir()
        _write_small_files(engine, basis, own)
        if is_overlay:
            write_rows(engine, "select * from replaced order by entity_id", own / "replaced")
            for table in ("crosswalk", *by_entity):
                engine.create(table, f"select * from {table} semi join replaced using (entity_id)")
            engine.create("standardized", "select * from standardized semi join crosswalk using (_rid)")
        else:
            write_rows(engine, "select * from referred", own / "referred")
            (own / _BASE_FILE).write_text(str(basis.snapshot.number))
        engine.create("placed", _PLACED)
        _write_lookups(engine, basis, by_entity, own)
        write_words(engine, basis, own)
        if basis.can_match:
            _write_profiles(engine, basis, own)
            _write_rules(engine, basis, own)
            if not is_overlay:
                write_model_values(engine, own)
    if is_overlay:
        write_places(folder)


def _share_base(engine: DuckDBEngine, basis: Basis, earlier: Path, folder: Path) -> bool:
    """If that is worth it, link the base's files, and create `replaced`: the entities that may differ from it.

    Each entity that a run makes again is among the keys of the layer that it puts on `lineage`.
    """
    manifest = basis.snapshot.manifest
    summary = manifest.summaries[basis.name]["survivorship"]
    try:
        base, referred = int((earlier / _BASE_FILE).read_text()), Rows(earlier / "referred").table
        if not manifest.pins.methods.get(basis.name) or not summary["_layered_since"] <= base < manifest.number:
            return False
        engine.register("referred_before", referred)
        engine.create("renamed", """
            (select * from referred except select * from referred_before)
            union all (select * from referred_before except select * from referred)""")  # fmt: skip
        ids = ["select '' as entity_id where false", *referring(basis, "renamed", "golden.entity_id")]
        if keys := removed_by([layer for layer in layers_of(basis.table("lineage")) if layer.number > base]):
            ids.append(f"select entity_id from {engine.scan(keys)}")
        engine.create("replaced", f"select distinct entity_id from ({' union all '.join(ids)})")
        if engine.count("replaced") > _MOST_OVERLAID * summary["entities"]:
            return False
        shutil.copytree(earlier, folder, copy_function=files.link, ignore=shutil.ignore_patterns(OVERLAY))
    except OSError:  # Pruning or an erasure has just removed it.
        files.remove(folder)
        return False
    return True


def _write_small_files(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    """These are for all the entities, in an overlay too."""
    queries = {
        "former_ids": "select entity_id, successor from id_registry where status <> 'live' order by entity_id",
        "duplicates": _DUPLICATES,
    }
    if basis.snapshot.has(basis.name, "merged_keys"):
        basis.read(engine, "merged_keys")
        queries["merged_keys"] = "select source || ':' || source_id as key, survivor_id from merged_keys order by key"
    for file, sql in queries.items():
        write_rows(engine, sql, folder / file)
    if basis.can_match:
        generic = [f"select 0 as _rid, key from ({tie.generic})" for tie in ties_of(basis.entity) if tie.generic]
        write_postings(engine, f"select key, 0 as _position from ({numbered(generic)})", folder / "generic")


def _write_lookups(engine: DuckDBEngine, basis: Basis, by_entity: list[str], folder: Path) -> None:
    values = names(["source", "source_id", "_rid", "_created_at", "_updated_at", *basis.entity.fields], "standardized")
    queries = {
        "records": f"select entity_id, {values} from standardized join placed using (_rid) order by _position",
        "entities": "select _entity from placed order by _position",
        "record_keys": "select source || ':' || source_id as key, _position from placed order by key",
        "folded_keys": "select lower(source_id) as key, _position from placed order by key, _position",
    }
    for table in by_entity:
        queries[table] = f"select entity_id, * exclude (entity_id) from {table} order by entity_id"
    for file, sql in queries.items():
        write_rows(engine, sql, folder / file)


def _write_profiles(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    build_stored_features(engine, basis)
    write_rows(engine, f"""
        select profiles.* from ({profiles_sql(basis.recipe)}) as profiles join placed using (_rid)
        order by placed._position""", folder / "profiles", _PROFILES_AT_ONCE)  # fmt: skip
    write_rows(engine, "select * from standardized limit 0", folder / "standardized")
    write_postings(engine, _positioned(blocks_sql(basis)), folder / "blocks")
    engine.drop("features")


def _write_rules(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    ties = ties_of(basis.entity)
    write_postings(engine, _positioned(numbered([tie.held for tie in ties])), folder / "ties")
    held = numbered([exclusive.held for exclusive in exclusives_of(basis)])
    write_rows(engine, f"""
        select distinct entity_id, number, key from ({held}) join placed using (_rid)
        order by entity_id""", folder / "exclusive")  # fmt: skip


def _positioned(keyed: str) -> str:
    return f"select key, _position from ({keyed}) join placed using (_rid)"
