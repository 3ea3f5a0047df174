"""A file as profiling sees it: its columns, each with a header and a sample of values."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import LINE, Malformed, find_column, read_file, read_sample, source_name
from mdm_platform.errors import InputError
from mdm_platform.profiling import headers
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.folding import phrase

SAMPLE_ROWS = 5_000
_EXAMPLES = 200
_LONGEST_VALUE = 300
_PREFIX = re.compile(r"[^\W\d][\w ]*?(?: - |: |\.(?=\w))")
CUSTOMERS = headers.terms("customers")
_ID_WORDS = headers.terms("id_words")


@dataclass(frozen=True, eq=False)
class Column:
    source: str
    header: str
    cells: list[str | None]
    """One for each row of the sample."""
    prefix: str = ""
    """What most of the file's headers start with, as in "Person - Name"."""

    @property
    def label(self) -> str:
        return self.header.removeprefix(self.prefix) or self.header

    @cached_property
    def words(self) -> list[str]:
        return headers.words_of(self.label)

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def examples(self) -> list[str]:
        """Values from all over the sample, without placeholders."""
        spread = self.values[:: max(1, len(self.values) // _EXAMPLES)]
        return [value for value in spread if phrase(value) not in placeholders.IN_TEXT]

    @cached_property
    def distinct(self) -> frozenset[str]:
        return frozenset(phrase(value).replace(" ", "") for value in set(self.values)) - placeholders.IN_TEXT

    @property
    def variety(self) -> float:
        return len(self.distinct) / max(len(self.values), 1)

    @property
    def fill(self) -> float:
        """The share of rows with a value. A file with no rows is taken at its word."""
        return len(self.values) / len(self.cells) if self.cells else 1

    @property
    def uniqueness(self) -> float:
        """Like variety, for keys, in which case and punctuation count."""
        return len(set(self.values)) / max(len(self.values), 1)

    @property
    def never_repeats(self) -> bool:
        return len(set(self.values)) == len(self.values)

    @cached_property
    def shape(self) -> str:
        """The commonest arrangement of letters and digits."""
        shapes = Counter(re.sub("[0-9]", "9", re.sub("[a-z]", "a", value)) for value in sorted(self.distinct))
        return shapes.most_common(1)[0][0] if shapes else ""

    @cached_property
    def is_counter(self) -> bool:
        """Whether these are small or closely packed serial numbers, as any other system might also issue."""
        numbers = [int(value) for value in self.distinct if value.isdigit() and len(value) < 19]
        if not numbers or len(numbers) < len(self.distinct):
            return False
        return max(numbers) < 10_000 or max(numbers) - min(numbers) < 10 * len(numbers)

    @property
    def is_named_as_id(self) -> bool:
        """As "Customer No." and "ID cliente" are, but not "Number of orders"."""
        ends = ("".join(part) for size in (1, 2, 3) for part in (self.words[:size], self.words[-size:]))
        return not _ID_WORDS.isdisjoint(ends) and self.words[1:2] != ["of"]

    def share(self, test: Callable[[str], object]) -> float:
        return sum(1 for value in self.examples if test(value)) / max(len(self.examples), 1)

    def overlap(self, other: "Column") -> float:
        """The share of the less varied column's values that the other holds too."""
        return len(self.distinct & other.distinct) / max(min(len(self.distinct), len(other.distinct)), 1)

    def mentions(self, phrases: Collection[str]) -> bool:
        return headers.mentions(self.words, phrases)


@dataclass(frozen=True, eq=False)
class Sample:
    """The first rows of a file."""

    name: str
    """Its source's name."""
    file: Path | None
    """None if only the headers are known."""
    columns: list[Column]
    feed: Feed | None = None
    region: str | None = None
    _whole_columns: dict[Column, pa.ChunkedArray] = field(default_factory=dict)

    @cached_property
    def name_words(self) -> list[str]:
        return headers.words_of(self.name)

    @cached_property
    def noun(self) -> str:
        """What the file calls its rows: a kind of entity, "event", or "" if it does not say."""
        first = self.columns[0]
        is_own_id = first.is_named_as_id and first.uniqueness > 0.9
        # In "store_customers", the store only says whose customers they are.
        name = list(takewhile(lambda word: word.removesuffix("s") not in CUSTOMERS, reversed(self.name_words)))[::-1]
        said = [headers.words_of(first.prefix), name, first.words if is_own_id else []]
        # The last noun is the head of a phrase: account contacts are contacts.
        return next((nouns[-1] for nouns in map(headers.nouns_in, said) if nouns), "")

    def find(self, header: str) -> Column | None:
        by_header = {column.header: column for column in self.columns}
        found = find_column(header, by_header)
        return by_header[found] if found else None

    def batches(self) -> Iterator[pa.Table]:
        """The whole file. A batch has every column of the sample."""
        for piece in read_file(self.file, self.feed, region=self.region) if self.file else ():
            if not isinstance(piece, Malformed):
                batch = pa.table(piece).drop_columns(LINE)
                for header in {column.header for column in self.columns} - {*batch.column_names}:
                    batch = batch.append_column(header, pa.nulls(len(batch), pa.string()))
                yield batch

    def whole_column(self, column: Column) -> pa.ChunkedArray:
        if column not in self._whole_columns:
            is_all = len(column.cells) < SAMPLE_ROWS and all(len(value) < _LONGEST_VALUE for value in column.values)
            read = (chunk for batch in self.batches() for chunk in batch[column.header].chunks)
            self._whole_columns[column] = pa.chunked_array([column.cells] if is_all else list(read), pa.string())
        return self._whole_columns[column]


def take_sample(file: Path, region: str | None, *, name: str | None = None, feed: Feed | None = None) -> Sample:
    table, name = read_sample(file, feed, rows=SAMPLE_ROWS, region=region), name or source_name(file)
    if not table.column_names:
        raise InputError(f"{file} has no columns to profile. Give a file with a header and some rows.")
    prefix = _shared_prefix(table.column_names)
    columns = [
        Column(name, header, [cell and cell[:_LONGEST_VALUE] for cell in cells.to_pylist()], prefix)
        for header, cells in zip(table.column_names, table.columns, strict=True)
    ]
    return Sample(name, file, columns, feed, region)


def _shared_prefix(names: list[str]) -> str:
    prefixes = Counter(found[0] for name in names if (found := _PREFIX.match(name)))
    prefix, count = prefixes.most_common(1)[0] if prefixes else ("", 0)
    # "Address 1: City" and "billing.city" need their first part.
    meanings = headers.header_meanings(headers.words_of(prefix))
    return prefix if count > max(2, len(names) / 2) and "address" not in meanings else ""
