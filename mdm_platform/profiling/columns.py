"""A column as profiling sees it: a header and a sample of values."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mdm_platform.connectors.files import read_sample, source_name
from mdm_platform.errors import InputError
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.folding import fold, phrase

SAMPLE_ROWS = 5_000
_EXAMPLES = 200
_LONGEST_VALUE = 300


@dataclass(frozen=True, eq=False)
class Column:
    source: str
    header: str
    values: list[str]
    """The sample's values, without blanks."""

    @cached_property
    def words(self) -> list[str]:
        return re.findall("[a-z]+|[0-9]+", fold(split_camel_case(self.header)))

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

    def share(self, test: Callable[[str], object]) -> float:
        return sum(1 for value in self.examples if test(value)) / max(len(self.examples), 1)

    def overlap(self, other: "Column") -> float:
        """The share of the less varied column's values that the other holds too."""
        return len(self.distinct & other.distinct) / max(min(len(self.distinct), len(other.distinct)), 1)

    def mentions(self, phrases: Collection[str]) -> bool:
        spaced = f" {' '.join(self.words)} "
        return any(f" {each} " in spaced for each in phrases)


def split_camel_case(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", header)


def sample_columns(file: Path) -> list[Column]:
    sample = read_sample(file, rows=SAMPLE_ROWS)
    if not sample.column_names:
        raise InputError(f"{file} has no columns to profile. Give a file with a header and some rows.")
    return [
        Column(source_name(file), header, [value[:_LONGEST_VALUE] for value in values.drop_null().to_pylist()])
        for header, values in zip(sample.column_names, sample.columns, strict=True)
    ]
