import hashlib
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mdm_platform.config.sources import Facts
from mdm_platform.errors import InputError
from mdm_platform.stages.staging import load_batches, load_files, stage_facts
from mdm_platform.stewardship.decisions.registration import ADMISSIONS
from mdm_platform.store.erasures import Mark
from mdm_platform.store.loads import Stamp
from mdm_platform.tables import from_tuples
from mdm_platform_tests.support.feeds import day

HEADER = "id,name,city\n"
THREE = HEADER + "1,Ann Lee,Oslo\n2,Bob Ray,Rome\n3,Cy Fox,Bern\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name,citty\n1,Ann,Oslo\n", "no column 'city'.*Did you mean 'citty'"),
        (HEADER + "7,Ann,Oslo\n8,Bob,Rome\n7,Cy,Oslo\n", r"different values: '7' \(line 2, line 4\)"),
        (HEADER + ",Ann,Oslo\n,Bob,Rome\n", r"its key \(id\) is empty"),
    ],
)
def test_an_unsound_file_stops_the_load_and_nothing_is_stored(source, text, message):
    crm = source()
    with pytest.raises(InputError, match=message):
        crm.load(text)
    assert crm.store.loads.all() == []
    assert not list(crm.project.state.rglob("*.parquet"))


def test_an_exact_copy_of_a_row_is_counted_and_loaded_once(source):
    crm = source()
    assert crm.load(HEADER + "1,Ann,Oslo\n1,Ann,Oslo\n").details.repeated_rows == 1
    assert len(crm.stage()) == 1


@pytest.mark.parametrize(
    ("older", "newer"),
    [("9", "10"), ("v9", "v10"), ("", "0x0A"), ("13/01/2024", "02/02/2024"), ("1/13/24 9:00 AM", "1/13/24 1:00 PM")],
)
def test_a_version_settles_a_repeated_key(source, older, newer):
    crm = source(version="v")
    crm.load(f"id,name,city,v\n1,New,,{newer}\n1,Old,,{older}\n1,Stale,,{older}\n")
    assert crm.values() == {"1": "New"}


@pytest.mark.parametrize(("versions", "message"), [("22", "same too"), ("2?", "neither a number nor a time in line 3")])
def test_a_version_that_settles_nothing_stops_the_load(source, versions, message):
    with pytest.raises(InputError, match=message):
        source(version="v").load("id,name,city,v\n1,A,,{}\n1,B,,{}\n".format(*versions).replace("?", "newest"))


def test_the_parts_of_a_key_cannot_be_confused(source):
    crm = source(key=["id", "city"])
    crm.load(HEADER + "a|b,Ann,c\na,Bob,b|c\na,Cy,\n,Di,\n")
    assert crm.values() == {"a\\|b|c": "Ann", "a|b\\|c": "Bob", "a|": "Cy"}
    assert crm.rejects() == {5: "its key (id, city) is empty"}


def test_a_keyless_source_numbers_its_repeats_and_keeps_its_keys(source):
    crm = source(key=[], mode="full")
    crm.load("name,city\nAnn,Oslo\nBob,Rome\nAnn,Oslo\n", 1)
    before = crm.values()
    first, second = sorted(key for key, name in before.items() if name == "Ann")
    assert (len(before), second) == (3, f"{first}-2")
    crm.load("City,Note,NAME\nRome,x,Bob\nOslo,y,Ann\nOslo,z,Ann\n", 2)
    assert crm.values() == before


@pytest.mark.parametrize("broken", ["2,Ray, Bob,Rome", '2,"Bob Ray,Rome', "2,Bo", ",Bob Ray,Rome", "2;Bob Ray;Rome"])
def test_a_malformed_rows_record_is_not_taken_for_deleted(source, broken):
    crm = source(mode="full")
    crm.load(THREE, 1)
    crm.load(f"{HEADER}1,Ann Lee,Oslo\n{broken}\n", 2)
    crm.load(f"{HEADER}1,Ann Li,Oslo\n{broken}\n", 3)
    assert crm.values() == {"1": "Ann Li", "2": "Bob Ray"}
    assert list(crm.rejects()) == [3]


