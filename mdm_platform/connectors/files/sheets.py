"""What a workbook's XML tells and its reader does not: a sheet's extent, and which numbers show leading zeros."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from mdm_platform.connectors.files.limits import (
    MAX_COLUMNS,
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_BYTES,
    check_columns,
    check_expansion,
)
from mdm_platform.errors import InputError

_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br=["\']([A-Z]+)(\d+)["\'][^<>]*(?<!/)>')
_STYLE = re.compile(rb'\ss=["\'](\d+)')
_BLOCK_BYTES = 4 << 20


@dataclass
class SheetSurvey:
    #: For each column's position, the rows whose number is shown padded with zeros, and to what width.
    padded: dict[int, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    rows: int = 0
    columns: int = 0


def check_workbook(path: Path) -> None:
    with ZipFile(path) as archive:
        expanded = sum(part.file_size for part in archive.infolist())
    check_expansion(path.stat().st_size, expanded)
    if expanded > MAX_WORKBOOK_BYTES:
        raise InputError(f"it decompresses to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")


def survey_sheet(path: Path, sheet: str) -> SheetSurvey:
    """Refuses a sheet that is too large to read: one stray cell far out makes the reader allocate all between."""
    survey = SheetSurvey()
    letters: set[bytes] = set()
    with ZipFile(path) as archive:
        widths = _zero_padded_styles(archive)
        for block in _blocks(archive, _part_of(archive, sheet)):
            cells = _CELL.findall(block)
            letters.update(column for column, _ in cells)
            survey.rows = max([survey.rows, *(int(row) for _, row in cells)])
            for cell in _CELL.finditer(block) if widths else ():
                if (style := _STYLE.search(cell[0])) and int(style[1]) in widths and b' t="s"' not in cell[0]:
                    survey.padded[_position(cell[1])][int(cell[2]) - 1] = widths[int(style[1])]
            survey.columns = max(map(_position, letters), default=-1) + 1
            check_columns(survey.columns)
            if survey.rows * survey.columns > MAX_SHEET_CELLS:
                raise InputError(
                    f"sheet '{sheet}' spans {survey.rows:,} rows and {survey.columns:,} columns, more than the limit "
                    f"of {MAX_SHEET_CELLS:,} cells. Delete stray cells beyond the table, or save it as CSV."
                )
    return survey


def _position(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = min(26 * number + letter - ord("A") + 1, MAX_COLUMNS + 1)
    return number - 1


def _blocks(archive: ZipFile, part: str) -> Iterator[bytes]:
    """A part's bytes, never cut inside a tag."""
    rest = b""
    with archive.open(part) as file:
        while block := file.read(_BLOCK_BYTES):
            whole, mark, rest = (rest + block).rpartition(b">")
            yield whole + mark


def _part_of(archive: ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    attributes = {entry.get("name"): entry.attrib for entry in sheets}[sheet]
    ids = [value for name, value in attributes.items() if name.endswith("}id")]
    target = {link.get("Id"): link.get("Target", "") for link in links}[ids[0]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _zero_padded_styles(archive: ZipFile) -> dict[int, int]:
    """The width of each cell style with a number format such as 00000."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in styles.iterfind("{*}numFmts/{*}numFmt")}
    used = [codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {number: len(code) for number, code in enumerate(used) if re.fullmatch("00+", code)}
