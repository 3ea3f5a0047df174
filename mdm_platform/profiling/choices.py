"""What the user has said about their files. It always wins over what is inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mdm_platform.config.base import not_one_of
from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.errors import InputError
from mdm_platform.profiling.columns import Column, Sample


@dataclass(frozen=True)
class Choices:
    kind: Kind | None = None
    key: str | None = None
    fields: Mapping[str, FieldType] = field(default_factory=dict)
    """Types by column name, for each file that has the column."""
    unique: Sequence[str] = ()
    region: str | None = None

    def key_of(self, sample: Sample) -> Column | None:
        return sample.find(self.key) if self.key else None

    def types_of(self, sample: Sample) -> dict[Column, FieldType]:
        # "Email" and "email" can be given different types for different files, so exact spellings come last.
        headers = {column.header for column in sample.columns}
        ordered = sorted(self.fields, key=lambda header: header in headers)
        return {column: self.fields[header] for header in ordered if (column := sample.find(header))}

    def check_against(self, samples: Sequence[Sample]) -> None:
        """An option that applies to nothing is a typo."""
        headers = [column.header for sample in samples for column in sample.columns]
        for option, header in [("--key", self.key), *(("--field", header) for header in self.fields)]:
            if header and not any(sample.find(header) for sample in samples):
                raise InputError(f"{option}: {not_one_of(header, headers, 'a column of these files')}")
        names = [sample.name for sample in samples]
        for name in self.unique:
            if name not in names:
                raise InputError(f"--unique: {not_one_of(name, names, 'the name of one of these sources')}")
