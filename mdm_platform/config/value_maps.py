"""Reads the reference data that a field's `map` names."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from mdm_platform.config.encodings import decode
from mdm_platform.config.fields import map_key
from mdm_platform.config.project import Settings
from mdm_platform.errors import InputError

#: Maps are part of the settings, which every snapshot keeps.
MAX_BYTES = 2_000_000

_HEADER = ("value", "standard")
_REMEDY = "Save it as CSV with the two columns `value` and `standard`."


def map_files(settings: Settings) -> tuple[str, ...]:
    """The files that `with_maps` would read, as mdm.yaml names them."""
    fields = (field for entity in settings.entities.values() for field in entity.fields.values())
    return tuple(sorted({field.map for field in fields if isinstance(field.map, str)}))


def with_maps(settings: Settings, folder: Path) -> Settings:
    """Puts each map file's contents in place of its name, so that a change to them is a change of settings."""
    entities = {}
    for entity_name, entity in settings.entities.items():
        fields = {
            name: field.model_copy(update={"map": _read_map(folder / field.map, name, settings.region)})
            for name, field in entity.fields.items()
            if isinstance(field.map, str)
        }
        entities[entity_name] = entity.model_copy(update={"fields": entity.fields | fields})
    return settings.model_copy(update={"entities": entities})


def _read_map(path: Path, field: str, region: str | None) -> dict[str, str]:
    what = f"{path}, the map of '{field}',"
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{what} cannot be read: {error.strerror}. Its path starts at the project's folder.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{what} is larger than {MAX_BYTES:,} bytes, the limit for a map. Shorten it, or use `clean`.")
    try:
        text = decode(data, region)
    except InputError:
        raise InputError(f"{what} is not text in UTF-8, UTF-16 or the region's code page. Save it as UTF-8.") from None
    standards: dict[str, str] = {}
    first: dict[str, tuple[int, str]] = {}
    for line, value, standard in _rows(text, what):
        first_line, first_standard = first.setdefault(map_key(value), (line, standard))
        if standard != first_standard:
            raise InputError(f"{what} gives one value two standards, in lines {first_line} and {line}. Keep one.")
        standards[value] = standard
    return standards


def _rows(text: str, what: str) -> Iterator[tuple[int, str, str]]:
    """Each line's number, value and standard. Further columns, such as a note, are ignored."""
    delimiter = re.search(r"[,;\t|]", text)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter[0] if delimiter else ",", strict=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    try:
        header = [cell.lower() for cell in next(rows, [])]
        if missing := [column for column in _HEADER if column not in header]:
            raise InputError(f"{what} has no column '{missing[0]}' in its first line. {_REMEDY}")
        for row in rows:
            if any(row[len(header) :]):
                raise InputError(
                    f"{what} has more cells in line {reader.line_num} than in its header. "
                    "Put quotes around a value that holds the separator."
                )
            cells = dict(zip(header, row, strict=False))
            if cells.get("value"):
                yield reader.line_num, cells["value"], cells.get("standard", "")
    except csv.Error as error:
        raise InputError(f"{what} is not CSV in line {reader.line_num}: {error}. {_REMEDY}") from None
