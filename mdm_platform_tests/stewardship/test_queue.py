import itertools
import random
from datetime import timedelta
from types import SimpleNamespace

import pyarrow as pa
import pytest

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import DuckDBEngine
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import Match, NoMatch, Parent
from mdm_platform.stewardship.decisions.rulings import Entry, Rulings
from mdm_platform.stewardship.review import Queue
from mdm_platform.stewardship.review.doubts import exclusive_sql, find_doubts
from mdm_platform.store import reviews
from mdm_platform.store.database import open_database
from mdm_platform.tables import from_tuples
from mdm_platform.times import now

NONE = Rulings([])
FIRMS = EntityType.model_validate(
    {
        "kind": "organization",
        "fields": {"name": "organization_name"},
        "sources": {"s": {"key": "id", "parent": "Parent", "columns": {"name": "Name"}}},
    }
)
_ENDS = [("left_rid", pa.int64()), ("right_rid", pa.int64())]


def record(number):
    return Record("s", f"{number:02}")


def numbers(pair):
    return pair and tuple(int(one.id) for one in pair)


def rulings_of(*decisions):
    made = (kind(record=record(left), other=record(right)) for kind, left, right in decisions)
    return Rulings(Entry(decision, number, "") for number, decision in enumerate(made, 1))


@pytest.fixture
def queue_of(tmp_path):
    database = open_database(tmp_path)

    def build(weights, *, entities=(), ruled=(), taxed=(), parents=None):
        """Records are numbers, each an entity of its own unless it is in one of `entities`."""
        owners = {n: str(n) for n in range(1, 30)} | {n: str(min(entity)) for entity in entities for n in entity}
        with DuckDBEngine() as engine:
            scores = [(*pair, weight) for pair, weight in weights.items()]
            engine.register("scored", from_tuples(pa.schema([*_ENDS, ("weight", pa.float64())]), scores))
            links = [(*pair, "same email") for pair in ruled]
            engine.register("links", from_tuples(pa.schema([*_ENDS, ("reason", pa.string())]), links))
            rows = [{"_rid": n, "source": "s", "source_id": record(n).id, "entity_id": e} for n, e in owners.items()]
            engine.register("crosswalk", pa.Table.from_pylist(rows))
            held = f"select _rid, 1 as rule, source_id as value from crosswalk where list_contains({list(taxed)}, _rid)"
            if parents:
                rows = [row | {"_parent": record(parents.get(row["_rid"], 0)).id} for row in rows]
                engine.register("standardized", pa.Table.from_pylist(rows))
                held = exclusive_sql(SimpleNamespace(entity=FIRMS, can_match=False))
            engine.view("exclusive", held)
            doubts = find_doubts(engine, 0, -5)
        return Queue(doubts, lambda one: owners[int(one.id)], reviews.Reviews(database), "salt")

    return build


def listed(queue, rulings=NONE):
    pairs = []
    while pair := queue.turn("lister", rulings).pair:
        pairs.append(numbers(pair))
        queue.skip("lister", pair)
    queue.forget_skips("lister")
    return pairs


def test_sure_pairs_are_not_in_the_queue_and_the_closest_call_is_first(queue_of):
    weights = {(1, 2): -12, (3, 4): 15, (5, 6): -3, (7, 8): 1}
    assert listed(queue_of(weights, entities=[(3, 4), (7, 8)])) == [(7, 8), (5, 6)]


def test_entities_apart_despite_their_score_are_one_doubt_unless_a_rule_parted_them(queue_of):
    weights = {(1, 2): 20, (1, 3): 18, (2, 3): 12, (4, 5): 18}
    assert listed(queue_of(weights, entities=[(1, 2)], taxed=[4, 5])) == [(1, 3)]


def test_sisters_can_be_in_doubt_but_not_a_record_and_its_ancestor(queue_of):
    queue = queue_of({(1, 2): 9, (1, 4): 9, (2, 3): -1, (5, 6): -2}, parents={2: 1, 3: 1, 4: 2})
    assert listed(queue) == [(2, 3), (5, 6)]
    assert listed(queue, Rulings([Entry(Parent(record=record(5), parent=record(6)), 1, "")])) == [(2, 3)]


def test_a_weak_link_is_a_doubt_only_if_nothing_firm_joins_its_ends(queue_of):
    bridged = {(1, 2): 20, (3, 4): 20, (2, 3): 2, (1, 4): 1}
    held_anyway = {(5, 6): 20, (6, 7): 20, (5, 7): 1, (8, 9): 1}
    queue = queue_of(bridged | held_anyway, entities=[(1, 2, 3, 4), (5, 6, 7), (8, 9)], ruled=[(8, 9)])
    assert listed(queue) == [(2, 3)]


def test_an_answer_also_settles_the_doubts_that_follow_from_it(queue_of):
    queue = queue_of({(1, 3): -1, (1, 4): -2, (3, 4): -3, (5, 6): -1, (5, 7): -2}, entities=[(1, 2)], taxed=[6, 7])
    assert queue.left(NONE) == 5
    assert listed(queue, rulings_of((Match, 2, 3), (NoMatch, 3, 4), (Match, 5, 6))) == []


def test_stewards_get_different_pairs_and_keep_them_on_any_server(queue_of):
    weights = {(1, 2): -0.5, (1, 3): -1, (4, 5): -2}
    queue, elsewhere = queue_of(weights), queue_of(weights)
    turns = [numbers(queue.turn(seat, NONE).pair) for seat in "abcd"]
    assert turns == [(1, 2), (4, 5), (1, 3), None]
    assert [numbers(elsewhere.turn(seat, NONE).pair) for seat in "dcba"] == turns[::-1]
    assert elsewhere.turn("d", NONE) == (None, 3, 0, 3)


def test_a_reader_or_an_idle_steward_keeps_no_pair_from_others(queue_of, monkeypatch):
    queue = queue_of({(1, 2): -1})
    assert queue.turn("reader", NONE, claim=False).pair == queue.turn("a", NONE).pair is not None
    monkeypatch.setattr(reviews, "now", lambda: now() + timedelta(hours=1))
    assert numbers(queue.turn("b", NONE).pair) == (1, 2)


def test_a_skip_is_of_one_pair_by_one_steward_and_can_be_taken_back(queue_of):
    queue = queue_of({(1, 2): -1, (3, 4): -2})
    queue.skip("a", queue.turn("a", NONE).pair)
    next_snapshot = queue_of({(1, 2): -1, (3, 4): -2, (5, 6): -0.1})
    assert next_snapshot.turn("a", NONE) == ((record(5), record(6)), 3, 1, 0)
    assert numbers(next_snapshot.turn("b", NONE, claim=False).pair) == (1, 2)
    next_snapshot.back("a")
    assert next_snapshot.turn("a", NONE) == ((record(1), record(2)), 3, 0, 0)


@pytest.mark.parametrize("seed", range(3))
def test_every_answer_shortens_the_queue_until_it_ends(queue_of, seed):
    chance = random.Random(seed)
    weights = {pair: chance.uniform(-9, 9) for pair in chance.sample(list(itertools.combinations(range(1, 13), 2)), 40)}
    queue, answers = queue_of(weights, entities=[(1, 2, 3), (4, 8)]), []
    counts = [queue.left(NONE)]
    while pair := numbers(queue.turn("a", rulings_of(*answers)).pair):
        answers.append((Match if pair[0] % 3 == pair[1] % 3 else NoMatch, *pair))
        counts.append(queue.left(rulings_of(*answers)))
    assert counts == sorted(set(counts), reverse=True)
    assert counts[0] > counts[-1] == 0
