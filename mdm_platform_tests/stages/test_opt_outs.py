"""An opt-out lasts until its own record opts in, or a steward lifts it."""

import random
from itertools import count

import pyarrow as pa
import pytest
from pydantic import ValidationError

from mdm_platform.stages.survivorship import STORED, survive, track_opt_outs
from mdm_platform_tests.support.golden import entity_type, lineage_of, override, prepare, record, store

ENTITY = entity_type({"out": "opt_out"}, survivorship=[{"source_priority": ["b"]}])


def texts(columns, rows):
    return pa.Table.from_pylist(
        [dict(zip(columns, row, strict=True)) for row in rows], pa.schema(dict.fromkeys(columns, pa.string()))
    )


def says(reference, value, entity="E", **more):
    return record(reference, out=value, entity=entity, _hash=repr(value), **more)


@pytest.fixture
def run(engine, tmp_path):
    """Makes the next snapshot, and returns who has opted out. `deleted` rows are (source, key, survivor, value)."""
    numbers, known, previous = count(), set(), [lambda _: None]

    def next_snapshot(*records, deleted=(), merged=None, handovers=(), **decisions):
        conventions = prepare(engine, ENTITY, records, **decisions)
        known.update(row["entity_id"] for row in records)
        engine.register(
            "id_registry", texts(["entity_id", "successor"], [(id_, (merged or {}).get(id_)) for id_ in known])
        )
        engine.register("deleted_records", texts(["source", "source_id", "survivor_id", "out"], deleted))
        engine.register("handovers", texts(["source", "source_id", "old_holder", "new_holder"], handovers))
        track_opt_outs(engine, ENTITY, previous[-1])
        survive(engine, ENTITY, conventions=conventions, opt_outs="opt_outs")
        previous.append(store(engine, tmp_path / str(next(numbers)), *STORED, "opt_outs", "crosswalk"))
        return {row["entity_id"] for row in engine.rows("select entity_id from golden_clean where out")}

    return next_snapshot


def test_it_beats_a_fresher_false_a_trusted_source_and_a_primary_record(engine, run):
    assert run(says("a:1", "Y"), says("b:1", "false", day=9), says("b:2", "false"), primaries=["b:1"]) == {"E"}
    assert engine.scalar("select out from golden") == "Y"
    assert lineage_of(engine, "out") == [("a:1", "opt_out")]


def test_an_unreadable_value_is_not_hidden_by_a_false(engine, run):
    run(says("a:1", "only by post"), says("b:1", "false", day=9))
    assert (engine.scalar("select out from golden"), engine.scalar("select out from golden_clean")) == (
        "only by post",
        None,
    )


def test_it_outlives_its_record_and_follows_merges_and_splits(engine, run):
    run(says("a:1", "Y"), says("b:1", "false"), says("b:2", "false", "F"), says("b:3", "false", "G"))
    assert run(says("b:1", "false"), says("b:2", "false", "F"), says("b:3", "false", "G")) == {"E"}
    assert lineage_of(engine, "out") == [("a:1", "opt_out")]
    assert run(says("b:1", "false", "F"), says("b:2", "false", "F"), says("b:3", "false", "G"), merged={"E": "F"}) == {
        "F"
    }
    assert run(says("b:1", "false"), says("b:2", "false", "F"), says("b:3", "false", "G")) == {"E", "F"}


def test_only_an_opt_in_on_its_own_record_lifts_it(run):
    run(says("a:1", "Y"), says("b:1", "Y"))
    assert run(says("a:1", None), says("b:1", "N", day=1)) == {"E"}
    assert run(says("b:1", "N"), deleted=[("a", "1", None, "N")]) == {"E"}
    assert run(says("a:1", "N"), says("b:1", "N")) == set()


def test_a_live_record_takes_its_opt_out_with_it(run):
    run(says("a:1", "Y"), says("b:1", "N"))
    assert run(says("a:1", None, "F"), says("b:1", "N")) == {"F"}


def test_it_returns_with_a_retired_id(run):
    run(says("a:1", "Y"), says("b:1", "N"), says("c:1", "N", "F"))
    assert run(says("c:1", "N", "F")) == set()
    assert run(says("b:1", "N"), says("c:1", "N", "F")) == {"E"}


def test_someone_else_who_is_given_its_key_neither_inherits_nor_lifts_it(run):
    run(says("a:1", "Y"), says("b:1", "N"))
    assert run(says("a:1", "N", "F"), says("b:1", "N"), handovers=[("a", "1", "0", "1")]) == {"E"}
    assert run(says("a:1", "N"), says("b:1", "N"), handovers=[("a", "1", "1", "0")]) == set()


def test_a_row_that_arrives_deleted_still_gives_it(run):
    live = [says("a:1", "false"), says("a:2", "false", "F"), says("a:3", "false", "G")]
    merged_away = [("a", "9", "1", "true"), ("a", "8", "3", "false"), ("a", "7", None, "true")]
    assert run(*live, says("b:1", "false", "F"), deleted=merged_away) == {"E"}
    assert run(*live, deleted=[("b", "1", None, "true")]) == {"E", "F"}


def test_a_steward_lifts_it_until_the_override_is_undone(engine, run):
    run(says("a:1", "Y"), says("b:1", "N"))
    lifted = [override("b:1", "out", "false")]
    assert run(says("a:1", "Y"), says("b:1", "N"), overrides=lifted) == set()
    assert run(says("b:1", "N"), overrides=lifted) == set()
    assert (lineage_of(engine, "out"), engine.scalar("select replaced from lineage")) == ([(None, "override")], "Y")
    assert run(says("b:1", "N")) == {"E"}


@pytest.mark.parametrize("before", [[], [says("c:1", "Y", "F")]], ids=["a new opt-out", "one that a merge brings"])
def test_an_override_does_not_lift_an_opt_out_that_comes_after_it(run, before):
    lifted = [override("a:1", "out", "false")]
    run(says("a:1", "Y"), *before)
    assert "E" not in run(says("a:1", "Y"), *before, overrides=lifted)
    for _ in range(2):
        assert run(says("a:1", "Y"), says("c:1", "Y"), overrides=lifted) == {"E"}
    assert (
        run(says("a:1", "Y"), says("c:1", "Y"), overrides=[*lifted, override("a:1", "out", "no", sequence=2)]) == set()
    )


def test_an_override_does_not_lift_the_opt_out_of_an_entity_that_merges_in_the_same_run(run):
    run(says("a:1", None), says("c:1", "Y", "F"))
    assert run(says("a:1", None), says("c:1", "Y"), overrides=[override("a:1", "out", "no")]) == {"E"}


def test_in_random_histories_no_opt_out_is_lost_or_invented(run):
    chance, standing = random.Random(5), set()
    # Each person keeps one blank record, and the others come, change and go.
    keys = [(person, f"a:{person}-{number}") for person in "ABCDEFGHIJKLMNOPQRST" for number in range(2)]
    for _ in range(5):
        said = {key: chance.choice(["Y", "N", "N", None, "gone"]) for key in keys}
        standing = {key for key in keys if said[key] == "Y" or (key in standing and said[key] != "N")}
        records = [says(f"b:{person}", "N", person) for person in sorted({person for person, _ in keys})]
        records += [says(key, value, person) for (person, key), value in said.items() if value != "gone"]
        assert run(*records) == {person for person, _ in standing}


def test_rules_on_an_opt_out_are_refused():
    with pytest.raises(ValidationError, match="always survives"):
        entity_type({"out": {"type": "opt_out", "survivorship": "most_recent"}})
