import os
from datetime import UTC, date, datetime

import pytest

from mdm_platform.stages.staging import date_in_path, discover, landing, load_landed, unloaded
from mdm_platform_tests.support.feeds import OneSource, day

HEADER = "id,name,city\n"


@pytest.mark.parametrize(
    ("path", "as_of"),
    [
        ("crm/2024-01-05/part-0001.csv", day(5)),
        ("crm_20240105_000001.csv", day(5)),
        ("2024/01/05/crm.csv", day(5)),
        ("year=2024/month=1/day=5/crm.csv", day(5)),
        ("2023-12-31/crm_2024_01_05.csv", day(5)),
        ("crm_20240105T1030.csv", datetime(2024, 1, 5, 10, 30)),
        ("crm 2024-01-05 10-30-15.csv", datetime(2024, 1, 5, 10, 30, 15)),
        ("batch_20249999.csv", None),
        ("120240105.csv", None),
    ],
)
def test_the_date_in_a_path(path, as_of):
    assert date_in_path(path) == as_of


@pytest.mark.parametrize("path", ["in", "in/**/*"])
def test_files_with_one_date_are_one_load_and_others_go_by_their_time(engine, tmp_path, path):
    crm = OneSource(tmp_path / "2020-01-01 [a]", engine, path=path)
    for name in ["2024-01-05/a.csv", "2024-01-05/b.csv", "2024-01-05/_SUCCESS", ".c.csv", "c.csv.part", "~$c.xlsx"]:
        crm.write(f"in/{name}", HEADER)
    os.utime(crm.write("in/c.csv", HEADER), (0, day(2).replace(tzinfo=UTC).timestamp()))
    found = [(landed.as_of, [file.name for file in landed.files]) for landed in discover(crm.project, "crm")]
    assert found == [(day(2), ["c.csv"]), (day(5), ["a.csv", "b.csv"])]


def test_each_landing_is_loaded_once_and_again_when_it_grows(source):
    crm = source(path="in", mode="full")
    crm.write("in/2024-01-05/a.csv", HEADER + "1,Ann,Oslo\n")
    crm.write("in/2024-01-04/a.csv", HEADER + "9,Old,Oslo\n")
    assert [load.as_of for load in load_landed(crm.project, crm.store, "crm", day=date(2024, 1, 5))] == [day(5)]
    assert [load.as_of for load in load_landed(crm.project, crm.store, "crm")] == [day(4)]
    assert unloaded(crm.project, crm.store, "crm") == []
    crm.write("in/2024-01-05/b.csv", HEADER + "2,Bob,Rome\n")
    assert len(load_landed(crm.project, crm.store, "crm")) == 1
    assert crm.values() == {"1": "Ann", "2": "Bob"}


def test_a_file_being_written_is_left_for_later(source, monkeypatch):
    crm = source(path="in")
    os.utime(crm.write("in/a.csv", HEADER + "1,An"), (0, 0))
    monkeypatch.setattr(landing, "QUIET_SECONDS", 3600)
    assert load_landed(crm.project, crm.store, "crm", settled_only=True) == []
    monkeypatch.setattr(landing, "QUIET_SECONDS", 0)
    assert len(load_landed(crm.project, crm.store, "crm", settled_only=True)) == 1


def test_a_file_loaded_by_name_is_not_new_until_its_settings_change(source):
    crm = source(path="crm.csv")
    crm.load(HEADER + "1,Ann,Oslo\n", 3, complete=True)
    assert load_landed(crm.project, crm.store, "crm") == []
    crm.configure(path="crm.csv", key="name")
    (again,) = load_landed(crm.project, crm.store, "crm")
    assert (again.as_of, again.complete, crm.in_force()) == (day(3), True, [again.id])
    assert crm.values("city") == {"Ann": "Oslo"}


def test_a_file_moved_over_a_loaded_one_wins_though_it_was_written_earlier(source):
    crm = source(path="crm.csv")
    crm.load(HEADER + "1,Ann,Oslo\n", 3)
    os.utime(crm.write("crm.csv", HEADER + "1,Anna,Oslo\n"), (0, 0))
    load_landed(crm.project, crm.store, "crm")
    assert crm.values() == {"1": "Anna"}