def test_a_malformed_row_is_known_by_a_key_that_has_shifted(source):
    crm = source(mode="full")
    crm.load("name,id,city\nAnn,1,Oslo\nBob,2,Rome\nCy,3,Bern\n", 1)
    crm.load("name,id,city\nAnn,1,Oslo\nRay, Robert,2,Roma\n", 2)
    assert crm.values() == {"1": "Ann", "2": "Bob"}


def test_a_malformed_row_of_a_keyless_source_is_known_by_its_values(source):
    crm = source(key=[], mode="full")
    crm.load('name,city\nAnn,Oslo\n"Ray, Bob",Rome\nCy,Bern\n', 1)
    crm.load("name,city\nAnn,Oslo\nRay, Bob,Rome\n", 2)
    assert sorted(crm.values().values()) == ["Ann", "Ray, Bob"]


def test_the_files_of_one_load_may_order_and_spell_their_columns_freely(source):
    crm = source()
    files = [
        crm.write("a.csv", HEADER + "1,Ann,Oslo\n"),
        crm.write("b.jsonl", '{"City": "Rome", "ID": 2, "Name": null}'),
    ]
    load_files(crm.store, "crm", crm.entity.sources["crm"], files, day(1), settings=crm.settings)
    assert crm.values("city") == {"1": "Oslo", "2": "Rome"}


def test_typed_and_nested_batches_load_as_text(source):
    crm = source(columns={"city": "home.city"})
    batch = pa.record_batch({"id": [7], "home": [{"city": "Oslo"}]})
    load_batches(
        crm.store, "crm", crm.entity.sources["crm"], [batch], day(1), origin="warehouse", settings=crm.settings
    )
    assert crm.values("city") == {"7": "Oslo"}


@pytest.mark.parametrize("text", [HEADER, "[]"])
def test_an_extract_with_no_rows_empties_its_source(source, text):
    crm = source(mode="full")
    crm.load(THREE, 1)
    crm.load(text, 2, file="crm.json" if text == "[]" else "crm.csv")
    assert crm.stage() == []


def test_a_query_makes_the_rows_and_survives_a_respelt_header(source):
    crm = source(key="name", query='select client_name as name, max("group") as city from file group by all;')
    crm.load("project,Client Name,Group\n1,Acme,Oslo\n2,Acme,Oslo\n3,Bolt,Rome\n4\n")
    assert crm.values("city") == {"Acme": "Oslo", "Bolt": "Rome"}
    assert list(crm.rejects()) == [5]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select * from read_csv('{other}')", "may read nothing but"),
        ("select * from '{other}'", "may read nothing but|is wrong"),
        ("copy file to '{other}'", "not a single SELECT"),
        ("select 1; select 2", "not a single SELECT"),
        ("select nmae from file", "nmae"),
        ("select id, name::int as name, city from file", "failed on the file's values"),
    ],
)
def test_a_query_reaches_only_its_file_and_quotes_no_value(source, tmp_path, query, message):
    other = tmp_path / "other.csv"
    other.write_text(HEADER)
    with pytest.raises(InputError, match=message) as refusal:
        source(query=query.format(other=other)).load(THREE)
    assert "Ann" not in str(refusal.value)
    assert other.read_text() == HEADER


def test_declared_times_are_read_in_any_spelling(source):
    spellings = {
        "2024-03-04T12:00:00+02:00": datetime(2024, 3, 4, 10),
        "2024-03-04T12:00-0130": datetime(2024, 3, 4, 13, 30),
        "25/03/2024 1:05 pm": datetime(2024, 3, 25, 13, 5),
        "04/03/2024": datetime(2024, 3, 4),
        "4 Mar 2024 10:00:30 UTC": datetime(2024, 3, 4, 10, 0, 30),
        "45355.5": datetime(2024, 3, 4, 12),
        "1709546400000": datetime(2024, 3, 4, 10),
        "20240304100000": datetime(2024, 3, 4, 10),
        "n/a": None,
    }
    crm = source(updated="at")
    crm.load("id,name,city,at\n" + "".join(f"{written},,,{written}\n" for written in spellings))
    assert crm.values("_updated_at") == spellings


def test_an_open_day_and_month_order_is_asked_for(source):
    crm = source(created="at")
    crm.load("id,name,city,at\n1,,,04/03/2020\n")
    with pytest.raises(InputError, match="date_order"):
        crm.stage()
    crm.configure(created="at", region="US")
    assert crm.values("_created_at") == {"1": datetime(2020, 4, 3)}


