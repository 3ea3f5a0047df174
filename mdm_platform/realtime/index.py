"""One entity type of one snapshot, ready to answer."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from mdm_platform.errors import InputError
from mdm_platform.realtime.arrivals import Arrival, from_cells, from_fields, from_submission, read_cells, source_of
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.building import open_cached
from mdm_platform.realtime.lookups import Lookups, Row
from mdm_platform.realtime.matcher import Matcher
from mdm_platform.realtime.overlay import IndexFiles
from mdm_platform.realtime.prepared import Engines
from mdm_platform.realtime.results import Duplicate, Found, Match, Receipt, Score
from mdm_platform.realtime.search import Strength, Typed
from mdm_platform.realtime.submissions import accept
from mdm_platform.records import Record
from mdm_platform.store import Snapshot, Store
from mdm_platform.times import now

_LONGEST_SEARCH = 300


class Index:
    """Safe to share between threads. Open another after a run or an erasure; this one keeps working meanwhile."""

    def __init__(self, store: Store, basis: Basis, folder: Path) -> None:
        self.entity = basis.entity
        self._store, self._basis = store, basis
        self._engines = Engines()
        files = IndexFiles(folder)
        self._lookups = Lookups(files)
        with self._engines.borrow() as engine:
            self._matching = Matcher(engine, store, basis, files, self._lookups) if basis.can_match else None

    @classmethod
    def open(cls, store: Store, snapshot: Snapshot, entity_name: str) -> Self:
        """The first to open a snapshot builds its index: as an overlay on the last one if it can, and else anew."""
        basis = Basis.of(store, snapshot, entity_name)
        index = open_cached(store, basis, partial(cls, store, basis))
        if basis.can_match:
            index._warm_up()
        return index

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of published records and of entities."""
        return self._lookups.sizes

    def match(self, source: str, record: Mapping[str, object], limit: int = 10) -> list[Match]:
        """The entities that a record, under its source's column names, may belong to. The best is first."""
        settings = source_of(self.entity, source)
        return self._match(from_cells(source, settings, read_cells(record, settings.needed_columns), now()), limit)

    def match_many(self, source: str, records: Sequence[Mapping[str, object]], limit: int = 10) -> list[list[Match]]:
        """What `match` gives for each record, in much less time. They are not compared with each other."""
        settings, at, arrivals = source_of(self.entity, source), now(), []
        for number, record in enumerate(records):
            try:
                arrivals.append(from_cells(source, settings, read_cells(record, settings.needed_columns), at))
            except InputError as error:
                raise InputError(f"records.{number}: {error.message}") from None
        with self._engines.borrow() as engine:
            return self._matcher.match(engine, arrivals, limit)

    def match_fields(self, values: Mapping[str, object], limit: int = 10, source: str | None = None) -> list[Match]:
        return self._match(from_fields(self.entity, values, source), limit)

    def submit(self, source: str, record: Mapping[str, object], who: str, limit: int = 10) -> Receipt:
        """Store a record for the next run. A key that the source already has makes it that record's new version."""
        self._basis.require_matching()
        stored = accept(self._store, self._basis, source, record, who)
        arrival = from_submission(self.entity, stored)
        return Receipt(
            source, stored.source_id, self._match(arrival, limit, other_than=Record(source, stored.source_id))
        )

    def waiting_alike(self, record: Record, limit: int = 3) -> list[Match]:
        """The other pending records that a pending one resembles, best first. They have no `entity_id`."""
        with self._engines.borrow() as engine:
            return self._matching.match_pending(engine, record, limit) if self._matching else []

    def compare(self, left: Record, right: Record) -> Score | None:
        """The model's score for any two published records. None where there are only exact rules."""
        with self._engines.borrow() as engine:
            return self._matcher.compare(engine, self._position(left), self._position(right))

    def search(self, text: str, limit: int = 20) -> list[str]:
        """Entity IDs, best first: for an ID, a record's key, a whole value, or words as people type them."""
        return self.find(text, limit).entity_ids

    def find(self, text: str, limit: int = 20) -> Found:
        """`search`, with how well the best hit fits."""
        text = text[:_LONGEST_SEARCH].encode(errors="replace").decode().strip()
        source, _, key = text.partition(":")
        meant = map(self.leads_to, [Record(source, key), *(Record(name, text) for name in self.entity.sources)])
        named = [*self._lookups.named_by(text, limit), *filter(None, map(self.entity_of, filter(None, meant)))]
        with self._engines.borrow() as engine:
            typed = Typed(engine, self._basis, text)
        hits = self._lookups.words.search(typed, limit)
        guesses = [] if named and hits.strength == Strength.SLIPS else hits.positions
        entity_ids = dict.fromkeys([*named, *(self._lookups.identify(position)[0] for position in guesses)])
        return Found(list(entity_ids)[:limit], (Strength.KEY if named else hits.strength, hits.merit))

    def golden(self, entity_ids: Iterable[str]) -> list[Row]:
        """In the order given, without those that are not live."""
        return self._lookups.golden(entity_ids)

    def golden_clean(self, entity_id: str) -> Row | None:
        """None for an ID that is not live, and in a snapshot of the first release."""
        return self._lookups.golden_clean(entity_id)

    def records(self, entity_id: str, limit: int | None = None) -> list[Row]:
        """Oldest first."""
        return self._lookups.records(entity_id, limit)

    def record(self, source: str, source_id: str) -> Row | None:
        """The published record, or else a submitted one, which has no `entity_id` and no `_rid` yet."""
        published = self._lookups.record(Record(source, source_id))
        if published or not self._matching:
            return published
        with self._engines.borrow() as engine:
            submitted = self._matching.submitted(engine).get(Record(source, source_id))
        if submitted is None:
            return None
        known = {"source": source, "source_id": source_id, "_updated_at": submitted.arrival.updated_at}
        return dict.fromkeys(self._lookups.stored.schema.names) | known | submitted.arrival.values

    def leads_to(self, record: Record) -> Record | None:
        """The published record that a key means, in any spelling, even if its source has merged it into another."""
        return self._lookups.leads_to(record)

    def entity_of(self, record: Record) -> str | None:
        """The ID of a published record's entity."""
        return self._lookups.entity_of(record)

    def lineage(self, entity_id: str) -> list[Row]:
        return self._lookups.lineage(entity_id)

    def successors(self, entity_id: str) -> list[str] | None:
        """Itself if it is live, its survivor if merged, nothing if retired, and None if it was never published."""
        return self._lookups.successors(entity_id)

    def duplicates(self, entity_id: str, limit: int = 10, of: Record | None = None) -> list[Duplicate]:
        """Other entities that resemble this one, or just one of its records. The likeliest is first."""
        return self._lookups.duplicates(entity_id, limit, of)

    @property
    def _matcher(self) -> Matcher:
        self._basis.require_matching()
        assert self._matching
        return self._matching

    def _match(self, arrival: Arrival, limit: int, other_than: Record | None = None) -> list[Match]:
        with self._engines.borrow() as engine:
            return self._matcher.match(engine, [arrival], limit, other_than)[0]

    def _position(self, record: Record) -> int:
        position = self._lookups.position(record)
        if position is None:
            raise InputError(f"There is no published record {record}.")
        return position

    def _warm_up(self) -> None:
        """One match makes the engine's tables, and the next has its statements planned for good."""
        for record in self._lookups.stored.take(range(min(self.sizes[0], 1))).to_pylist() * 2:
            self._match(Arrival(record["source"], record), 1)
