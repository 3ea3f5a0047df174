"""Golden rows that are carried over from the last run must be those that a full run gives."""

import random
from datetime import datetime

import pytest

from mdm_platform.stages.history import extend_history
from mdm_platform.stages.survivorship import OUTDATED, STORED, survive
from mdm_platform_tests.support.golden import entity_type, override, prepare, record, store

ENTITY = entity_type({"email": "email", "city": "city"})
ANN = record("a:1", email="ann@acme.com", city="Oslo", day=2)
ANNIE = record("b:1", email="annie@acme.com", city="Bergen", day=1)
OTHERS = [record("a:2", email="bo@acme.com", entity="F"), record("c:1", city="Rome", entity="G")]


def prepare_hashed(engine, entity, records, **decisions):
    hashed = [row | {"_hash": repr([row.get(field) for field in entity.fields])} for row in records]
    prepare(engine, entity, hashed, **decisions)


def result(engine, *tables):
    return [sorted(engine.rows(f"select * from {table}"), key=repr) for table in tables]


@pytest.mark.parametrize(
    ("before", "after", "reused"),
    [
        pytest.param({}, {}, 3, id="nothing changed"),
        pytest.param({}, {"records": [ANN | {"city": "Bodo"}, ANNIE]}, 2, id="a value"),
        pytest.param({}, {"records": [ANN | {"_day": 1}, ANNIE | {"_day": 2}]}, 2, id="two members swap times"),
        pytest.param({}, {"records": [ANN, ANNIE | {"entity_id": "F"}]}, 1, id="a member moves"),
        pytest.param({}, {"records": []}, 2, id="an entity is gone"),
        pytest.param({}, {"primaries": ["b:1"]}, 2, id="a primary"),
        pytest.param({}, {"overrides": [override("a:1", "city", "Molde")]}, 2, id="an override is made"),
        pytest.param({"overrides": [override("a:1", "city", "Molde")]}, {}, 2, id="an override is undone"),
        pytest.param({}, {"entity": entity_type(ENTITY.fields, survivorship=["oldest"])}, 0, id="a rule"),
        pytest.param({}, {"basis": "other conventions"}, 0, id="the basis"),
    ],
)
def test_only_entities_that_changed_are_made_again(engine, tmp_path, before, after, reused):
    def run(previous, entity=ENTITY, records=(ANN, ANNIE), basis=None, **decisions):
        prepare_hashed(engine, entity, [*records, *OTHERS], **decisions)
        return survive(engine, entity, previous=previous, basis=basis)

    run(None, **before)
    assert run(store(engine, tmp_path, *STORED), **after)["reused"] == reused
    incremental = result(engine, *STORED)
    run(None, **after)
    assert incremental == result(engine, *STORED)


def test_a_changed_reference_reaches_the_golden_record(engine, tmp_path):
    prepare_hashed(engine, ENTITY, [ANN, *OTHERS])
    engine.view("related", "select _rid, 'X' as firm_entity_id from records")
    survive(engine, ENTITY, related=["firm_entity_id"])
    previous = store(engine, tmp_path, *STORED)
    engine.view("related", "select _rid, case source when 'c' then 'Y' else 'X' end as firm_entity_id from records")
    assert survive(engine, ENTITY, related=["firm_entity_id"], previous=previous)["reused"] == 2
    assert engine.scalar("select firm_entity_id from golden where entity_id = 'G'") == "Y"


def test_random_changes_give_the_golden_records_lineage_and_history_of_a_full_run(engine, tmp_path):
    chance = random.Random(1)
    entity = entity_type({"email": {"type": "email", "survivorship": ["collect"]}, "city": "city"})

    def someone(key):
        values = {"email": chance.choice(["a@acme.com", "b@acme.com", None]), "city": chance.choice(["Oslo", "Rome"])}
        return record(f"a:{key}", values, entity=f"E{chance.randrange(60)}", day=chance.randrange(3))

    records, previous, tables = {key: someone(key) for key in range(100)}, lambda _: None, (*STORED, "golden_history")
    for day in range(1, 5):
        records |= {key: chance.choice([None, someone(key), someone(key)]) for key in chance.sample(range(120), 12)}
        prepare_hashed(engine, entity, [records[key] for key in sorted(records) if records[key]])
        results = []
        for reusable in (None, previous):
            reused = survive(engine, entity, previous=reusable)["reused"]
            among = OUTDATED if reused else None
            extend_history(engine, snapshot=day, at=datetime(2025, 1, day), previous=previous, among=among)
            results.append(result(engine, *tables))
        assert results[0] == results[1]
        assert day == 1 or reused > 20
        previous = store(engine, tmp_path / str(day), *tables)
