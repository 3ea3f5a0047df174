"""Checks everything stored against the checksums that it was written with."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import sqlalchemy as sa

from mdm_platform.store import checksums
from mdm_platform.store.checksums import Damage, DamageError
from mdm_platform.store.database import SQLITE_FILE
from mdm_platform.store.store import Store


def find_damage(store: Store) -> dict[Path, list[Damage]]:
    """For each damaged load, snapshot or model, by its folder, and for the control database."""
    with store.writer_lock():
        checksums.forget()
        folders = [load.folder for load in store.loads.all()] + [each.folder for each in store.snapshots.as_stored()]
        found = {folder: list(damage_to(folder)) for folder in (*folders, *store.models.folders())}
        for folder, damage in store.mirror.damage() if store.mirror else ():
            found[folder] = [*(other for other in found.get(folder, ()) if other.file != damage.file), damage]
        found[store.root / SQLITE_FILE] = list(_damage_to_database(store.database, store.root / SQLITE_FILE))
    return {place: damage for place, damage in found.items() if damage}


def damage_to(folder: Path) -> Iterator[Damage]:
    try:
        if not checksums.listing(folder):
            yield Damage(folder / checksums.LIST_FILE if folder.is_dir() else folder, "is missing")
            return
        yield from checksums.damage_in(folder)
    except DamageError as error:
        yield error.damage


def require_sound(found: Iterable[Iterable[Damage]]) -> None:
    for damage in (damage for each in found for damage in each):
        raise DamageError(damage)


def _damage_to_database(database: sa.Engine, file: Path) -> Iterator[Damage]:
    if database.dialect.name == "sqlite":
        with database.connect() as connection:
            if connection.exec_driver_sql("pragma integrity_check(1)").scalar() != "ok":
                yield Damage(file, "fails SQLite's check of its integrity")