def test_new_records_of_a_guarded_source_wait_until_admitted(source, engine):
    crm = source(admission="steward")
    crm.load(THREE)
    engine.register("admissions", from_tuples(ADMISSIONS, [("crm", "2", 0, True), ("crm", "3", 0, False)]))
    assert crm.values() == {"2": "Bob Ray"}
    assert (crm.summary["pending"], crm.summary["live_keys"]) == (2, 3)


def test_facts_keep_every_column_under_one_spelling(source, engine):
    crm, facts = source(), Facts(references={"customer_id": "crm"})
    for on, text in enumerate(["Customer ID,total\n1,5\n1,5\n", "_id,Total,customerid\nx,6,2\n"], start=1):
        load_files(crm.store, "orders", facts, [crm.write("orders.csv", text)], day(on), settings=crm.settings)
    stage_facts(engine, "orders", facts, crm.store.loads.in_force("orders"))
    rows = engine.rows('select column_id, "Total", customer_id from facts order by customer_id')
    assert [tuple(row.values()) for row in rows] == [(None, "5", "1"), (None, "5", "1"), ("x", "6", "2")]


def test_provisional_loads_are_stored_only_if_kept(source):
    crm = source()
    crm.store.submissions.add("crm", "1", {"name": "Ann Lee"}, "test")
    submitted = [submission.id for submission in crm.store.submissions.waiting()]
    with crm.store.loads.provisional():
        crm.store.loads.note_submissions(crm.load(THREE), submitted)
        assert len(crm.stage()) == 3
    assert (crm.in_force(), len(crm.store.submissions.waiting())) == ([], 1)
    with crm.store.loads.provisional() as keep:
        crm.store.loads.note_submissions(crm.load(THREE), submitted)
        keep()
    assert (len(crm.stage()), crm.store.submissions.waiting()) == (3, [])


def test_an_erased_record_and_its_facts_are_not_stored_when_sent_again(source):
    crm = source()
    erasures, facts = crm.store.erasures, Facts(references={"id": "crm"})
    crm.store.catalogue.follow(crm.settings.model_copy(update={"facts": {"orders": facts}}))
    digest = duckdb.execute("select " + erasures.digest_of_key("'2'")).fetchall()[0][0]
    erasures.begin("contact", 1, "test", {}, [Mark("crm", (), digest)])
    assert crm.load(THREE + "2,Bob\n").details.erased_rows == 1
    load_files(crm.store, "orders", facts, [crm.write("orders.csv", THREE)], day(1), settings=crm.settings)
    stored = str([pq.read_table(file).to_pylist() for file in crm.project.state.rglob("*.parquet")])
    assert stored.count("Ann") == 2
    assert "Bob" not in stored
    assert hashlib.md5(b"Bob").hexdigest() not in stored


def download(crm, version, objects):
    """Loads one day's objects of a bucket, each of which holds one key."""
    files = [crm.write(name, f"{HEADER}{key},Ann {key},Oslo\n") for name, key in objects.items()]
    stamps = [Stamp(path=f"s3://b/2024-01-01/{name}", size=1, modified_ns=version) for name in objects]
    feed = crm.entity.sources["crm"]
    return load_files(crm.store, "crm", feed, files, day(1), settings=crm.settings, stamps=stamps, is_dated=True)


def test_an_export_that_comes_again_in_fewer_parts_replaces_them_all(source):
    crm = source()
    download(crm, 1, {"part-0.csv": "1", "part-1.csv": "2"})
    download(crm, 2, {"part-0.csv": "3"})
    assert list(crm.values()) == ["3"]


def test_a_corrected_object_does_not_drop_the_rows_of_one_that_is_gone(source):
    crm = source()
    first = download(crm, 1, {"east.csv": "1", "west.csv": "2"})
    with pytest.raises(InputError, match=f"east.csv has been replaced.*--withdraw {first.id}"):
        download(crm, 2, {"east.csv": "3"})
    assert sorted(crm.values()) == ["1", "2"]
    crm.store.loads.set_withdrawn([first.id], True)
    download(crm, 2, {"east.csv": "3"})
    assert list(crm.values()) == ["3"]
