"""Splits delimited text into rows, one at a time, so that a broken row costs no other."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from mdm_platform.connectors.files.limits import MAX_ROW_CHARACTERS
from mdm_platform.errors import InputError

#: Each unclosed quote has the lines after it read twice. So many more than the file has, and it is hopeless.
_MOST_LINES_REREAD = 2_000_000


class Row(NamedTuple):
    line: int
    cells: list[str]
    fault: str | None = None


class Splitter:
    """Takes lines from blocks of text. It reads ahead only to close a quote."""

    def __init__(self, blocks: Iterator[str], delimiter: str) -> None:
        self.line = 1
        self._blocks = blocks
        self._delimiter = delimiter
        self._lines: deque[str] = deque()
        self._taken: list[str] = []
        self._reread = 0
        self._space_after_quote = re.compile(f'" +(?={re.escape(delimiter)}|$)')
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARACTERS))

    def rows(self, block: str) -> Iterator[Row]:
        """The rows of a block, and of any further block into which its last row runs."""
        self._queue(block)
        while self._lines:
            text = self._lines.popleft()
            self._taken = [text]
            yield self._quoted_row(text) if '"' in text else Row(self.line, text.split(self._delimiter))
            self.line += len(self._taken)

    def _queue(self, block: str) -> None:
        self._lines.extend(block.split("\n")[:-1])

    def _quoted_row(self, text: str) -> Row:
        for first in self._readings(text):
            reader = csv.reader(self._from(first), delimiter=self._delimiter, skipinitialspace=True, strict=True)
            try:
                return Row(self.line, next(reader))
            except csv.Error:
                self._put_back()
        # Paired quotes inside an unquoted cell, as in `"Doc" Brown`, are part of its text.
        return Row(self.line, text.split(self._delimiter), "a quote is never closed" if text.count('"') % 2 else None)

    def _readings(self, text: str) -> Iterator[str]:
        yield text
        if self._space_after_quote.search(text):
            yield self._space_after_quote.sub('"', text)

    def _put_back(self) -> None:
        self._reread += len(self._taken) - 1
        if self._reread > _MOST_LINES_REREAD + 2 * self.line:
            raise InputError(f"its quotes do not pair up, as in line {self.line}. Export it again.")
        self._lines.extendleft(reversed(self._taken[1:]))
        del self._taken[1:]

    def _from(self, first: str) -> Iterator[str]:
        yield first + "\n"
        length = 0
        while length <= MAX_ROW_CHARACTERS:
            if not self._lines:
                self._queue(next(self._blocks, ""))
            if not self._lines:
                return
            self._taken.append(self._lines.popleft())
            length += len(self._taken[-1]) + 1
            yield self._taken[-1] + "\n"
