"""What the user has said about their files. It always wins over what is inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mdm_platform.config.base import not_one_of
from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.connectors.files import find_column
from mdm_platform.errors import InputError
from mdm_platform.profiling.columns import Column


@dataclass(frozen=True)
class Choices:
    kind: Kind | None = None
    key: str | None = None
    fields: Mapping[str, FieldType] = field(default_factory=dict)
    """Types by column name, for each file that has the column."""
    unique: Sequence[str] = ()
    region: str | None = None

    def key_among(self, columns: list[Column]) -> Column | None:
        return _find(self.key, columns) if self.key else None

    def types_among(self, columns: list[Column]) -> dict[Column, FieldType]:
        # "Email" and "email" can be given different types for different files, so exact spellings come last.
        headers = {column.header for column in columns}
        ordered = sorted(self.fields, key=lambda header: header in headers)
        return {column: self.fields[header] for header in ordered if (column := _find(header, columns))}

    def check_against(self, sources: list[list[Column]]) -> None:
        """An option that applies to nothing is a typo."""
        headers = [column.header for columns in sources for column in columns]
        for option, header in [("--key", self.key), *(("--field", header) for header in self.fields)]:
            if header and not any(_find(header, columns) for columns in sources):
                raise InputError(f"{option}: {not_one_of(header, headers, 'a column of these files')}")
        names = [columns[0].source for columns in sources]
        for name in self.unique:
            if name not in names:
                raise InputError(f"--unique: {not_one_of(name, names, 'the name of one of these sources')}")


def _find(header: str, columns: list[Column]) -> Column | None:
    by_header = {column.header: column for column in columns}
    found = find_column(header, by_header)
    return by_header[found] if found else None
