"""Mends damaged state, losing as little as it can. Each step returns a sentence for each thing that it did."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from mdm_platform.config.project import Project
from mdm_platform.config.sources import Feed
from mdm_platform.errors import InputError
from mdm_platform.stages.staging import load_files, reading_of
from mdm_platform.stages.staging.erased import ErasedRows
from mdm_platform.store import Store, checksums, files, schema
from mdm_platform.store.checksums import sealed_folders
from mdm_platform.store.database import SQLITE_FILE, ensure_format, sqlite
from mdm_platform.store.loads import Load
from mdm_platform.store.verification import damage_to, find_damage


def put_back_copies(store: Store, backups: Sequence[Path]) -> Iterator[str]:
    """Only a file with the very checksum will do, so nothing that has since been erased can come back."""
    for folder in (folder for folder in find_damage(store) if folder.name.isdecimal()):
        if any(damage.file in (folder, folder / checksums.LIST_FILE) for damage in damage_to(folder)):
            yield from _put_back_list(store, folder, backups)
    # The draft shares the damaged files, and would not get the sound ones.
    store.drafts.discard()
    damaged = [(place, damage) for place, each in find_damage(store).items() for damage in each]
    sizes = {damage.checksum.partition(":")[0] for _, damage in damaged if damage.checksum}
    stored = (
        folder / name
        for root in (store.root, *backups)
        for folder in sealed_folders(root)
        for name in checksums.contents(folder)
    )
    copies = {checksums.checksum(file): file for file in stored if str(file.stat().st_size) in sizes}
    mended: dict[str, Path] = {}
    for place, damage in damaged:
        if damage.checksum in copies:
            with store.scratch() as scratch:
                # Snapshots that shared the file go on sharing it.
                if damage.checksum in mended:
                    files.link(str(mended[damage.checksum]), str(scratch / "copy"))
                else:
                    shutil.copyfile(copies[damage.checksum], scratch / "copy")
                checksums.replace(place, damage.file, scratch / "copy")
            mended[damage.checksum] = damage.file
            yield f"Put back {damage.file} from {copies[damage.checksum]}."
        elif damage.checksum is None and damage.file.suffix == ".parquet":
            files.remove(damage.file)
            yield f"Removed {damage.file}, which did not belong there."


def _put_back_list(store: Store, folder: Path, backups: Sequence[Path]) -> Iterator[str]:
    """A backup's list may name versions from before an erasure."""
    lists = (backup / folder.relative_to(store.root) / checksums.LIST_FILE for backup in backups)
    if folder.is_dir() and checksums.contents(folder):
        checksums.write_to_disk(folder, checksums.survey(folder))
        yield f"Listed the files in {folder} anew. They could only be opened, and not checked."
    elif not store.erasures.last_id() and (saved := next((file for file in lists if file.exists()), None)):
        folder.mkdir(exist_ok=True)
        checksums.write_to_disk(folder, checksums.listing(saved.parent))


def mend_loads(project: Project, store: Store) -> Iterator[str]:
    """Read a load's files again, if they are still as they were. Otherwise only a withdrawn load can be given up."""
    damaged = find_damage(store)
    for load in (load for load in store.loads.all() if load.folder in damaged):
        with store.scratch() as scratch:
            if again := _read_again(project, store, load, scratch):
                _replace_tables(project, store, load, again, scratch)
                yield f"Read load {load.id} of {load.name} again from {load.details.origin}."
            elif load.withdrawn or load.is_submitted:
                _replace_tables(project, store, load, None, scratch)
                _give_up(store, load)
                yield (
                    f"Gave up load {load.id} of {load.name}."
                    + " Its records wait for the next run." * load.is_submitted
                )


def _read_again(project: Project, store: Store, load: Load, scratch: Path) -> Load | None:
    """Into a state of its own, where nothing is taken for a repeat."""
    details, root = load.details, scratch / "state"
    originals = [store.root / stamp.path for stamp in details.stamps]
    if not originals or not all(file.is_file() for file in originals):
        return None
    root.mkdir()
    ensure_format(database := sqlite(root / SQLITE_FILE), root)
    feed = project.settings.feeds.get(load.name)
    if feed is None or reading_of(feed) != details.settings:
        feed = Feed.model_validate(details.settings)
    try:
        again = load_files(Store(root, database), load.name, feed, originals, load.as_of, settings=project.settings)
    except InputError:
        return None
    described = [(each.file_hash, each.columns, each.key_columns) for each in (details, again.details)]
    return again if described[0] == described[1] else None


def _replace_tables(project: Project, store: Store, load: Load, again: Load | None, scratch: Path) -> None:
    """Without the load as it was read again, the tables are empty."""
    built, screen = scratch / "load", ErasedRows(store, load.name, load.details.columns)
    part = f"{load.details.part}::bigint as _part"
    with store.reader(project.settings.limits) as engine:
        if again:
            for table in ("rows", "rejects", "clues"):
                engine.read(f"read_{table}", again.table(table))
        else:
            blanks = "".join(f", null::varchar as {cell}" for cell in screen.cells)
            engine.view(
                "read_rows",
                f"select '' as _key, 0::bigint as _digest, null::decimal(38, 9) as _version{blanks} limit 0",
            )
            engine.view("read_rejects", "select '' as file, 0::bigint as line, '' as reason limit 0")
            engine.view("read_clues", "select 0::bigint as reject, false as is_key, '' as digest limit 0")
        cells = "".join(f", {value} as {cell}" for cell, value in screen.cells.items())
        engine.write(
            f"select {part}, _key, _digest, _version{cells} from read_rows where not {screen.rows}", built / "rows"
        )
        engine.write("from read_rejects", built / "rejects")
        # Clues are hashes, in which an erased row can no longer be told.
        unerased = "false" if store.erasures.last_id() else "true"
        engine.write(f"select {part}, reject, is_key, digest from read_clues where {unerased}", built / "clues")
    if load.details.news_since:
        files.share(built / "rows", built / "news")
    checksums.place(built, load.folder)


def _give_up(store: Store, load: Load) -> None:
    with store.database.begin() as connection:
        connection.execute(schema.loads.update().filter_by(id=load.id).values(withdrawn=True, row_count=0))
        connection.execute(schema.submissions.update().filter_by(load_id=load.id).values(load_id=None))


def drop_models(store: Store) -> Iterator[str]:
    for folder in (folder for folder in find_damage(store) if folder.parent.parent == store.models.folder):
        checksums.discard(folder)
        yield f"Removed the model {folder}. A run takes the one before it, or trains another."


def prune_snapshots(store: Store) -> Iterator[str]:
    damaged = find_damage(store)
    if numbers := [snapshot.number for snapshot in store.snapshots.as_stored()[:-1] if snapshot.folder in damaged]:
        store.prune(numbers)
        yield f"Pruned the damaged snapshots: {', '.join(map(str, numbers))}."


def way_back(store: Store, place: Path) -> str:
    """What repairing one damaged load, snapshot or model would come to, where no copy of its files is found."""
    if place.name == SQLITE_FILE:
        return f"Move {store.root} away, and run `mdm restore` with your last backup."
    if place.parent == store.loads.folder:
        return (
            f"Load {place.name} is read again if its files are still where they were. Otherwise, to go on without "
            f"its rows, first run `mdm loads --withdraw {place.name}`."
        )
    if place.parent != store.snapshots.folder:
        return "This model is removed, and a run takes the one before it or trains another."
    if place != store.snapshots.as_stored()[-1].folder:
        return f"Snapshot {place.name} is pruned."
    return f"Snapshot {place.name} is the current one. A run makes its tables again, and then it is pruned."
