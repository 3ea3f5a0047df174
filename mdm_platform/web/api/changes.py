"""The feed of changed entities, for systems that keep a copy of the master."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError
from mdm_platform.stages.history import list_changes
from mdm_platform.store import Snapshot
from mdm_platform.web.api.problems import Body, Text
from mdm_platform.web.needs import TheMaster, TheView
from mdm_platform.web.view import View

router = APIRouter(tags=["Entities and records"])

#: A snapshot, an entity type and an entity ID. Changes are in that order.
Place = tuple[int, str, str]


class Change(Body):
    snapshot: int
    entity_type: str
    entity_id: str
    change: Literal["created", "updated", "merged", "retired", "erased"]
    fields: list[str]
    """The golden columns that it gained or that changed."""
    merged_into: str | None
    golden: dict[str, Any] | None
    """Its golden record as it is now. Null if the ID is no longer live."""
    golden_clean: dict[str, Any] | None


class Changes(BaseModel):
    changes: list[Change]
    next: str | None
    snapshot: int


@router.get("/changes", summary="List the entities that changed after a snapshot")
def get_changes(
    view: TheView,
    master: TheMaster,
    since: Annotated[int, Query(ge=0, description="The last snapshot that you have. 0 is the beginning.")] = 0,
    after: Annotated[
        Text | None, Query(pattern=r"^\d{1,18}:\w+:", description="The `next` of the page before.")
    ] = None,
    entity_type: Annotated[Text | None, Query(alias="type")] = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Changes:
    """Oldest first. Once `next` is null you have everything up to `snapshot`, which is your next `since`."""
    current, start = view.version.snapshot, (since + 1, "", "")
    if after:
        parts = after.split(":", 2)
        start = int(parts[0]), parts[1], parts[2]
    kept = {snapshot.number: snapshot for snapshot in master.store.snapshots.all()}
    if since > max(kept):
        raise InputError(f"There is no snapshot {since}. If a backup was restored, copy the golden records afresh.")
    wanted = view.types(entity_type) if entity_type else None
    found: list[Change] = []
    with master.store.reader(view.settings.limits) as engine:
        for number, entity_name, last_id in _tables(engine, kept, start, current, wanted):
            rows = engine.rows(f"""
                select entity_id, change, coalesce(fields, []) as fields, merged_into from golden_changes
                where entity_id > {text(last_id)} order by entity_id limit {limit + 1 - len(found)}""")
            found += map(partial(_change, view, number, entity_name), rows)
            if len(found) > limit:
                last = found[limit - 1]
                place = f"{last.snapshot}:{last.entity_type}:{last.entity_id}"
                return Changes(changes=found[:limit], next=place, snapshot=current)
    return Changes(changes=found, next=None, snapshot=max(current, since))


def _tables(
    engine: Engine, kept: dict[int, Snapshot], start: Place, current: int, wanted: list[str] | None
) -> Iterator[Place]:
    """Give the engine each `golden_changes` in turn, and yield the place after which to read it."""
    for number in range(start[0], current + 1):
        snapshot = _kept(kept, number)
        for name in snapshot.entities():
            if (number, name) < start[:2] or (wanted and name not in wanted):
                continue
            if snapshot.has(name, "golden_changes"):
                snapshot.read(engine, name, "golden_changes")
            elif snapshot.has(name, "golden"):
                # The first release stored no such table.
                snapshot.read(engine, name, "golden", "id_registry")
                previous = partial(_kept(kept, number - 1).find, name) if number > 1 else lambda _: None
                list_changes(engine, snapshot=number, previous=previous, has_clean=False)
            else:
                continue
            yield start if (number, name) == start[:2] else (number, name, "")


def _kept(kept: dict[int, Snapshot], number: int) -> Snapshot:
    if number not in kept:
        raise HTTPException(
            410,
            f"Snapshot {number} has been pruned, so these changes cannot all be told. Replace your copy with "
            f"`mdm export golden --snapshot {max(kept)}`, and go on with since={max(kept)}.",
        )
    return kept[number]


def _change(view: View, number: int, entity_name: str, row: dict[str, Any]) -> Change:
    index = view.indexes.get(entity_name)
    golden = next(iter(index.golden([row["entity_id"]])), None) if index else None
    clean = index.golden_clean(row["entity_id"]) if index else None
    return Change(snapshot=number, entity_type=entity_name, golden=golden, golden_clean=clean, **row)
