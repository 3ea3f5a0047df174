import random
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from threading import Barrier

import pyarrow as pa
import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stages.staging.holders import Past, carry_holders
from mdm_platform.stewardship.decisions import lists_digest, log, register_rulings, rulings_in_force
from mdm_platform.stewardship.decisions.contradictions import ContradictionError
from mdm_platform.stewardship.decisions.kinds import Match, Move, NoMatch, Override, forget, to_payload
from mdm_platform.stewardship.decisions.rulings import Entry
from mdm_platform.store import Store

A, B, C, D = (Record("crm", key) for key in "abcd")
HEADER = "left_source,left_id,right_source,right_id"
SETTINGS = """
entities:
  person:
    kind: person
    fields: {name: person_name}
    sources: {crm: {key: id, columns: {name: Name}}}
    stewardship: {merge_list: merge.csv, never_merge_list: never.csv}
"""


class Log:
    def __init__(self, folder):
        self.folder = folder
        (folder / "mdm.yaml").write_text(SETTINGS)
        self.write_lists()
        self.project = load_project(folder)
        self.store = Store.open(self.project)

    def write_lists(self, merge="", never=""):
        (self.folder / "merge.csv").write_text(f"{HEADER},primary\n{merge}")
        (self.folder / "never.csv").write_text(f"{HEADER}\n{never}")

    def add(self, *decisions):
        entries = [Entry(decision, 0, "this decision") for decision in decisions]
        return log.append(self.store, self.project, entries, "steward")[-1].id

    def undo(self, *ids):
        log.undo(self.store, self.project, ids, "steward", "")

    def register(self, engine, up_to=None, live="abcd"):
        engine.register("records", pa.table({"source": ["crm"] * len(live), "source_id": list(live)}))
        engine.view("merged_away", "select *, source_id as survivor_id from records limit 0")
        carry_holders(engine, Past())
        register_rulings(engine, self.store, self.project, "person", up_to or self.store.decisions.last_id(), {}.get)

    @property
    def rulings(self):
        return rulings_in_force(self.store, self.project, "person")


@pytest.fixture
def book(tmp_path):
    return Log(tmp_path)


def same(left, right, **more):
    return Match(record=left, other=right, **more)


def apart(left, right):
    return NoMatch(record=left, other=right)


def test_the_latest_decision_on_a_pair_wins_and_undo_brings_back_the_one_before(book):
    book.add(same(A, B))
    later = book.add(apart(B, A))
    assert book.rulings.verdict(A, B) == "no-match"
    book.undo(later)
    assert book.rulings.verdict(A, B) == "match"
    assert [row.kind for row in book.store.decisions.all()] == ["match", "no-match", "undo"]


def test_a_no_match_inside_a_chain_of_matches_is_refused_naming_the_chain(book):
    book.add(same(A, B), same(C, D), same(B, C))
    with pytest.raises(ContradictionError, match=r"decision 1 joins.*decision 3 joins.*decision 2 joins") as refusal:
        book.add(apart(A, D))
    assert refusal.value.decisions == [1, 2, 3]
    assert book.store.decisions.last_id() == 3


def test_a_match_that_would_bridge_a_no_match_is_refused(book):
    book.add(apart(A, C), same(A, B))
    with pytest.raises(ContradictionError, match="decision 1 keeps crm:a and crm:c apart"):
        book.add(same(B, C))


def test_a_batch_with_one_contradiction_records_nothing(book):
    with pytest.raises(ContradictionError):
        book.add(same(A, B), same(B, C), apart(A, C))
    assert book.store.decisions.all() == []


def test_an_undo_that_would_revive_a_contradicted_decision_is_refused(book):
    book.add(apart(A, C))
    replacement = book.add(same(A, C))
    bridge = book.add(same(A, B), same(B, C))
    with pytest.raises(ContradictionError, match="decision 1 keeps"):
        book.undo(replacement)
    book.undo(replacement, bridge)
    assert book.rulings.verdict(A, C) == "no-match"


@pytest.mark.parametrize(("number", "message"), [(1, "already undone"), (2, "is an undo"), (3, "no decision 3")])
def test_only_a_standing_decision_can_be_undone(book, number, message):
    book.undo(book.add(same(A, B)))
    with pytest.raises(InputError, match=message):
        book.undo(number)


def test_a_decision_cannot_overrule_a_list(book):
    book.write_lists(never="crm,a,crm,b\n")
    with pytest.raises(ContradictionError, match=r"never.csv line 2 keeps.*Edit the list"):
        book.add(same(A, B))


