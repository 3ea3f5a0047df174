"""Lets an index follow a change: a small overlay replaces some entities of a base, which is an earlier snapshot's.

The overlay is built like any index, from only those entities. Here the two are read as one, with each record at the
position that a new index would give it, so the answers are the same too.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.realtime.storage import Positions, Postings, Rows

#: The folder of an index that holds its overlay.
OVERLAY = "overlay"

_PLACES = "places.npy"
_REPLACED = -1


def write_places(folder: Path) -> None:
    """For each record of the base and then of the overlay, its position among all. This reads `replaced`."""
    base, overlay = Rows(folder / "records"), Rows(folder / OVERLAY / "records")
    replaced = Rows(folder / OVERLAY / "replaced").numbers("entity_id")
    edges = np.zeros(len(base) + 1, np.int32)
    np.add.at(edges, base.ranks(replaced, "left"), 1)
    np.add.at(edges, base.ranks(replaced, "right"), -1)
    is_kept = edges.cumsum()[:-1] == 0
    kept_before = np.concatenate([[0], is_kept.cumsum()])
    gaps = base.ranks(overlay.numbers("entity_id"), "left")
    of_base = np.where(is_kept, kept_before[:-1] + gaps.searchsorted(np.arange(len(base)), "right"), _REPLACED)
    of_overlay = kept_before[gaps] + np.arange(len(overlay))
    np.save(folder / OVERLAY / _PLACES, np.concatenate([of_base, of_overlay]).astype(np.int32))


class _Placing:
    def __init__(self, folder: Path) -> None:
        places, self.base_size = np.load(folder / OVERLAY / _PLACES), len(Rows(folder / "entities"))
        #: For the base and the overlay, each record's position.
        self.places: list[Positions] = np.split(places, [self.base_size])
        #: For each position, where the record is in the base and the overlay laid end to end.
        self.origins = np.empty(np.count_nonzero(is_kept := places != _REPLACED), np.int32)
        self.origins[places[is_kept]] = np.flatnonzero(is_kept)
        self.replaced = set(Rows(folder / OVERLAY / "replaced").numbers("entity_id"))


class OverlaidRows:
    """`Rows` that either have a `_position`, or begin with the entity's ID."""

    def __init__(self, base: Rows, overlay: Rows, placing: _Placing) -> None:
        self._parts, self._placing, self.schema = (base, overlay), placing, base.schema
        self._is_placed = "_position" in self.schema.names

    def find(self, key: str) -> pa.Table:
        if self._is_placed:
            return self._placed([part.find(key) for part in self._parts]).sort_by("_position")
        return self._parts[key in self._placing.replaced].find(key)

    def starting_with(self, prefix: str) -> pa.Table:
        base, overlay = (part.starting_with(prefix) for part in self._parts)
        if self._is_placed:
            return self._placed([base, overlay])
        kept = [key not in self._placing.replaced for key in base.column(0).to_pylist()]
        return pa.concat_tables([base.filter(pa.array(kept, pa.bool_())), overlay]).sort_by(self.schema.names[0])

    def take(self, positions: Sequence[int] | Positions) -> pa.Table:
        origins, size = self._placing.origins[np.asarray(positions, np.int32)], self._placing.base_size
        is_new = origins >= size
        if not is_new.any():
            return self._parts[0].take(origins)
        both = pa.concat_tables([self._parts[0].take(origins[~is_new]), self._parts[1].take(origins[is_new] - size)])
        return both.combine_chunks().take(is_new.argsort(kind="stable").argsort())

    def cell(self, column: str, position: int) -> Any:
        origin, size = int(self._placing.origins[position]), self._placing.base_size
        return self._parts[0].cell(column, origin) if origin < size else self._parts[1].cell(column, origin - size)

    def numbers(self, column: str) -> NDArray[Any]:
        """Of rows that are in the records' order."""
        found = [part.numbers(column) for part in self._parts]
        if column == "_entity":
            found = [places[own] for places, own in zip(self._placing.places, found, strict=True)]
        return np.concatenate(found)[self._placing.origins]

    def _placed(self, found: list[pa.Table]) -> pa.Table:
        own = zip(self._placing.places, found, strict=True)
        positions = np.concatenate([places[np.asarray(rows["_position"])] for places, rows in own])
        rows = pa.concat_tables(found).set_column(self.schema.get_field_index("_position"), "_position", [positions])
        return rows.filter(positions != _REPLACED)


class OverlaidPostings:
    def __init__(self, base: Postings, overlay: Postings, placing: _Placing) -> None:
        self._base, self._overlay, self._places = base, overlay, placing.places

    def find(self, keys: Sequence[int]) -> list[Positions]:
        found = []
        for old, new in zip(self._base.find(keys), self._overlay.find(keys), strict=True):
            kept = (placed := self._places[0][old])[placed != _REPLACED]
            found.append(np.sort(np.concatenate([kept, self._places[1][new]])) if len(new) else kept)
        return found


class IndexFiles:
    """An index's folder, with or without an overlay."""

    def __init__(self, folder: Path) -> None:
        self.base = folder
        self._placing = _Placing(folder) if (folder / OVERLAY).exists() else None
        #: It has the files that are small, and so are written whole each time.
        self.latest = folder / OVERLAY if self._placing else folder

    def rows(self, file: str) -> Rows | OverlaidRows:
        base = Rows(self.base / file)
        return OverlaidRows(base, Rows(self.latest / file), self._placing) if self._placing else base

    def postings(self, file: str) -> Postings | OverlaidPostings:
        base = Postings(self.base / file)
        return OverlaidPostings(base, Postings(self.latest / file), self._placing) if self._placing else base
