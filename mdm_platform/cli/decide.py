"""`mdm decide`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdm_platform.cli.context import open_state, user_name
from mdm_platform.cli.display import console, output, printable
from mdm_platform.cli.options import HERE, EntityOption, ProjectOption
from mdm_platform.errors import InputError
from mdm_platform.records import Record

if TYPE_CHECKING:
    from mdm_platform.stewardship.decisions.desk import Desk
    from mdm_platform.store import Store
    from mdm_platform.store.decisions import LogRow

_FORMS = {
    "match": "match A:1 B:2",
    "no-match": "no-match A:1 B:2",
    "move": "move A:1 ENTITY|new",
    "admit": "admit A:1...|all",
    "primary": "primary A:1",
    "parent": "parent ENTITY ENTITY|none",
    "override": "override ENTITY FIELD VALUE",
    "undo": "undo NUMBER|FIRST-LAST...",
    "log": "log",
}
_USAGE = f"Write one of: {'; '.join(f'mdm decide {form}' for form in _FORMS.values())}; mdm decide --file FILE."


def register(app: typer.Typer) -> None:
    app.command()(decide)


def decide(
    words: Annotated[list[str] | None, typer.Argument(metavar="DECISION", show_default=False)] = None,
    file: Annotated[
        Path | None,
        typer.Option(help="Rows of left_source,left_id,right_source,right_id,decision. All are recorded, or none."),
    ] = None,
    reason: Annotated[str, typer.Option(help="Why, for the log.", show_default=False)] = "",
    who: Annotated[str | None, typer.Option(help="Who decides.", show_default="your user name")] = None,
    primary: Annotated[
        str | None, typer.Option(metavar="A:1", help="For a match: the record whose ID and values are kept.")
    ] = None,
    until_changed: Annotated[
        bool, typer.Option("--until-changed", help="For an override: end it when the sources change the value.")
    ] = False,
    project: ProjectOption = HERE,
    entity: EntityOption = None,
) -> None:
    """Record a steward's decision. The next run applies it.

    \b
    match A:1 B:2                 these are one entity
    no-match A:1 B:2              these are never one entity
    move A:1 ENTITY|new           move a record, or assign a pending one
    admit A:1...|all              let pending records in, for the matcher to place
    parent ENTITY ENTITY|none     put an entity under another, or make it a root
    primary A:1                   keep this record's ID and values in a merge
    override ENTITY FIELD VALUE   set a golden value; '' blanks it
    undo NUMBER|FIRST-LAST...     take decisions back
    log                           list the decisions

    ENTITY is an entity ID, or one of its records as SOURCE:ID.
    """
    from mdm_platform.stewardship.decisions.desk import Desk

    words = words or []
    if bool(words) == bool(file):
        raise InputError(_USAGE)
    if (primary and words[:1] != ["match"]) or (until_changed and words[:1] != ["override"]):
        raise InputError("--primary goes with match, and --until-changed with override.")
    loaded, store = open_state(project)
    entity_name = loaded.entity_name(entity) if entity else None
    desk = Desk(loaded, store, who or user_name(), entity_name=entity_name)
    if words == ["log"]:
        _show_log(store, entity_name)
    elif file:
        _confirm(desk.decide_file(file, why=reason))
    elif words[0] == "undo" and words[1:]:
        _confirm(desk.undo(_numbers(words[1:], store.decisions.last_id()), why=reason))
    elif words == ["admit", "all"]:
        _confirm(desk.admit(desk.waiting(), why=reason), otherwise="No record is waiting")
    elif words[0] == "admit" and words[1:]:
        _confirm(desk.admit([Record.parse(word) for word in words[1:]], why=reason))
    else:
        _confirm([_decide(desk, words, reason, primary, until_changed)])


def _decide(desk: "Desk", words: list[str], why: str, primary: str | None, until_changed: bool) -> "LogRow":
    match words:
        case ["match", left, right]:
            preferred = Record.parse(primary) if primary else None
            return desk.match(Record.parse(left), Record.parse(right), primary=preferred, why=why)
        case ["no-match", left, right]:
            return desk.no_match(Record.parse(left), Record.parse(right), why=why)
        case ["move", record, to] if to:
            return desk.move(Record.parse(record), None if to == "new" else to, why=why)
        case ["primary", record]:
            return desk.make_primary(Record.parse(record), why=why)
        case ["parent", entity, parent] if parent:
            return desk.set_parent(entity, None if parent == "none" else parent, why=why)
        case ["override", entity, field, value]:
            return desk.override(entity, field, value, until_changed=until_changed, why=why)
    raise InputError(f"Write: mdm decide {_FORMS[words[0]]}" if words[0] in _FORMS else _USAGE)


def _numbers(words: list[str], last: int) -> list[int]:
    numbers: list[int] = []
    for word in words:
        span = re.fullmatch(r"(\d{1,12})(?:-(\d{1,12}))?", word)
        if not span or not int(span[1]) <= int(span[2] or span[1]) <= last:
            raise InputError(f"There is no decision {word}. `mdm decide log` lists them.")
        numbers += range(int(span[1]), int(span[2] or span[1]) + 1)
    return numbers


def _confirm(rows: Sequence["LogRow"], otherwise: str = "The file holds no decisions") -> None:
    from mdm_platform.stewardship.decisions.journal import present

    if len(rows) == 1:
        console.print(f"Decision {rows[0].id}: {present(rows[0]).description}. `mdm run` applies it.")
    elif rows:
        console.print(f"Recorded decisions {rows[0].id}-{rows[-1].id}. `mdm run` applies them.")
    else:
        console.print(f"{otherwise}, so nothing was recorded.")


def _show_log(store: "Store", entity_name: str | None) -> None:
    from mdm_platform.stewardship.decisions.journal import read_journal

    logged = [row for row in read_journal(store) if entity_name in (None, row.entity_type)]
    for row in reversed(logged):
        reason = f" ({printable(row.reason)})" if row.reason else ""
        reason += f". {printable(row.note)}" if row.note else ""
        output.print(
            f"{row.id:>4}  {row.when:%Y-%m-%d %H:%M}  {row.status:<8}  {row.who}: {printable(row.description)}{reason}"
        )
    if not logged:
        console.print("No decisions have been made.")
