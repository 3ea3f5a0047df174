"""Writes an index's files from a snapshot, and keeps the latest on disk, where erasure and pruning will find them.

Records are laid out by entity and then by age. A record's `_position` in that order is what all other files hold.
"""

from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from mdm_platform.digests import digest_of
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.sql import names
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.keys import blocks_sql, exclusives_of, numbered, ties_of
from mdm_platform.realtime.queries import build_stored_features, profiles_sql, write_model_values
from mdm_platform.realtime.search import write_words
from mdm_platform.realtime.storage import write_postings, write_rows
from mdm_platform.store import Store, files

Opened = TypeVar("Opened")

#: Raised when the files change.
_FORMAT = 4

_PLACED = """
select _rid, entity_id, source, source_id,
    cast(row_number() over (order by entity_id, _rid) - 1 as integer) as _position,
    cast(rank() over (order by entity_id) - 1 as integer) as _entity
from crosswalk"""

_DUPLICATES = """
with ends as (
    select left_rid as own, right_rid as other, probability, weight from pairs
    union all select right_rid, left_rid, probability, weight from pairs)
select own.entity_id as own_entity_id, other.entity_id, other.source, other.source_id, probability,
    own.source as own_source, own.source_id as own_id
from ends join placed as own on own._rid = ends.own join placed as other on other._rid = ends.other
where own._entity <> other._entity
order by own._entity, weight desc, other._position, own._position"""


def open_cached(store: Store, basis: Basis, read: Callable[[Path], Opened]) -> Opened:
    """Build the index unless it is there, and `read` it. Its files may be deleted as soon as they are mapped."""
    with files.lock(store.root / f"index-{basis.name}.lock"):
        finished = store.erasures.last_finished()
        home = store.cache / str(basis.snapshot.number) / "live" / basis.name / _edition(store, basis, finished)
        with suppress(FileNotFoundError):
            return read(home)
        with store.scratch() as scratch:
            build_index(basis, scratch / "index", scratch)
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
    return digest_of([*makings, store.catalogue.version], 16)


def build_index(basis: Basis, folder: Path, scratch: Path) -> None:
    folder.mkdir()
    with DuckDBEngine(scratch, basis.settings.limits) as engine:
        basis.read(engine, "standardized", "crosswalk", "golden", "lineage", "pairs", "id_registry")
        engine.create("placed", _PLACED)
        _write_lookups(engine, basis, folder)
        write_words(engine, basis, folder)
        if basis.can_match:
            _write_profiles(engine, basis, folder)
            _write_rules(engine, basis, folder)


def _write_lookups(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    values = names(["source", "source_id", "_rid", "_created_at", "_updated_at", *basis.entity.fields], "standardized")
    queries = {
        "records": f"select entity_id, {values} from standardized join placed using (_rid) order by _position",
        "entities": "select _entity from placed order by _position",
        "record_keys": "select source || ':' || source_id as key, _position from placed order by key",
        "folded_keys": "select lower(source_id) as key, _position from placed order by key, _position",
        "golden": "select entity_id, * exclude (entity_id) from golden order by entity_id",
        "lineage": "select entity_id, * exclude (entity_id) from lineage order by entity_id",
        "former_ids": "select entity_id, successor from id_registry where status <> 'live' order by entity_id",
        "duplicates": _DUPLICATES,
    }
    if basis.snapshot.has(basis.name, "golden_clean"):
        basis.read(engine, "golden_clean")
        queries["golden_clean"] = "select entity_id, * exclude (entity_id) from golden_clean order by entity_id"
    if basis.snapshot.has(basis.name, "merged_keys"):
        basis.read(engine, "merged_keys")
        queries["merged_keys"] = "select source || ':' || source_id as key, survivor_id from merged_keys order by key"
    for file, sql in queries.items():
        write_rows(engine, sql, folder / file)


def _write_profiles(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    build_stored_features(engine, basis)
    write_model_values(engine, folder)
    write_rows(engine, f"""
        select profiles.* from ({profiles_sql(basis.recipe)}) as profiles join placed using (_rid)
        order by placed._position""", folder / "profiles")  # fmt: skip
    write_rows(engine, "select * from standardized limit 0", folder / "standardized")
    write_postings(engine, _positioned(blocks_sql(basis)), folder / "blocks")
    engine.drop("features")


def _write_rules(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    ties = ties_of(basis.entity)
    write_postings(engine, _positioned(numbered([tie.held for tie in ties])), folder / "ties")
    generic = [f"select 0 as _rid, key from ({tie.generic})" for tie in ties if tie.generic]
    write_postings(engine, f"select key, 0 as _position from ({numbered(generic)})", folder / "generic")
    held = numbered([exclusive.held for exclusive in exclusives_of(basis)])
    write_rows(engine, f"""
        select distinct entity_id, number, key from ({held}) join placed using (_rid)
        order by entity_id""", folder / "exclusive")  # fmt: skip


def _positioned(keyed: str) -> str:
    return f"select key, _position from ({keyed}) join placed using (_rid)"
