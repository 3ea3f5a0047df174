"""The entities around one: its company, the other people there, and those that refer to it."""

from collections.abc import Iterator
from dataclasses import dataclass

from mdm_platform.config.project import reference_column
from mdm_platform.realtime.lookups import Row
from mdm_platform.stages.relations import referenced_types
from mdm_platform.web.captions import Caption, captions
from mdm_platform.web.view import View

_SHOWN = 8


@dataclass(frozen=True)
class Related:
    title: str
    parent: Caption | None
    """The entity that they all refer to."""
    entities: list[Caption]
    has_more: bool


def related_entities(view: View, name: str, golden: Row, records: list[Row]) -> list[Related]:
    groups = list(_by_reference(view, name, golden)) or list(_by_employer_name(view, name, golden, records))
    for other in view.indexes:
        if name in referenced_types(view.settings, other):
            ids = view.background[other].referring(reference_column(name), golden["entity_id"], _SHOWN + 2)
            title = "People here" if view.settings.entities[other].kind == "person" else f"Linked {other} entities"
            groups.append(_group(view, other, golden, ids, title))
    return [group for group in groups if group.entities or group.parent]


def _by_reference(view: View, name: str, golden: Row) -> Iterator[Related]:
    for other in referenced_types(view.settings, name):
        if parent_id := golden[reference_column(other)]:
            ids = view.background[name].referring(reference_column(other), parent_id, _SHOWN + 2)
            parent = captions(view.indexes[other], [parent_id]).get(parent_id)
            yield _group(view, name, golden, ids, "Others at", parent)


def _by_employer_name(view: View, name: str, golden: Row, records: list[Row]) -> Iterator[Related]:
    entity, background = view.settings.entities[name], view.background[name]
    for field in entity.fields_of("organization_name")[:1] if entity.kind == "person" else ():
        for rid in [row["_rid"] for row in records if golden[field] and row[field] == golden[field]][:1]:
            cleaned = background.cleaned(rid, [field])[field]
            yield _group(
                view, name, golden, background.sharing(field, cleaned, _SHOWN + 2), f"Others at {golden[field]}"
            )


def _group(view: View, name: str, golden: Row, ids: list[str], title: str, parent: Caption | None = None) -> Related:
    others = [entity_id for entity_id in ids if entity_id != golden["entity_id"]]
    return Related(title, parent, list(captions(view.indexes[name], others[:_SHOWN]).values()), len(others) > _SHOWN)
