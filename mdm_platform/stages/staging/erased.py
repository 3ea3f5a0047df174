"""Recognises erased rows when they arrive again, however mdm.yaml has changed since.

- A key is known in its source, and in any feed that reads the same place, for as long as its columns are there.
- A whole row is known there too, and in any feed that was added later, which may be an old one under a new name.
- Values identify a row only where no key can. Someone who returns under a new key gets in.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from mdm_platform.connectors.files import find_column
from mdm_platform.engines.sql import text, texts
from mdm_platform.stages.staging.intake import cell_of
from mdm_platform.stages.staging.keys import declared_key
from mdm_platform.stages.staging.spellings import plain, spellings_sql
from mdm_platform.store import Store
from mdm_platform.store.catalogue import Layout
from mdm_platform.store.erasures import Erasures, Mark
from mdm_platform.store.labels import FEEDS

NAME_TYPES = ("person_name", "given_name", "family_name", "organization_name", "title")
DETAIL_TYPES = ("email", "identifier", "phone", "website", "date", "address", "street")


def identifying_sets(types: Mapping[str, str], *, keyless: bool) -> list[tuple[str, ...]]:
    """The sets of a source's fields that tell one entity. A name alone never does, nor a household's phone.

    With no key to go by, an email or identifier also counts alone, and so do all of a row's values together.
    """
    names = [field for field, kind in types.items() if kind in NAME_TYPES]
    details = DETAIL_TYPES if names else ("email", "identifier", "phone")
    sets = [[*names, field] for field, kind in types.items() if kind in details]
    if keyless:
        sets += [[field] for field, kind in types.items() if kind in ("email", "identifier")]
        compared = [field for field, kind in types.items() if kind != "passthrough"]
        sets += [compared] if len(compared) > len(names) else []
    return sorted({tuple(sorted(fields)) for fields in sets})


def value_digests(
    erasures: Erasures, types: Mapping[str, str], values: Mapping[str, str], *, keyless: bool
) -> list[str]:
    """SQL for a digest of each identifying set, given SQL for the values. Both are by the fields' keys."""
    digests = []
    for fields in identifying_sets(types, keyless=keyless):
        # Two kinds of number may well share a value, so one that stands alone keeps its field.
        is_number = len(fields) == 1 and types[fields[0]] == "identifier"
        digests.append(erasures.digest_of_values([*map(values.__getitem__, fields), *map(text, fields * is_number)]))
    return digests


def is_listed(value: str, choices: Iterable[str]) -> str:
    """An SQL condition that is never null."""
    listed = texts(sorted(set(choices)))
    return f"coalesce({value} in ({listed}), false)" if listed else "false"


def any_of(conditions: Iterable[str]) -> str:
    return f"({' or '.join(condition for condition in conditions if condition != 'false') or 'false'})"


def column_in(columns: Sequence[str], column: str, layout: Layout) -> str | None:
    """A load's own name for a column, which it may have under an earlier or a later one."""
    later = (new for new, old in layout.renamed.items() if old == column)
    return next(
        filter(None, (find_column(n, columns) for n in (column, layout.renamed.get(column, column), *later))), None
    )


