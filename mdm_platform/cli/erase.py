"""`mdm erase`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mdm_platform.cli.context import open_state, refresh_copies, user_name
from mdm_platform.cli.display import console, output, printable
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption
from mdm_platform.errors import InputError, MdmError
from mdm_platform.records import Record

if TYPE_CHECKING:
    from mdm_platform.stewardship.erase import Targets
    from mdm_platform.store import Store

_SHOWN_VALUES = 4


def register(app: typer.Typer) -> None:
    app.command()(erase)


def erase(
    record: Annotated[
        str | None, typer.Argument(metavar="SOURCE:ID", help="Any record of the entity, or its ID.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    who: Annotated[str | None, typer.Option(help="Who erases, for the log.", show_default="your user name")] = None,
    log: Annotated[bool, typer.Option("--log", help="List the erasures so far.")] = False,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Remove a record's whole entity from everything stored, and keep its records out of later loads."""
    from mdm_platform.stewardship import erase as erasing

    opened, store = open_state(project)
    if log:
        _show_log(store)
        return
    if record is None:
        raise InputError("Name a record of the entity to erase, such as crm:1042.")
    if erasing.finish_erasures(opened, store):
        console.print("Finished an erasure that had been interrupted.")
        refresh_copies(opened, store)
    named = Record.parse(record) if ":" in record else erasing.record_of_id(opened, store, record)
    named = Record(store.catalogue.feed_named(named.source), named.id)
    if entity and opened.entity_of(named.source) != opened.entity_name(entity):
        raise InputError(f"The source '{named.source}' does not feed '{entity}'. Nothing was erased.")
    if named.source in opened.settings.owners.keys() - opened.local.settings.owners.keys():
        raise InputError(
            f"'{named.source}' is resolved in the warehouse. Delete the rows from its source tables, then run."
        )
    for failure in erasing.load_waiting(opened, store):
        console.print(f"Some waiting rows could not be loaded. Erased keys will be dropped from them. {failure}")
    # Runs go on while someone reads the question, so the answer counts only for the records that were shown.
    confirmed = None if yes else _confirmed(erasing.find_targets(opened, store, named))
    with store.writer_lock():
        if confirmed:
            erasing.load_waiting(opened, store)
        targets = erasing.find_targets(opened, store, named)
        if confirmed is None:
            _show(targets, with_values=False)
        elif confirmed.values.keys() != targets.values.keys():
            raise MdmError("A run has changed this entity's records meanwhile. Nothing was erased. Try again.")
        erasing.erase(opened, store, targets, who or user_name())
        console.print("Erased. Your source files, merge lists, exports and backups are not touched.")
        refresh_copies(opened, store)


def _confirmed(targets: "Targets") -> "Targets":
    _show(targets, with_values=True)
    console.print("Erase these from every load and snapshot? This cannot be undone. [y/N] ", end="")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise MdmError("Nothing was erased. Answer yes, or give --yes.")
    return targets


def _show(targets: "Targets", *, with_values: bool) -> None:
    """Nobody watches a script, and its output goes to logs."""

    members = targets.members
    console.print(f"{targets.scope.entity} {members.entity_id or '(not yet published)'}:")
    for record, values in targets.values.items():
        note = (
            " (not live)" if record in targets.scope.records else " (some versions only; the others are someone else's)"
        )
        shown = f"  {', '.join(values[:_SHOWN_VALUES])}" if with_values else ""
        console.print(f"  {printable(f'{record}{shown}')}{'' if record in members.live else note}")


def _show_log(store: "Store") -> None:
    for erasure in store.erasures.all():
        unfinished = "" if erasure.work is None else "  (unfinished: the next run completes it)"
        output.print(
            f"{erasure.id:>4}  {erasure.erased_at:%Y-%m-%d %H:%M}  {erasure.who}: "
            f"{erasure.entity} {erasure.entity_id or '(no ID)'}, records: {erasure.record_count:,}{unfinished}"
        )
