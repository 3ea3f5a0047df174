"""What has been decided about one file."""

from dataclasses import dataclass, field

from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.profiling.columns import Column, Sample


@dataclass(eq=False)
class Profile:
    sample: Sample
    entity: str | None = None
    """The name of its entity type. A fact table has none."""
    kind: Kind | None = None
    types: dict[Column, FieldType] = field(default_factory=dict)
    roles: dict[str, Column] = field(default_factory=dict)
    """The column for each setting that names one, such as `key` and `deleted`."""
    references: dict[Column, str] = field(default_factory=dict)
    """For each column that holds another source's key, that source."""
    no_key: str = ""
    """Why it has no key."""

    @property
    def name(self) -> str:
        return self.sample.name

    def columns_of(self, *types: FieldType) -> list[Column]:
        return [column for column, field_type in self.types.items() if field_type in types]
