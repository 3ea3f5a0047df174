"""`mdm init`, and the options that `mdm resolve` shares with it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mdm_platform.cli.display import console
from mdm_platform.cli.options import HERE, ProjectOption
from mdm_platform.errors import InputError

if TYPE_CHECKING:
    from mdm_platform.profiling import Choices

Word = TypeVar("Word", bound=str)

KindOption = Annotated[
    str | None, typer.Option("--kind", metavar="KIND", help="person, organization, location or product.")
]
KeyOption = Annotated[str | None, typer.Option("--key", metavar="COLUMN", help="The column that identifies a row.")]
FieldOption = Annotated[
    list[str] | None,
    typer.Option("--field", metavar="COLUMN=TYPE", help="A column's type, in each file that has it. Repeatable."),
]
UniqueOption = Annotated[
    list[str] | None,
    typer.Option("--unique", metavar="SOURCE", help="A source with no duplicates of its own. Repeatable."),
]
RegionOption = Annotated[
    str | None,
    typer.Option("--region", metavar="CC", help="A country code, for phone numbers and the order of day and month."),
]


def choices_from(
    kind: str | None, key: str | None, field: list[str] | None, unique: list[str] | None, region: str | None
) -> "Choices":
    from pydantic import TypeAdapter, ValidationError

    from mdm_platform.config.base import Region
    from mdm_platform.config.fields import FIELD_TYPES, KINDS
    from mdm_platform.profiling import Choices

    types = {}
    for setting in field or []:
        column, _, chosen = setting.rpartition("=")
        if not column:
            raise InputError(f"--field: '{setting}' is not COLUMN=TYPE. Write it like --field 'E-mail=email'.")
        types[column] = _one_of(chosen, FIELD_TYPES, "--field", "a field type")
    try:
        region = TypeAdapter(Region).validate_python(region) if region else None
    except ValidationError as error:
        raise InputError(f"--region: {error.errors()[0]['ctx']['error']}") from None
    return Choices(_one_of(kind, KINDS, "--kind", "a kind") if kind else None, key, types, unique or [], region)


def _one_of(word: str, choices: tuple[Word, ...], option: str, what: str) -> Word:
    from mdm_platform.config.base import not_one_of

    for choice in choices:
        if choice == word.strip().lower():
            return choice
    raise InputError(f"{option}: {not_one_of(word, choices, what)}")


@contextmanager
def settings_for(folder: Path, files: Sequence[Path], choices: "Choices", entity: str | None) -> Iterator[None]:
    """Writes or extends mdm.yaml so that it covers the files, and says what was decided.

    Wrong input undoes that: settings that were inferred from it would overrule the options of the next attempt.
    """
    from mdm_platform.config.loading import load_project
    from mdm_platform.config.project import CONFIG_FILE
    from mdm_platform.profiling import SCHEMA_FILE, add_sources
    from mdm_platform.store.files import write_text

    settings = folder / CONFIG_FILE
    before = settings.read_bytes() if settings.is_file() else None
    if before is None:
        _create(folder, files, choices, entity)
    else:
        _show(add_sources(load_project(folder), files, choices, entity))
    try:
        yield
    except InputError:
        if before is None:
            settings.unlink(missing_ok=True)
            (folder / SCHEMA_FILE).unlink(missing_ok=True)
            console.print(f"Removed {settings} again. To edit it before a run, write it with `mdm init`.")
        elif settings.read_bytes() != before:
            write_text(settings, before.decode())
            console.print(f"Put {settings} back as it was.")
        raise


def _create(folder: Path, files: Sequence[Path], choices: "Choices", entity: str | None) -> None:
    from mdm_platform.config.project import CONFIG_FILE
    from mdm_platform.profiling import create_project, summary_of

    proposal = create_project(folder, files, choices, entity)
    _show([f"Wrote {folder / CONFIG_FILE}:", *summary_of(proposal)])


def _show(lines: Iterable[str]) -> None:
    """Headers may hold terminal escapes."""
    for line in lines:
        console.print("".join(letter if letter.isprintable() else " " for letter in line))


def register(app: typer.Typer) -> None:
    @app.command()
    def init(
        files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Each file is a source, named after it.")],
        project: ProjectOption = HERE,
        entity: Annotated[
            str | None, typer.Option(metavar="NAME", help="Make the files one type of this name.")
        ] = None,
        kind: KindOption = None,
        key: KeyOption = None,
        field: FieldOption = None,
        unique: UniqueOption = None,
        region: RegionOption = None,
    ) -> None:
        """Profile some files and write an mdm.yaml for them. What is not given is inferred."""
        _create(project, files, choices_from(kind, key, field, unique, region), entity)
        console.print("Check it, then run `mdm run`" + ("." if project == HERE else " with the same --project."))