def test_a_list_edited_against_the_log_stops_runs_until_a_decision_is_undone(book, engine):
    decision = book.add(apart(A, C))
    digest = lists_digest(book.project, "person")
    book.write_lists(merge="crm,a,crm,b,\ncrm,b,crm,c,right\n")
    assert lists_digest(book.project, "person") != digest
    with pytest.raises(ContradictionError, match=r"decision 1 keeps.*merge.csv line 2.*merge.csv line 3"):
        book.register(engine)
    book.undo(decision)
    book.register(engine)
    assert engine.count("decided_pairs") == 2
    assert engine.rows("select source_id from primaries") == [{"source_id": "c"}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("crm,a,crm,a,", "same record"),
        ("crm,a,erp,b,", "no source"),
        ("crm,a,crm,,", "right_id"),
        ("crm,a,crm,b,x", "left"),
    ],
)
def test_a_faulty_line_of_a_list_is_named(book, engine, line, message):
    book.write_lists(merge=line)
    with pytest.raises(InputError, match=f"merge.csv line 2.*{message}"):
        book.register(engine)


def test_a_run_sees_only_the_decisions_that_it_pinned(book, engine):
    book.undo(book.add(same(A, B)))
    book.register(engine, up_to=1)
    assert engine.rows("select left_id, right_id, decision from decided_pairs") == [
        {"left_id": "a", "right_id": "b", "decision": "match"}
    ]


def test_a_merges_primary_ends_with_the_merge(book):
    book.add(same(A, B, primary=B))
    assert book.rulings.primaries == {B: 1}
    book.add(apart(A, B))
    assert book.rulings.primaries == {}


def test_matching_a_moved_record_with_one_it_left_takes_back_leaving_that_entity(book):
    book.add(Move(record=A, leaving=[[B, C], [D]]), same(A, B))
    assert [book.rulings.verdict(A, other) for other in (B, C, D)] == ["match", None, "no-match"]


def test_a_move_ends_no_matches_with_the_entity_that_it_joins(book):
    book.add(apart(A, C), same(B, C), Move(record=A, to=B, joining=[B, C]))
    assert book.rulings.verdict(A, C) == "match"


@pytest.mark.parametrize(("live", "moved", "bearer"), [("abc", "", "a"), ("bc", "", "b"), ("abc", "a", "b")])
def test_an_override_stays_with_its_entity_when_its_record_is_deleted_or_moved(book, engine, live, moved, bearer):
    book.add(Override(record=A, field="name", value="Ada", heirs=[B, C]), *(Move(record=("crm", key)) for key in moved))
    book.register(engine, live=live)
    assert engine.rows("select source_id, value from overrides") == [{"source_id": bearer, "value": "Ada"}]


def test_erasure_empties_a_records_own_decisions_and_only_trims_those_of_others():
    override = to_payload(Override(record=A, field="name", value="Ada"))
    move = to_payload(Move(record=B, leaving=[[A, C]]))
    assert forget("override", override, {A}) == {}
    assert forget("move", move, {A}) == to_payload(Move(record=B, leaving=[[C]]))
    assert forget("move", move, {D}) is None


def test_of_two_stewards_who_contradict_each_other_at_once_one_is_refused(book):
    together = Barrier(2)

    def attempt(decision):
        own = Store.open(book.project)
        together.wait()
        try:
            return len(log.append(own, book.project, [Entry(decision, 0, "this decision")], "steward"))
        except ContradictionError:
            return 0

    with ThreadPoolExecutor(2) as pool:
        for turn in range(5):
            x, y, z = (Record("crm", f"{key}{turn}") for key in "xyz")
            book.add(same(x, y))
            assert sum(pool.map(attempt, [same(y, z), apart(x, z)])) == 1


@pytest.mark.parametrize("seed", range(3))
def test_random_decisions_are_refused_exactly_when_they_cannot_all_hold(book, seed):
    chance, standing = random.Random(seed), {}
    pairs = list(combinations([Record("crm", key) for key in "abcde"], 2))
    refusals = 0
    for _ in range(40):
        wanted = dict(standing)
        if undoing := standing and chance.random() < 0.3:
            del wanted[number := chance.choice(list(standing))]
        else:
            wanted[book.store.decisions.last_id() + 1] = decision = chance.choice([same, apart])(*chance.choice(pairs))
        try:
            book.undo(number) if undoing else book.add(decision)
        except ContradictionError:
            refusals += 1
            assert not can_hold(wanted.values())
        else:
            assert can_hold(wanted.values())
            standing = wanted
    assert refusals


def can_hold(decisions):
    latest = {(decision.record, decision.other): decision.kind for decision in decisions}
    label = {record: record for pair in latest for record in pair}
    for (left, right), kind in latest.items():
        if kind == "match":
            label = {record: label[left] if mark == label[right] else mark for record, mark in label.items()}
    return all(label[left] != label[right] for (left, right), kind in latest.items() if kind == "no-match")
