"""Gathers the rows of a load's files in one table, before any of them is judged."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

import pyarrow as pa

from mdm_platform.connectors.files import LINE, Malformed, Piece, column_id, find_column
from mdm_platform.connectors.files.limits import check_columns
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError

_GATHERED_BYTES = 64 << 20


class Intake:
    """Fills the table `intake`: `_file`, `_line`, and column n as `c<n>`. Files may order and spell columns freely."""

    def __init__(self, engine: DuckDBEngine) -> None:
        self.engine = engine
        #: As messages name them, and as `rejects` does.
        self.files: list[str] = []
        self.labels: list[str] = []
        self.columns: list[str] = []
        self.malformed: list[tuple[int, Malformed]] = []
        #: For each cell that came as a decimal, its number of places.
        self.scales: dict[str, int] = {}
        engine.create("intake", "select 0::integer as _file, 0::bigint as _line limit 0")

    def add(self, file: str, pieces: Iterable[Piece], needed: Sequence[str], label: str | None = None) -> None:
        number = len(self.files)
        self.files.append(file)
        self.labels.append(label or file)
        seen: dict[str, None] = {}
        for batch in _gathered(self._batches(number, pieces)):
            seen.update(dict.fromkeys(batch.schema.names[:-1]))
            self._insert(number, batch)
        require_columns(file, list(seen), needed)

    def cell(self, column: str) -> str:
        return cell_of(column, self.columns)

    def _batches(self, file: int, pieces: Iterable[Piece]) -> Iterator[pa.RecordBatch]:
        for piece in pieces:
            if isinstance(piece, Malformed):
                self.malformed.append((file, piece))
            else:
                yield piece

    def _insert(self, file: int, batch: pa.RecordBatch) -> None:
        *names, _ = batch.schema.names
        positions = {name: position for position, name in enumerate(self.columns)}
        others = [column for column in self.columns if column not in names]
        for name in (name for name in names if name not in positions):
            if known := find_column(name, others):
                positions[name] = positions[known]
                others.remove(known)
            else:
                positions[name] = self._add_column(name)
        for field in batch.schema:
            if scale := (field.metadata or {}).get(b"scale"):
                self.scales[f"c{positions[field.name]}"] = int(scale)
        arriving = pa.table(batch).rename_columns([*(f"c{positions[name]}" for name in names), LINE])
        self.engine.connection.register("arriving", arriving)
        self.engine.connection.execute(f"insert into intake by name select {file} as _file, * from arriving")
        self.engine.connection.unregister("arriving")

    def _add_column(self, name: str) -> int:
        position = len(self.columns)
        self.columns.append(name)
        check_columns(len(self.columns))
        self.engine.connection.execute(f"alter table intake add column c{position} varchar")
        return position


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Joins batches with the same columns, because DuckDB takes several times as long over many small inserts."""
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if waiting and (size > _GATHERED_BYTES or batch.schema != waiting[0].schema):
            yield pa.concat_batches(waiting)
            waiting, size = [], 0
        waiting.append(batch)
        size += batch.nbytes
    if waiting:
        yield pa.concat_batches(waiting)


def cell_of(column: str, columns: Sequence[str]) -> str:
    """SQL for a column of a load, which is null if the load lacks it."""
    found = find_column(column, columns)
    return f"c{columns.index(found)}" if found else "cast(null as varchar)"


def require_columns(origin: str, columns: Sequence[str], needed: Sequence[str]) -> None:
    """JSON with no rows has no columns to miss, and a null object hides the columns inside it."""
    missing = [
        name
        for name in dict.fromkeys(needed)
        if columns and not find_column(name, columns) and not any(name.startswith(f"{other}.") for other in columns)
    ]
    if not missing:
        return
    problem = f"{origin} has no column {', '.join(map(repr, missing))}, which mdm.yaml names."
    if sum(column_id(column) == column_id(missing[0]) for column in columns) > 1:
        problem += " Several columns differ from it only in case or spacing: spell one exactly."
    # A file that lost its header has personal values for names, and messages reach logs.
    elif len(missing) < len(set(needed)) and not any(re.search(r"@|\d{3}", column) for column in columns):
        nearest = get_close_matches(missing[0], columns, n=1)
        problem += f" Did you mean {nearest[0]!r}?" if nearest else f" Its columns are: {', '.join(columns[:50])}."
    raise InputError(f"{problem} Restore the column, or change mdm.yaml. Nothing was loaded.")
