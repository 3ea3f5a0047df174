"""`mdm backup`, `mdm restore` and `mdm verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdm_platform.cli.context import open_state, refresh_copies
from mdm_platform.cli.display import console, output
from mdm_platform.cli.options import HERE, ProjectOption
from mdm_platform.errors import InputError, MdmError

if TYPE_CHECKING:
    from mdm_platform.config.project import Project
    from mdm_platform.store import Store


def register(app: typer.Typer) -> None:
    for command in (backup, restore, verify):
        app.command()(command)


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder for the backup.")], project: ProjectOption = HERE
) -> None:
    """Copy mdm.yaml, the loads, snapshots, models and control database, as of one moment, and check the copy."""
    from mdm_platform.stewardship.erase import finish_erasures
    from mdm_platform.store.backup import back_up

    opened, store = open_state(project)
    with store.writer_lock():
        finish_erasures(opened, store)
        current = store.snapshots.get()
        back_up(opened, store, folder)
    console.print(f"Backed up to {folder}, as of snapshot {current.number}. Every file has its checksum.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `mdm backup` wrote.")], project: ProjectOption = HERE
) -> None:
    """Restore a backup into a project that has no state yet, and repeat the erasures that came after it."""
    from mdm_platform.stewardship.erase import finish_erasures
    from mdm_platform.stewardship.erase.ledger import LEDGER_FILE, add_to_ledger, read_ledger
    from mdm_platform.store import backup

    backup.require_backup(folder)
    if (origin := backup.origin_of(folder)) and (erasures := read_ledger(origin / LEDGER_FILE)):
        project.mkdir(parents=True, exist_ok=True)
        add_to_ledger(project / LEDGER_FILE, erasures)
    backup.restore(project, folder)
    opened, store = open_state(project)
    console.print(f"Restored snapshot {store.snapshots.get().number}.")
    if repeated := finish_erasures(opened, store):
        console.print(f"Repeated the erasures that came after the backup: {repeated:,}.")
    elif not (project / LEDGER_FILE).exists():
        console.print(f"If anyone was erased after the backup, copy {LEDGER_FILE} from that project to this, and run.")
    refresh_copies(opened, store)


def verify(
    folder: Annotated[Path | None, typer.Argument(metavar="[BACKUP]", help="Check this backup instead.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Mend what is damaged.")] = False,
    backups: Annotated[
        list[Path] | None, typer.Option("--from", metavar="BACKUP", help="With --repair: take sound files from here.")
    ] = None,
    project: ProjectOption = HERE,
) -> None:
    """Check every stored file against its checksum. Exits with 1 if any is damaged, and gives the way back."""
    from mdm_platform.store.backup import damage_to_backup, require_backup

    if folder and repair:
        raise InputError(f"A backup cannot be repaired. To mend the project from it, give --repair --from {folder}.")
    if backups and not repair:
        raise InputError("--from needs --repair.")
    if folder:
        if damaged := damage_to_backup(folder):
            output.print("\n".join(map(str, damaged)))
            raise MdmError("This backup is damaged, and cannot be restored. Make another.")
        console.print("The backup is sound.")
        return
    for source in backups or ():
        require_backup(source)
    opened, store = open_state(project)
    with store.writer_lock():
        if repair:
            _repair(opened, store, backups or [])
        _report(store, after_repair=repair)


def _repair(project: "Project", store: "Store", backups: list[Path]) -> None:
    from mdm_platform.cli.materializing import load_and_run
    from mdm_platform.stewardship import repair
    from mdm_platform.store.verification import find_damage

    store.sweep()
    for sentence in (*repair.put_back_copies(store, backups), *repair.mend_loads(project, store)):
        console.print(sentence)
    for sentence in (dropped := list(repair.drop_models(store))):
        console.print(sentence)
    current, damaged = store.snapshots.current(), find_damage(store)
    if any(place.parent == store.loads.folder for place in damaged):
        return
    # The earlier snapshots may stand in for tables of the current one, so they go only after the run.
    if current and (current.folder in damaged or dropped):
        load_and_run(project, lambda *_: [], entity=None, full=False, accept=False)
    for sentence in repair.prune_snapshots(store):
        console.print(sentence)
    refresh_copies(project, store)


def _report(store: "Store", *, after_repair: bool) -> None:
    from mdm_platform.stewardship.repair import way_back
    from mdm_platform.store.verification import find_damage

    damaged = find_damage(store)
    for place, damage in damaged.items():
        output.print("\n".join(map(str, damage)))
        output.print(f"  Without a sound copy: {way_back(store, place)}")
    if damaged:
        raise MdmError(
            f"Stored state is {'still ' * after_repair}damaged. `mdm verify --repair` mends it, as said above. "
            "If you have a backup, add `--from BACKUP` to take sound copies from it, or use `mdm restore`."
        )
    loads, snapshots = len(store.loads.all()), len(store.snapshots.as_stored())
    console.print(f"All is sound: the control database, the models, loads: {loads:,}, snapshots: {snapshots:,}.")