class ErasedRows:
    """SQL over arriving rows that have `_key`, `_digest`, and column n as `c<n>`. No condition is ever null."""

    def __init__(self, store: Store, name: str, columns: Sequence[str]) -> None:
        self._store, self._erasures, self._columns = store, store.erasures, columns
        self._feed = store.catalogue.labels.key(FEEDS, name)
        self._marks: dict[str, list[Mark]] = defaultdict(list)
        for mark in store.erasures.marks():
            self._marks[store.catalogue.labels.key(FEEDS, mark.source)].append(mark)
        self._layouts = store.catalogue.layouts() if self._marks else {}
        self._layout = next(iter(self._layouts.get(self._feed, ())), None)

    @cached_property
    def rows(self) -> str:
        """A fact goes with the record that it refers to, as an order holds its buyer's name."""
        if (layout := self._layout) is None:
            return "false"
        known = [*self._of_kin(self._feed), *self._from_before_this_feed()]
        tests = [is_listed(self._erasures.digest_of_row(), (mark.digest for mark in known if mark.kind == "row"))]
        if layout.entity is None:
            tests += [self._names_erased(self._cell(column), source) for column, source in layout.references.items()]
        else:
            tests += self._own_tests(layout, "_key", self._cell)
            tests += [self._names_erased(self._cell(layout.merged_into), self._feed)] if layout.merged_into else []
        return any_of(tests)

    @property
    def cells(self) -> dict[str, str]:
        """For each column. A record that refers to an erased one stays, without that one's key."""
        cells = {f"c{position}": f"c{position}" for position in range(len(self._columns))}
        for column, source in self._layout.references.items() if self._layout and self._layout.entity else ():
            if (cell := self._cell(column)) in cells:
                cells[cell] = f"case when not {self._names_erased(cell, source)} then {cell} end"
        return cells

    @property
    def clues(self) -> str:
        """Over a clue's `value` and `is_key`. A malformed row's cells may have shifted, so each is tried as any."""
        if self._layout is None:
            return "false"
        references = [self._names_erased("value", source) for source in self._layout.references.values()]
        own = self._own_tests(self._layout, "case when is_key then value end", lambda _: "value")
        return any_of(own if self._layout.entity else references)

    def _own_tests(self, layout: Layout, key: str, cell: Callable[[str], str]) -> Iterator[str]:
        kin, earlier = self._of_kin(self._feed), self._from_before_this_feed()
        by_values = []
        for columns, marks in _key_marks(kin).items():
            found = [column_in(self._columns, column, layout) for column in columns or ()]
            if columns is None or found == [column_in(self._columns, column, layout) for column in layout.key]:
                yield self._has_key(key, marks)
            elif found and all(found):
                yield self._has_key(declared_key([cell(column or "") for column in found]), marks)
            else:
                erasures = {mark.erasure_id for mark in marks}
                by_values += [mark for mark in kin if mark.erasure_id in erasures]
        if not layout.key:
            owners = (feed for feed, layouts in self._layouts.items() if layouts[0].entity == layout.entity)
            by_values += [*kin, *earlier, *(mark for feed in owners for mark in self._marks.get(feed, ()))]
        yield self._has_values(layout, cell, by_values)
        if keys := [mark for mark in earlier if mark.kind == "key"]:
            yield f"({self._has_key(key, keys)} and {self._has_values(layout, cell, earlier)})"
        yield from self._format_1_tests(kin, cell)

    def _format_1_tests(self, marks: list[Mark], cell: Callable[[str], str]) -> Iterator[str]:
        digests = defaultdict(list)
        for mark in (mark for mark in marks if mark.kind is None and mark.fields):
            digests[mark.source, mark.fields].append(mark.digest)
        for (source, fields), marked in digests.items():
            layouts = self._layouts.get(self._store.catalogue.labels.key(FEEDS, source), ())
            if layout := next((layout for layout in layouts if layout.columns.keys() >= set(fields)), None):
                values = [cell(layout.columns[field]) for field in fields]
                yield is_listed(self._erasures.digest_of_values(values, in_order=True), marked)

    def _names_erased(self, key: str, source: str) -> str:
        """Whether a cell holds the key of an erased record of that source."""
        newest = self._layouts.get(source, [])[:1]
        spelt = {None, *(tuple(layout.key) for layout in newest), *map(_former_key, newest)}
        marks = _key_marks(self._of_kin(source))
        return self._has_key(key, [mark for columns in spelt for mark in marks.get(columns, ())])

    def _has_key(self, key: str, marks: Sequence[Mark]) -> str:
        """Marks are of a key's plain spelling. Those of format 1 are of the key as it was written."""
        spellings = [plain(key)] if all(mark.erasure_id for mark in marks) else spellings_sql(key)
        return any_of(is_listed(self._erasures.digest_of_key(each), (m.digest for m in marks)) for each in spellings)

    def _has_values(self, layout: Layout, cell: Callable[[str], str], marks: Iterable[Mark]) -> str:
        marked = [mark.digest for mark in marks if mark.kind == "values"]
        values = {field: cell(column) for field, column in layout.columns.items()}
        digests = value_digests(self._erasures, layout.types, values, keyless=not layout.key)
        return any_of(is_listed(digest, marked) for digest in digests)

    def _of_kin(self, feed: str) -> list[Mark]:
        """The marks of a feed, and of those that have read the same place."""
        places = {layout.place for layout in self._layouts.get(feed, ())[:1] if layout.place}
        kin = (other for other, layouts in self._layouts.items() if any(each.place in places for each in layouts))
        return [mark for other in {feed, *kin} for mark in self._marks.get(other, ())]

    def _from_before_this_feed(self) -> list[Mark]:
        unaware = {erasure.id for erasure in self._erasures.all() if self._feed not in (erasure.feeds or [self._feed])}
        return [mark for marks in self._marks.values() for mark in marks if mark.erasure_id in unaware]

    def _cell(self, column: str) -> str:
        assert self._layout
        return cell_of(column_in(self._columns, column, self._layout) or "", self._columns)


def _former_key(layout: Layout) -> tuple[str, ...]:
    return tuple(layout.renamed.get(column, column) for column in layout.key)


def _key_marks(marks: Iterable[Mark]) -> dict[tuple[str, ...] | None, list[Mark]]:
    """By the columns that the key was made of, which are None where that is not known."""
    found: dict[tuple[str, ...] | None, list[Mark]] = defaultdict(list)
    for mark in marks:
        if mark.kind == "key" or (mark.kind is None and not mark.fields):
            found[mark.fields if mark.kind else None].append(mark)
    return found
