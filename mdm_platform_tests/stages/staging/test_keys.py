import random
import string
from decimal import Decimal

import pyarrow as pa
import pytest

from mdm_platform.stages.staging import load_batches
from mdm_platform.stages.staging.spellings import plain, spellings_of
from mdm_platform.store import schema
from mdm_platform_tests.support.feeds import day

HEADER = "id,name,city\n"
SHORT, LONG = "0015g00000A01If", "0015g00000A01IfAAJ"


@pytest.mark.parametrize(("first", "later"), [(SHORT, LONG), (LONG, SHORT), ("7.000000000", "7")])
def test_a_key_keeps_the_spelling_in_which_it_first_came(source, first, later):
    crm = source()
    crm.load(f"{HEADER}{first},Ann,Oslo\n", 1)
    crm.load(f"{HEADER}{later},Anna,Oslo\n{SHORT.swapcase()},Bob,Rome\n7.0,Cy,Bern\n", 2)
    assert crm.values() == {first: "Anna", SHORT.swapcase(): "Bob", "7.0": "Cy"}


def test_a_row_under_both_lengths_of_its_id_is_one_row(source):
    crm = source()
    first = crm.load(f"{HEADER}{SHORT},Ann,Oslo\n{LONG},Ann,Oslo\n", 1)
    crm.load(f"{HEADER}{SHORT},Ann,Oslo\n", 2)
    assert (crm.values(), crm.in_force()) == ({LONG: "Ann"}, [first.id])


def test_decimal_keys_lose_their_padding_unless_they_are_known_with_it(source):
    crm = source(key=["id", "city"])
    crm.load(f"{HEADER}1042.000000000,Ann,Oslo\n", 1)
    ids = pa.array([Decimal(1042), Decimal(1043)], pa.decimal128(38, 9))
    batch = pa.record_batch({"id": ids, "name": ["Anna", "Bob"], "city": ["Oslo", "Rome"]})
    load_batches(crm.store, "crm", crm.entity.sources["crm"], [batch], day(2), origin="table", settings=crm.settings)
    assert crm.values() == {"1042.000000000|Oslo": "Anna", "1043|Rome": "Bob"}


def test_a_row_with_no_key_keeps_the_one_that_its_padded_decimals_gave_it(source):
    crm = source(key=[])
    load = crm.load("name,city,total,tax\nAnn,Oslo,12.500000000,0E-9\n", 1)
    with crm.store.database.begin() as connection:
        details = load.details.model_dump(mode="json", exclude={"has_varied_keys"})
        connection.execute(schema.loads.update().values(details=details))
    before = crm.values()
    total, tax = (pa.array([Decimal(number)] * 2, pa.decimal128(38, 9)) for number in ("12.5", "0"))
    batch = pa.record_batch({"name": ["Ann", "Bob"], "city": ["Oslo", "Rome"], "total": total, "tax": tax})
    load_batches(crm.store, "crm", crm.entity.sources["crm"], [batch], day(2), origin="table", settings=crm.settings)
    after = crm.values()
    assert (len(after), before.items() < after.items()) == (2, True)


def test_all_spellings_of_a_key_and_of_no_other_have_one_plain_form(engine):
    rng = random.Random(1)
    keys = {"".join(rng.choices(string.ascii_letters + string.digits, k=rng.choice([15, 18]))) for _ in range(300)}
    keys |= {"000000000000000123", "000000000000000124", "100", "0100", "1.5"}
    rows = [{"key": key, "spelt": spelt} for key in keys for spelt in spellings_of(key)]
    engine.register("spellings", pa.Table.from_pylist(rows))
    assert len(rows) > 400
    assert engine.rows(f"select * from spellings where {plain('spelt')} <> key") == []
    assert LONG in spellings_of(SHORT)


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_of_merges_ends_at_its_last_current_row(source, engine, seed):
    rng = random.Random(seed)
    rows = {str(n): (str(rng.randrange(70)) if rng.random() < 0.7 else "", rng.random() < 0.3) for n in range(60)}
    crm = source(merged_into="winner", deleted="gone")
    crm.load("id,name,city,winner,gone\n" + "".join(f"{key},,,{to},{gone}\n" for key, (to, gone) in rows.items()), 1)
    # The deleted rows come once more, blank.
    crm.load("id,name,city,winner,gone\n" + "".join(f"{key},,,,true\n" for key, row in rows.items() if row[1]), 2)

    def survivor(key):
        path = [key]
        while (onward := rows.get(path[-1], ("",))[0]) not in ("", path[-1]):
            if onward in path:
                return None
            path.append(onward)
        return next((step for step in reversed(path[1:]) if step in rows and not rows[step][1]), None)

    merged = {key: winner for key in rows if (winner := survivor(key))}
    assert crm.values().keys() == {key for key, (_, gone) in rows.items() if not gone} - merged.keys()
    assert {row["source_id"]: row["survivor_id"] for row in engine.rows("select * from merged_away")} == merged


def test_only_a_change_of_its_values_dates_a_record_of_the_first_delivery(source):
    crm = source(mode="full")
    crm.load("id,name,city,balance\nsame,Ann,Oslo,1\npaid,Bob,Rome,1\nmoved,Cy,Bern,1\n", 1)
    crm.load("id,name,city,balance\nsame,Ann,Oslo,1\npaid,Bob,Rome,2\nmoved,Cy,Riga,1\nnew,Di,Riga,1\n", 2)
    crm.load("id,name,city,balance\nsame,Ann,Oslo,1\npaid,Bob,Rome,3\nmoved,Cy,Riga,3\nnew,Di,Riga,3\n", 3)
    assert crm.values("_dated_at") == {"same": None, "paid": None, "moved": day(2), "new": day(2)}
