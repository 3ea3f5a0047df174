import os
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest

from mdm_platform.errors import InputError
from mdm_platform.pipeline.intake import load_new, waiting_files
from mdm_platform.stages.staging import date_in_path, discover, file_versions, landing, load_landed, loading, unloaded
from mdm_platform.stages.staging.file_names import group_by_time
from mdm_platform.store import schema
from mdm_platform.times import now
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
        ("crm_202401051030.csv", datetime(2024, 1, 5, 10, 30)),
        ("crm_2024-01-05_000000000001.csv", day(5)),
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


def land(crm, name=None, rows=""):
    if name:
        crm.write(f"in/{name}", HEADER + rows)
    return load_new(crm.project, crm.store)


def as_in_format_1(crm):
    with crm.store.database.begin() as connection:
        for load in crm.store.loads.all():
            details = load.details.model_dump(mode="json", exclude={"files", "replaces", "current_at"})
            connection.execute(schema.loads.update().filter_by(id=load.id).values(details=details))


@pytest.mark.parametrize("is_old", [False, True])
def test_a_copied_project_loads_nothing_again_and_hashes_its_files_once(source, engine, tmp_path, monkeypatch, is_old):
    crm = source(path="in")
    land(crm, "z.csv", "1,Ann,Oslo\n")
    land(crm, "a.csv", "1,Anna,Oslo\n")
    crm.write("in/2024-01-05/a.csv", HEADER + "2,Bad,Rome\n")
    crm.store.loads.set_withdrawn([land(crm, "2024-01-05/b.csv", "3,Bad,Bern\n")[0].id], True)
    if is_old:
        as_in_format_1(crm)
    copy = OneSource(shutil.copytree(crm.folder, tmp_path / "copy", copy_function=shutil.copy), engine, path="in")
    monkeypatch.setattr(file_versions, "_TICK_SECONDS", -1)
    assert land(copy) == []
    with monkeypatch.context() as patch:
        patch.delattr(file_versions, "_remembered_digest")
        assert unloaded(copy.project, copy.store, "crm") == []
    land(copy, "2024-01-05/c.csv", "4,Di,Riga\n")
    assert copy.values() == {"1": "Anna", "4": "Di"}


@pytest.mark.parametrize("is_old", [False, True])
def test_a_corrected_file_with_the_same_size_and_time_takes_the_place_of_its_first_version(source, is_old):
    crm = source(path="in")
    land(crm, "2024-01-04.csv", "1,Ann,Oslo\n")
    (wrong,) = land(crm, "2024-01-05.csv", "9,Bob,Rome\n")
    if is_old:
        as_in_format_1(crm)
    written = wrong.details.stamps[0].modified_ns
    os.utime(crm.write("in/2024-01-05.csv", HEADER + "2,Bob,Rome\n"), ns=(written, written))
    (right,) = land(crm)
    assert (crm.values(), crm.store.loads.replaced()) == ({"1": "Ann", "2": "Bob"}, {wrong.id})
    crm.store.loads.set_withdrawn([right.id], True)
    assert (land(crm), crm.values()) == ([], {"1": "Ann", "9": "Bob"})


def test_an_overwritten_file_without_a_date_is_a_further_load_even_with_earlier_content(source):
    crm = source(path="in")
    for rows in ("1,Ann,Oslo\n", "1,Anna,Oslo\n2,Bob,Rome\n", "1,Ann,Oslo\n"):
        assert len(land(crm, "delta.csv", rows)) == 1
    assert land(crm, "delta.csv", "1,Ann,Oslo\n") == []
    assert crm.values() == {"1": "Ann", "2": "Bob"}


def test_a_corrected_part_does_not_drop_the_rows_of_parts_that_are_gone(source):
    crm = source(path="in")
    gone = crm.write("in/2024-01-05/a.csv", HEADER + "1,Ann,Oslo\n")
    land(crm, "2024-01-05/b.csv", "9,Bob,Rome\n")
    gone.unlink()
    with pytest.raises(InputError, match=r"in/2024-01-05/b.csv has been replaced.*--withdraw 1"):
        land(crm, "2024-01-05/b.csv", "2,Bob,Rome\n")
    crm.store.loads.set_withdrawn([1], True)
    land(crm)
    assert crm.values() == {"2": "Bob"}


