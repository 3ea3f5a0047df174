"""Spells a move out: whom the record joins, whom it leaves, and which look-alikes were passed over.

The matcher still sees the record's values afterwards. Unless the move says otherwise, it would draw in all of those.
"""

from collections.abc import Iterable, Mapping

from mdm_platform.records import Record
from mdm_platform.standardizers.folding import words
from mdm_platform.stewardship.decisions.kinds import Assign, Move
from mdm_platform.stewardship.decisions.published import LOOKALIKE_PROBABILITY, Published, Values
from mdm_platform.stewardship.decisions.rulings import Rulings
from mdm_platform.store import Store

_LOOKALIKES = 50


def plan_move(
    store: Store, entity_name: str, published: Published, rulings: Rulings, record: Record, target: Record | None
) -> Move:
    """Without a target, the record goes to a new entity."""
    waiting = published.waiting([record, *filter(None, [target]), *rulings.moved])
    chosen = [target] if target else []
    if target in waiting:
        chosen += [other for other in rulings.matches.get(target, ()) if other != record]
    joining = [member for entity in _entities(published, chosen) for member in entity if member != record]
    if record in waiting:
        lookalikes = _published_lookalikes(store, entity_name, waiting[record])
        lookalikes += published.linked_by_key(record, waiting[record])
        assigned = _nearest(waiting[record], {other: waiting[other] for other in waiting.keys() & rulings.moved})
    else:
        lookalikes, assigned = published.lookalikes(record), []
    rivals = [record, *rulings.matches.get(record, ()), *([] if target else lookalikes)]
    leaving = _without({record, *joining}, _entities(published, rivals))
    placed = {record, *joining, *(member for entity in leaving for member in entity)}
    passed_over = _without(placed, _entities(published, [*lookalikes, *assigned]))
    if record not in waiting:
        return Move(record=record, to=target, joining=joining, leaving=leaving, passed_over=passed_over)
    return Assign(
        record=record,
        to=target,
        joining=joining,
        leaving=leaving,
        passed_over=passed_over,
        admits_both=target in waiting and target not in rulings.admitted,
    )


def _published_lookalikes(store: Store, entity_name: str, values: Values) -> list[Record]:
    """No run has compared a pending record, so this matches it live."""
    from mdm_platform.realtime import Index

    index = Index.open(store, store.snapshots.get(), entity_name)
    fields = {field: values[field] for field in index.entity.fields}
    return [
        Record(match.source, match.source_id)
        for match in index.match_fields(fields, _LOOKALIKES, values["source"])
        if match.is_match or match.probability >= LOOKALIKE_PROBABILITY
    ]


def _nearest(values: Values, assigned: Mapping[Record, Values]) -> list[Record]:
    """Of the records that were assigned since the last run, those that share the most words with this one.

    They are in no index yet. Naming too many does no harm, as a steward has put each of them elsewhere.
    """
    own = _words_in(values)
    shared = {record: len(own & _words_in(other)) for record, other in assigned.items()}
    return sorted(shared, key=lambda record: (-shared[record], record))[:_LOOKALIKES]


def _words_in(values: Values) -> set[str]:
    cells = (value for column, value in values.items() if column[0] != "_" and column not in ("source", "source_id"))
    return {word for cell in cells for word in words(cell or "")}


def _entities(published: Published, records: list[Record]) -> list[list[Record]]:
    """The entities of these records. One that is in none, being pending or deleted, counts as its own."""
    entities = published.entities_of(records)
    placed = {member for entity in entities for member in entity}
    return [*entities, *([record] for record in dict.fromkeys(records) if record not in placed)]


def _without(records: set[Record], entities: Iterable[list[Record]]) -> list[list[Record]]:
    left = ([member for member in entity if member not in records] for entity in entities)
    return [entity for entity in left if entity]
