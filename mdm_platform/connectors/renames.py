"""What `renamed_from` in mdm.yaml means for the names of published tables and columns."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from mdm_platform.config.project import Settings, reference_column
from mdm_platform.connectors.editions import ENTITY_TABLES


@dataclass(frozen=True)
class Renames:
    tables: dict[str, str]
    """The former name of each table that has one."""
    columns: dict[str, dict[str, str]]
    """For each table, the same of its columns."""

    @classmethod
    def of(cls, settings: Settings) -> Self:
        types = {name: entity.renamed_from for name, entity in settings.entities.items() if entity.renamed_from}
        references = {reference_column(name): reference_column(former) for name, former in types.items()}
        tables = {f"{name}_{table}": f"{former}_{table}" for name, former in types.items() for table in ENTITY_TABLES}
        columns: dict[str, dict[str, str]] = {}
        for name, entity in settings.entities.items():
            fields = {field: spec.renamed_from for field, spec in entity.fields.items() if spec.renamed_from}
            columns |= {f"{name}_{table}": references | fields for table in ENTITY_TABLES}
        for name, facts in settings.facts.items():
            columns[f"{name}_rekeyed"] = references
            if facts.renamed_from:
                tables[f"{name}_rekeyed"] = f"{facts.renamed_from}_rekeyed"
        return cls(tables, columns)

    def columns_of(self, table: str, present: Collection[str], wanted: Collection[str]) -> dict[str, str]:
        """The new name of each present column that is to be renamed. Databases differ in how they treat case."""
        stored, kept = {column.casefold(): column for column in present}, {column.casefold() for column in wanted}
        return {
            stored[old.casefold()]: new
            for new, old in self.columns.get(table, {}).items()
            if new.casefold() in kept - stored.keys() and old.casefold() in stored.keys() - kept
        }
