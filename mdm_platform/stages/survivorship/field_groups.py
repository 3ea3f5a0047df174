"""Divides an entity type's fields into groups, for each of which an entity's records are ranked once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.config.survivorship import Rule
from mdm_platform.stages.survivorship.cells import Cell
from mdm_platform.standardizers.labels import label_of, wholes


@dataclass(frozen=True)
class FieldGroup:
    cells: tuple[Cell, ...]
    rules: tuple[Rule, ...]
    """The user's rules."""
    declared_as: str | None = None
    """The name of a group in mdm.yaml."""
    is_name: bool = False
    """The parts of a name come from the best record, but one that it lacks comes from the next best."""

    @property
    def slots(self) -> list[tuple[Cell, ...]]:
        """Sets of cells that are each filled from one record."""
        return [(cell,) for cell in self.cells] if self.is_name else [self.cells]

    @property
    def chain(self) -> list[Rule]:
        """Every rule that ranks the records, defaults included."""
        own: list[Rule] = [rule for rule in self.rules if rule not in ("sum", "collect")]
        chain: list[Rule] = own if "valid" in own else ["valid", *own]
        return chain + [rule for rule in self._defaults if rule not in chain]

    @property
    def _defaults(self) -> Sequence[Rule]:
        if self.is_name:
            return ["most_complete", "most_frequent", "most_recent", "longest"]
        if len(self.cells) > 1:
            return ["most_recent", "most_complete", "most_frequent"]
        return self.cells[0].type.survivorship


def plan_groups(entity: EntityType, related: Sequence[str] = ()) -> list[FieldGroup]:
    """Every field and related column is in exactly one group, which may have no other."""
    cells = {column: Cell(column, field) for column, field in entity.fields.items()}
    shared = tuple(entity.survivorship)
    groups = [
        FieldGroup(tuple(cells.pop(column) for column in group.fields), tuple(group.survivorship) or shared, label)
        for label, group in entity.groups.items()
    ]
    parts: dict[str, dict[str, Field]] = defaultdict(dict)
    for cell in cells.values():
        if cell.type.part_of and not cell.field.survivorship:
            parts[cell.type.part_of][cell.column] = cell.field
        else:
            groups.append(FieldGroup((cell,), tuple(cell.field.survivorship) or shared))
    for kind, fields in parts.items():
        for whole in wholes(fields):
            groups.append(FieldGroup(tuple(cells[column] for column in whole), shared, is_name=kind == "name"))
    return groups + [reference_group(entity, column) for column in related]


def reference_group(entity: EntityType, column: str) -> FieldGroup:
    """For a column of other entities' IDs, among which the entity type's own rules choose."""
    return FieldGroup((Cell(column, Field(type="passthrough")),), tuple(entity.survivorship))


def field_groups(entity: EntityType) -> list[tuple[str, list[str]]]:
    """The fields that survive together, each set with a label such as "billing address"."""
    labelled = []
    for group in plan_groups(entity):
        if len(group.cells) > 1:
            first = group.cells[0]
            label = group.declared_as or " ".join([*sorted(label_of(first.column)), first.type.part_of or ""])
            labelled.append((label, [cell.column for cell in group.cells]))
    return labelled
