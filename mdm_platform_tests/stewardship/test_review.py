import itertools
import random

import pyarrow as pa
import pytest

from mdm_platform.engines import DuckDBEngine
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.kinds import Match, NoMatch
from mdm_platform.stewardship.decisions.rulings import Entry, Rulings
from mdm_platform.stewardship.review.choosing import choose

_PAIRS = pa.schema(
    [
        ("left_rid", pa.int64()),
        ("right_rid", pa.int64()),
        ("margin", pa.float64()),
        ("probability", pa.float64()),
        ("level_name", pa.int8()),
    ]
)


def record(number):
    return Record("s", str(number))


def rulings_of(*decisions):
    entries = [(kind(record=record(left), other=record(right))) for kind, left, right in decisions]
    return Rulings(Entry(decision, number, "") for number, decision in enumerate(entries, 1))


def asked(margins, count, *, entities=(), decisions=(), levels=None, taxed=()):
    """Records are numbers, and each is an entity of its own unless it is in one of `entities`."""
    numbers = range(1, max((right for _, right in margins), default=1) + 1)
    owners = {number: min(entity) for entity in entities for number in entity}
    rows = [(*pair, margin, 0.5, (levels or {}).get(pair, 0)) for pair, margin in margins.items()]
    with DuckDBEngine() as engine:
        engine.register(
            "contested", pa.Table.from_pylist([dict(zip(_PAIRS.names, r, strict=True)) for r in rows], _PAIRS)
        )
        crosswalk = [
            {"_rid": n, "source": "s", "source_id": str(n), "entity_id": str(owners.get(n, n))} for n in numbers
        ]
        engine.register("crosswalk", pa.Table.from_pylist(crosswalk))
        held = f"select _rid, 0 as rule, source_id as value from crosswalk where list_contains({list(taxed)}, _rid)"
        engine.view("exclusive", held)
        return [(int(q.left.id), int(q.right.id)) for q in choose(engine, rulings_of(*decisions), count)]


def test_the_most_doubtful_pairs_come_first():
    assert asked({(1, 2): -15, (3, 4): -0.5, (5, 6): 25, (7, 8): -5}, 3, entities=[(5, 6)]) == [(3, 4), (7, 8), (1, 2)]


def test_a_doubt_between_large_entities_comes_before_one_between_two_records():
    assert asked({(1, 2): -1, (3, 9): -2}, 1, entities=[range(3, 7), range(7, 10)]) == [(3, 9)]


def test_two_entities_are_asked_about_once_before_anything_is_repeated():
    margins = {(1, 3): -1, (1, 4): -2, (2, 3): -3, (5, 6): -9}
    assert asked(margins, 2, entities=[(1, 2), (3, 4)]) == [(1, 4), (5, 6)]


def test_a_record_that_fits_two_entities_is_asked_about_despite_its_score():
    assert set(asked({(1, 2): 18, (1, 3): 18, (4, 5): -8, (6, 7): -8}, 2)) == {(1, 2), (1, 3)}


def test_entities_that_a_rule_keeps_apart_are_asked_about_last():
    assert asked({(1, 3): 0, (4, 5): -9}, 2, entities=[(1, 2)], taxed=[2, 3, 4]) == [(4, 5), (1, 3)]


def test_a_common_pattern_of_evidence_does_not_crowd_out_a_rare_one():
    margins = {(number, number + 1): -0.5 for number in range(1, 41, 2)} | {(41, 42): -3}
    assert (41, 42) in asked(margins, 4, levels={(41, 42): 1})


def test_nothing_is_asked_where_nothing_was_compared():
    assert asked({}, 5) == []


@pytest.mark.parametrize("seed", range(6))
def test_every_open_pair_can_be_asked_and_no_settled_one(seed):
    chance = random.Random(seed)
    pairs = list(itertools.combinations(range(1, 13), 2))
    margins = {pair: chance.uniform(-40, 20) for pair in chance.sample(pairs, 45)}
    decisions = [(Match if a % 3 == b % 3 else NoMatch, a, b) for a, b in chance.sample(pairs, 9)]
    rulings = rulings_of(*decisions)
    open_pairs = {(a, b) for a, b in margins if rulings.verdict(record(a), record(b)) is None}
    for count in (len(open_pairs) - 3, 100):
        questions = asked(margins, count, entities=[(1, 2, 3), (4, 8)], decisions=decisions)
        assert len(set(questions)) == len(questions) == min(count, len(open_pairs))
        assert set(questions) <= open_pairs
