"""A feed's loads in the order in which they apply, read as one table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import pyarrow as pa

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import find_column
from mdm_platform.engines import Engine
from mdm_platform.stages.staging.intake import cell_of
from mdm_platform.store.loads import Load
from mdm_platform.tables import from_tuples

_STEPS = pa.schema(
    [("_step", pa.int64()), ("_part", pa.int64()), ("load_id", pa.int64()), ("as_of", pa.timestamp("us"))]
)


def former_or_current(feed: Feed, column: str, columns: Sequence[str]) -> str | None:
    """A load's own name for a column."""
    return find_column(column, columns) or find_column(feed.renamed.get(column, column), columns)


def last_extract(loads: Sequence[Load]) -> int:
    """The position of the last full extract, before which nothing counts towards the current rows."""
    return max((step for step, load in enumerate(loads) if load.complete), default=0)


class Timeline:
    """A load's step is its position. Tables made here have `_step`, `_key`, `_digest`, `_version` and `cells`."""

    def __init__(
        self,
        engine: Engine,
        prefix: str,
        feed: Feed,
        loads: Sequence[Load],
        columns: Iterable[str],
        only: str | None = None,
    ) -> None:
        """If `only` names a table of `_key`s, the rows of all other keys are left out."""
        self.engine = engine
        self.prefix = prefix
        self.feed = feed
        self.loads = loads
        self.only = only
        #: For each of the feed's columns that is wanted, its name in the tables made here.
        self.cells = {column: f"v{position}" for position, column in enumerate(dict.fromkeys(columns))}
        self.start = last_extract(loads)
        #: Puts a key's winning row first.
        self.precedence = "_version desc nulls last, _step desc" if feed.mode == "replica" else "_step desc"
        self._numbers = count()
        self._views: dict[tuple[tuple[int, str], ...], str] = {}
        #: For the name of a stored table and a load's part, the table that has its rows of `only`.
        self._fetched: dict[tuple[str, int], str] = {}

    @property
    def columns(self) -> str:
        return ", ".join(["_step", "_key", "_digest", "_version", *self.cells.values()])

    def table(self, label: str) -> str:
        return f"{self.prefix}_{label}_{next(self._numbers)}"

    def steps(self, steps: Iterable[int]) -> str:
        table = self.table("steps")
        rows = [(n, self.loads[n].details.part, self.loads[n].id, self.loads[n].as_of) for n in steps]
        self.engine.register(table, from_tuples(_STEPS, rows))
        return table

    def rows(self, steps: Iterable[int]) -> str:
        """A view of every row of these loads."""
        return self._view([(step, "rows") for step in steps])

    def news(self, steps: Iterable[int]) -> str:
        """A view of these loads' rows, which may leave out those that the load before had too."""
        return self._view([(step, "news" if self._has_news(step) else "rows") for step in steps])

    def history(self) -> str:
        """A view with every version of every key."""
        return self.news(range(len(self.loads)))

    def stored(self, name: str, steps: Sequence[int]) -> str:
        """SQL for the FROM clause of one stored table of these loads, with `_step`."""
        return f"{self._read(name, steps)} join {self.steps(steps)} using (_part)"

    def over(self, loads: Sequence[Load]) -> "Timeline":
        """The same feed with other loads. Rows that this one has fetched are not read again."""
        other = Timeline(self.engine, self.prefix, self.feed, loads, self.cells, self.only)
        other._numbers, other._fetched = self._numbers, self._fetched
        return other

    def find(self, column: str, load: Load) -> str | None:
        return former_or_current(self.feed, column, load.details.columns)

    def _has_news(self, step: int) -> bool:
        return step > 0 and self.loads[step].details.news_since == self.loads[step - 1].details.part

    def _view(self, parts: Sequence[tuple[int, str]]) -> str:
        if tuple(parts) not in self._views:
            self._views[tuple(parts)] = self._new_view(parts)
        return self._views[tuple(parts)]

    def _new_view(self, parts: Sequence[tuple[int, str]]) -> str:
        # Loads with the same columns are read together, so the query does not grow with their number.
        alike: dict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
        for step, name in parts:
            alike[name, tuple(self.loads[step].details.columns)].append(step)
        selects = []
        for (name, columns), steps in alike.items():
            found = {alias: self.find(column, self.loads[steps[0]]) for column, alias in self.cells.items()}
            cells = "".join(f", {cell_of(column or '', columns)} as {alias}" for alias, column in found.items())
            rows = self._parts(name, steps, f"_part, _key, _digest, _version{cells}")
            selects.append(f"select {self.columns} from ({rows}) as loaded join {self.steps(steps)} using (_part)")
        self.engine.view(view := self.table("rows"), " union all ".join(selects))
        return view

    def _parts(self, name: str, steps: Sequence[int], columns: str) -> str:
        """A query for one table of loads that have the same columns. The rows of `only` are fetched, once."""
        if not self.only:
            return f"select {columns} from {self._read(name, steps)}"
        parts = {(name, self.loads[step].details.part): step for step in steps}
        if new := {part: step for part, step in parts.items() if part not in self._fetched}:
            table, rows = self.table("fetched"), self._read(name, new.values())
            self.engine.create(table, f"select {columns} from {rows} where _key in (select _key from {self.only})")
            self._fetched |= dict.fromkeys(new, table)
        return " union all ".join(dict.fromkeys(f"select * from {self._fetched[part]}" for part in parts))

    def _read(self, name: str, steps: Iterable[int]) -> str:
        table, loads = self.table(name), {self.loads[step].details.part: self.loads[step] for step in steps}
        self.engine.read(table, *(load.table(name) for load in loads.values()))
        return table
