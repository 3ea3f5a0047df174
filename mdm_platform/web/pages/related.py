"""The entities around one: its company, the other people there, and those that refer to it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from mdm_platform.config.project import reference_column
from mdm_platform.realtime.lookups import Row
from mdm_platform.stages.relations import referenced_types
from mdm_platform.web.background import Page
from mdm_platform.web.captions import Caption, caption, captions
from mdm_platform.web.view import View

_A_PAGE = 100


@dataclass(frozen=True)
class Related:
    key: str
    """The page's parameter that holds this list's offset."""
    title: str
    parent: Caption | None
    """The entity that they all refer to."""
    entities: list[Caption]
    total: int
    offset: int
    size: int = _A_PAGE


class _Finder(Protocol):
    def __call__(self, column: str, value: str, page: Page, /) -> list[Row]: ...


@dataclass(frozen=True)
class _Group:
    entity_name: str
    title: str
    find: _Finder
    column: str
    value: str
    parent: Caption | None = None


def related_entities(
    view: View, name: str, golden: Row, records: list[Row], offsets: Mapping[str, int]
) -> list[Related]:
    groups = list(_by_reference(view, name, golden)) or list(_by_employer_name(view, name, golden, records))
    found = []
    for number, group in enumerate([*groups, *_referring(view, name, golden)]):
        offset = offsets.get(key := f"related-{number}", 0)
        rows = group.find(group.column, group.value, Page(offset, _A_PAGE, golden["entity_id"]))
        entities = [caption(view.indexes[group.entity_name].entity, row) for row in rows]
        if rows or group.parent:
            found.append(Related(key, group.title, group.parent, entities, rows[0]["_total"] if rows else 0, offset))
    return found


def _by_reference(view: View, name: str, golden: Row) -> Iterator[_Group]:
    for other in referenced_types(view.settings, name):
        if parent_id := golden[reference_column(other)]:
            parent = captions(view.indexes[other], [parent_id]).get(parent_id)
            yield _Group(name, "Others at", view.background[name].referring, reference_column(other), parent_id, parent)


def _by_employer_name(view: View, name: str, golden: Row, records: list[Row]) -> Iterator[_Group]:
    entity, background = view.settings.entities[name], view.background[name]
    for field in entity.fields_of("organization_name")[:1] if entity.kind == "person" else ():
        for rid in [row["_rid"] for row in records if golden[field] and row[field] == golden[field]][:1]:
            cleaned = background.cleaned(rid, [field])[field]
            yield _Group(name, f"Others at {golden[field]}", background.sharing, field, cleaned)


def _referring(view: View, name: str, golden: Row) -> Iterator[_Group]:
    for other in view.indexes:
        if name in referenced_types(view.settings, other):
            title = "People here" if view.settings.entities[other].kind == "person" else f"Linked {other} entities"
            yield _Group(other, title, view.background[other].referring, reference_column(name), golden["entity_id"])