def test_broken_files_are_named_with_their_source_and_strand_no_other(source, monkeypatch):
    crm = source(path="in")
    future = f"{now() + timedelta(days=3):%Y-%m-%d}.csv"
    crm.write("in/2024-01-01.csv", "")
    crm.write("in/2024-01-02.csv", "id,name\n2,Bob\n")
    crm.write("in/2024-01-03.csv", HEADER + "1,Ann,Oslo\n")
    crm.write(f"in/{future}", HEADER + "3,Cy,Bern\n")
    monkeypatch.setattr(landing, "QUIET_SECONDS", 0)
    failures = []
    assert len(load_new(crm.project, crm.store, unattended=True, on_failure=failures.append)) == 1
    files = ["in/2024-01-01.csv", "in/2024-01-02.csv", f"in/{future}"]
    assert [(error.source, error.file) for error in failures] == [("crm", file) for file in files]
    assert [(file, bool(reason)) for _, file, reason in waiting_files(crm.project, crm.store)] == [
        *zip(files, [True, False, True], strict=True)
    ]
    with pytest.raises(InputError, match=r"empty.*\nSource 'crm': in/2024-01-02.csv has no column 'city'.*\n.*future"):
        land(crm)


def test_a_stored_load_from_the_future_is_not_left_to_hide_later_ones(source, monkeypatch):
    crm = source(path="in", mode="full")
    with monkeypatch.context() as patch:
        patch.setattr(loading, "now", lambda: datetime(2099, 1, 1))
        land(crm, "2098-01-01.csv", "1,Ann,Oslo\n")
    with pytest.raises(InputError, match=r"in/2024-01-05.csv would not count.*--withdraw 1"):
        land(crm, "2024-01-05.csv", "2,Bob,Rome\n")


@pytest.mark.parametrize(
    ("names", "is_full", "times"),
    [
        ("c_D_0800 c_D_1700", True, ["08:00", "17:00"]),
        ("c_D_0000 c_D_1200 c_D", True, ["00:00", "12:00"]),
        ("c_D_080000 c_D_08-30", False, ["08:00", "08:30"]),
        ("D/0800/a D/0800/b D/1700/a", True, ["08:00", "17:00"]),
        ("c_D_0000 c_D_0001 c_D_0002", True, ["00:00"]),
        ("c_D_0001 c_D_0002", False, ["00:00"]),
        ("east_D_0800 west_D_0802", True, ["00:00"]),
        ("c_D_4711 c_D_4712", False, ["00:00"]),
        ("c_D_4711 c_D_4712", True, ["unclear"]),
        ("c_D_0001 c_D_0003", True, ["unclear"]),
        ("c_D_0001 c_D_0002 c_D_1700", True, ["unclear"]),
    ],
)
def test_a_number_after_the_date_is_a_time_or_a_part(names, is_full, times):
    groups = group_by_time([f"{name.replace('D', '20240105')}.csv" for name in names.split()], is_full=is_full)
    assert ["unclear" if group.problem else f"{group.as_of:%H:%M}" for group in groups] == times


def test_a_later_extract_of_the_same_day_deletes(source):
    crm = source(path="in", mode="full")
    land(crm, "crm_20240105_0800.csv", "1,Ann,Oslo\n2,Bob,Rome\n")
    land(crm, "crm_20240105_1700.csv", "2,Bobby,Rome\n")
    assert crm.values() == {"2": "Bobby"}


@pytest.mark.parametrize("rows", ["1,Ann,Oslo\n", "1,Ann,Oslo\n2,Bobby,Rome\n3,Cy,Bern\n"])
def test_two_extracts_under_one_date_are_not_taken_for_its_parts(source, rows):
    crm = source(path="in", mode="full")
    land(crm, "2024-01-05/morning.csv", "1,Ann,Oslo\n2,Bob,Rome\n3,Cy,Bern\n")
    with pytest.raises(InputError, match=r"evening.csv and in/2024-01-05/morning.csv have one date"):
        land(crm, "2024-01-05/evening.csv", rows)
    land(crm, "2024-01-05/evening.csv", "3,Cy,Bern\n4,Di,Riga\n")
    assert len(crm.values()) == 4


@pytest.mark.parametrize("loads_between", [False, True])
@pytest.mark.parametrize(("name", "wins"), [("delta", "file"), ("{:%Y-%m-%d}", "file"), ("2024-01-05", "api")])
def test_a_submission_counts_from_when_it_was_made(source, name, wins, loads_between):
    crm = source(path="in")
    submitted = crm.store.submissions.add("crm", "1", {"id": "1", "name": "api"}, "app").submitted_at
    if loads_between:
        land(crm)
    file = crm.write(f"in/{name.format(submitted)}.csv", HEADER + "1,file,\n2,file,\n")
    os.utime(file, (0, now().replace(tzinfo=UTC).timestamp()))
    crm.store.submissions.add("crm", "2", {"id": "2", "name": "api"}, "app")
    land(crm)
    assert crm.values() == {"1": wins, "2": "api"}
