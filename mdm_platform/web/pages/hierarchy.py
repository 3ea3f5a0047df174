"""An entity's place in its hierarchy, and the parents that are in doubt."""

from dataclasses import dataclass
from itertools import groupby

from fastapi import APIRouter, Request, Response

from mdm_platform.realtime.lookups import Row
from mdm_platform.web.captions import Caption, captions
from mdm_platform.web.master import Master
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.pages.rendering import Offset, TypeName, render
from mdm_platform.web.view import View

router = APIRouter()

_A_PAGE = 20
#: A larger family is shown as the line down to the entity, and one page of its children.
_WHOLE_FAMILY = 60
_CHILDREN_A_PAGE = 100


@dataclass(frozen=True)
class Node:
    entity: Caption
    children: list["Node"]
    unshown: int
    """How many more children it has."""


@dataclass(frozen=True)
class Doubt:
    entity: Caption
    kind: str
    """`parents` where its records name several, and `cycle` where the parent that it names lies below it."""
    candidates: list[tuple[Caption, bool]]
    """Each with whether the rule chose it."""


@dataclass(frozen=True)
class Tree:
    root: Node
    has_parent: bool
    doubts: list[Doubt]
    children: int
    offset: int
    size: int = _CHILDREN_A_PAGE


@router.get("/hierarchy")
def doubts_page(
    request: Request, view: TheView, master: TheMaster, name: TypeName = None, offset: Offset = 0
) -> Response:
    types = [name for name, background in view.background.items() if background.has_hierarchy]
    name = view.types(name or next(iter(types), None))[0]
    rows = open_doubts(master, view, name)
    return render(
        request,
        "hierarchy.html",
        types=types,
        type=name,
        doubts=_doubts(view, name, rows[offset : offset + _A_PAGE]),
        total=len(rows),
        offset=offset,
        size=_A_PAGE,
    )


def open_doubts(master: Master, view: View, name: str, entity_id: str | None = None) -> list[list[Row]]:
    """The rows of each doubt that no steward has settled since the snapshot."""
    if not view.background[name].has_hierarchy:
        return []
    index = view.indexes[name]
    applied = view.snapshot.manifest.pins.last_decision
    since = [decision.record for entry, decision in master.rulings(name).parents if entry.sequence > applied]
    settled = {row["entity_id"] for record in since if (row := index.record(*record))}
    rows = (row for row in view.background[name].parent_conflicts(entity_id) if row["entity_id"] not in settled)
    return [list(doubt) for _, doubt in groupby(rows, key=lambda row: (row["entity_id"], row["kind"]))]


def tree_of(master: Master, view: View, name: str, entity_id: str, offset: int) -> Tree | None:
    background = view.background[name]
    if not background.has_hierarchy:
        return None
    line = background.ancestry(entity_id)
    rows = background.family(line[0]["ultimate_parent_entity_id"], _WHOLE_FAMILY + 1)
    children = line[-1]["children"]
    if is_large := len(rows) > _WHOLE_FAMILY:
        rows = [*line, *background.children(entity_id, offset, _CHILDREN_A_PAGE)]
    named = captions(view.indexes[name], [row["entity_id"] for row in rows])

    def node(row: Row) -> Node:
        below = [node(other) for other in rows if other["parent_entity_id"] == row["entity_id"]]
        below.sort(key=lambda child: child.entity.name.casefold())
        return Node(named[row["entity_id"]], below, row["children"] - len(below))

    doubts = _doubts(view, name, open_doubts(master, view, name, entity_id))
    return Tree(node(line[0]), len(line) > 1, doubts, children if is_large else 0, offset if is_large else 0)


def _doubts(view: View, name: str, doubts: list[list[Row]]) -> list[Doubt]:
    ids = [row[column] for rows in doubts for row in rows for column in ("entity_id", "parent_entity_id")]
    named = captions(view.indexes[name], ids)
    return [
        Doubt(
            named[rows[0]["entity_id"]],
            rows[0]["kind"],
            [(named[row["parent_entity_id"]], row["chosen"]) for row in rows if row["parent_entity_id"] in named],
        )
        for rows in doubts
    ]
