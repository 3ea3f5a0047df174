"""JSON and JSON Lines. Numbers keep the digits that were written, and nested objects become dotted columns."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from mdm_platform.connectors.files.decoding import read_lines, read_text
from mdm_platform.connectors.files.headers import column_names, count_expected
from mdm_platform.connectors.files.limits import (
    MAX_JSON_OBJECT_CHARACTERS,
    MAX_NESTING,
    check_columns,
    check_nesting,
)
from mdm_platform.connectors.files.rows import BATCH_ROWS, Malformed, Piece, text_batch
from mdm_platform.errors import InputError


class _Number(str):
    """A number as it was written."""


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=lambda _: None, strict=False)
_SPACE = re.compile(r"\s*")
_MEMBER = re.compile(r'"([^"]*)"\s*:\s*(?:"([^"]*)"|([-\w.]+))')
_IN_LIST = re.compile(r"\.\d\.")
_SURROGATE = re.compile("[\ud800-\udfff]")
#: Lists that web APIs put beside the rows.
_NOT_ROWS = {"links", "_links", "errors", "warnings", "messages"}
#: So many objects of a list also become columns, as APIs list a contact's email addresses and phone numbers.
_LISTED_OBJECTS = 2

_Document = tuple[int, Any]


def read_json(path: Path, encoding: str, expected: Sequence[str]) -> Iterator[Piece]:
    """An array of objects, an object that wraps one, or objects one after another."""
    head = next(read_text(path, encoding)).lstrip()
    if not head:
        raise InputError("it is empty. Export it again; a file with no rows holds `[]`.")
    documents = _lines(path, encoding) if _is_line_by_line(head) else _Scanner(read_text(path, encoding)).rows(expected)
    try:
        while some := list(islice(documents, BATCH_ROWS)):
            yield from _pieces(some)
    except RecursionError:
        check_nesting(MAX_NESTING + 1)


def _is_line_by_line(head: str) -> bool:
    """Only then can a broken row be passed over, since the next line starts afresh."""
    lines = [line.rstrip(", \t") for line in head.split("\n", 20)[:20] if line.strip()]
    whole = sum(line.startswith("{") and line.endswith("}") for line in lines)
    wrapped = not lines or lines[0].endswith(("[", "{")) or head.startswith("[")
    return not wrapped and len(lines) > 1 and whole >= len(lines) / 2


def _lines(path: Path, encoding: str) -> Iterator[_Document]:
    lines = (line for block in read_lines(path, encoding) for line in block.split("\n")[:-1])
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                yield number, _DECODER.decode(line.rstrip(", \t"))
        except json.JSONDecodeError as error:
            members = _MEMBER.findall(line)
            cells, header = [text or bare for _, text, bare in members], [name for name, *_ in members]
            yield number, Malformed(number, f"it is not valid JSON at character {error.colno}", cells, header)


class _Scanner:
    """Decodes one value at a time from blocks of text."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._text = ""
        self._position = 0
        self._line = 1

    def rows(self, expected: Sequence[str]) -> Iterator[_Document]:
        first = True
        while mark := self._peek():
            if mark == "[":
                yield from self._items()
            else:
                line, value = self._value()
                rows = _unwrapped(value, expected) if first and not self._peek() else [value]
                yield from ((line, row) for row in rows)
            first = False

    def _items(self) -> Iterator[_Document]:
        self._advance(self._position + 1)
        while self._peek() != "]":
            yield self._value()
            if self._peek() == ",":
                self._advance(self._position + 1)
            elif self._peek() != "]":
                raise _invalid(self._line)
        self._advance(self._position + 1)

    def _value(self) -> _Document:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or len(self._text) - error.pos < 16
                if not cut_short or not self._read_more():
                    raise _invalid(self._line + error.doc.count("\n", self._position, error.pos)) from None
            else:
                line = self._line
                self._advance(end)
                return line, value

    def _peek(self) -> str:
        while True:
            space = _SPACE.match(self._text, self._position)
            self._advance(space.end() if space else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Doubles the unread text, so that a long value is not parsed again for every block."""
        unread = len(self._text) - self._position
        if unread > MAX_JSON_OBJECT_CHARACTERS:
            raise InputError(
                f"line {self._line} starts an object longer than the limit of {MAX_JSON_OBJECT_CHARACTERS:,} "
                "characters. Supply the rows as an array or as JSON Lines."
            )
        more = ""
        for block in self._blocks:
            more += block
            if len(more) > min(unread, MAX_JSON_OBJECT_CHARACTERS - unread):
                break
        if more:
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)


def _invalid(line: int) -> InputError:
    return InputError(f"line {line} is not valid JSON. Correct it, or export the file again if it was cut short.")


def _unwrapped(value: Any, expected: Sequence[str]) -> list[Any]:
    """The rows of `{"count": 2, "data": [{...}, {...}]}`. Any other lone object is one row."""
    if not isinstance(value, dict) or count_expected(list(value), expected) > len(expected) / 2:
        return [value]
    members = [item for name, item in value.items() if name not in _NOT_ROWS]
    if len(members) == 1 and isinstance(members[0], dict):
        rows = _unwrapped(members[0], expected)
        return [value] if rows == members else rows
    lists = [item for item in members if isinstance(item, list) and all(isinstance(row, dict) for row in item)]
    if sum(map(bool, lists)) > 1:
        raise InputError("it holds several lists of objects. Supply the rows of one as an array or as JSON Lines.")
    return max(lists, key=len) if lists else [value]


def _pieces(documents: list[_Document]) -> Iterator[Piece]:
    rows, lines = [], []
    keys: dict[str, Any] = {}
    for line, document in documents:
        if isinstance(document, dict):
            rows.append(_flatten(document, "", 1, {}))
            lines.append(line)
            keys.update(rows[-1])
            check_columns(len(keys))
        else:
            yield document if isinstance(document, Malformed) else Malformed(line, "it is not a JSON object")
    # An object that is null in some rows is no column beside those inside it.
    for parent in {key.rpartition(".")[0] for key in keys if "." in key} & keys.keys():
        if all(row.get(parent) is None for row in rows):
            del keys[parent]
    if rows:
        columns = [_strings([row.get(key) for row in rows]) for key in keys]
        yield text_batch(column_names(_strings(list(keys)).to_pylist()), columns, pa.array(lines, pa.int64()))


def _flatten(document: dict[str, Any], prefix: str, depth: int, row: dict[str, str | None]) -> dict[str, str | None]:
    check_nesting(depth)
    for key, value in document.items():
        if value is None or isinstance(value, str):
            row[prefix + key] = value
        elif value in ([], {}):
            row[prefix + key] = None
        elif isinstance(value, dict):
            _flatten(value, f"{prefix}{key}.", depth + 1, row)
        else:
            row[prefix + key] = _written(value, depth + 1)
            is_outer_list = isinstance(value, list) and not _IN_LIST.search(prefix)
            for number, item in enumerate(value[:_LISTED_OBJECTS] if is_outer_list else (), start=1):
                if isinstance(item, dict):
                    _flatten(item, f"{prefix}{key}.{number}.", depth + 1, row)
    return row


def _written(value: Any, depth: int) -> str:
    if isinstance(value, list):
        check_nesting(depth)
        return "[" + ", ".join(_written(item, depth + 1) for item in value) + "]"
    if isinstance(value, dict):
        check_nesting(depth)
        return "{" + ", ".join(f"{_written(key, depth)}: {_written(value[key], depth + 1)}" for key in value) + "}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)


def _strings(values: list[str | None]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        # JSON can escape half a character, as happens where text is cut in the middle of an emoji.
        return pa.array([value and _SURROGATE.sub("\ufffd", value) for value in values], pa.string())
