import errno
import sqlite3

import duckdb
import pytest
from splink import DuckDBAPI
from splink.internals.exceptions import SplinkException

from mdm_platform.errors import InputError, MissingStageError
from mdm_platform.pipeline.failures import as_expected
from mdm_platform.pipeline.results import Observer
from mdm_platform.pipeline.starting import open_run, plan_project
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

WITH_LEADS = SETTINGS.replace(
    "facts:",
    """  lead:
    kind: person
    fields: {email: email}
    matching: {method: exact, always_link: [email]}
    sources:
      fair: {path: fair.csv, key: id, columns: {email: email}}
facts:""",
)


def rerun_by_next_run(living):
    with open_run(living.project, living.store) as run:
        return {result.entity for result in run.stages() if not result.reused}


def test_a_project_without_data_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match="No source has any data yet"):
        Living(tmp_path).run()


def test_nothing_is_published_unless_something_that_shapes_the_result_is_new(tmp_path):
    living = Living(tmp_path)
    assert living.run(crm=people(3)).published
    assert not living.run(crm=people(3)).published
    living.configure(SETTINGS + "schedule: 5 4 * * *\nlimits: {threads: 1}\n")
    assert not living.run().published
    assert living.run(full=True).snapshot.number == 2
    living.configure(SETTINGS.replace("region: US", "region: CA"))
    assert living.run().snapshot.number == 3


def test_only_what_changed_is_run_again(tmp_path):
    living = Living(tmp_path, WITH_LEADS)
    living.write("fair", people(2))
    living.run(crm=people(3), orders=[{"order": "1", "customer": "2"}])
    golden, orders = living.table("golden"), living.table("orders", entity="_facts")

    living.write("fair", people(4))
    living.run()
    assert len(living.table("crosswalk", entity="lead")) == 4
    assert (living.table("golden"), living.table("orders", entity="_facts")) == (golden, orders)
    assert living.table("changes") == []

    living.load("orders", [{"order": "2", "customer": "1"}])
    assert rerun_by_next_run(living) == {"_facts"}
    living.load("shop", [person(1, "s1")])
    assert rerun_by_next_run(living) == {"contact", "_facts"}


def test_a_plan_stores_no_load_model_or_snapshot(tmp_path):
    living = Living(tmp_path, WITH_LEADS)
    landed = living.write("fair", people(2))
    assert plan_project(living.project, Observer()).entities["lead"].sources["fair"].added == 2
    landed.unlink()
    assert (living.store.loads.all(), living.store.snapshots.current()) == ([], None)
    assert not list(living.store.root.rglob("*.parquet"))


def test_a_draft_cannot_be_published_before_its_checks(tmp_path):
    living = Living(tmp_path)
    living.load("crm", people(2))
    with open_run(living.project, living.store) as run, pytest.raises(MissingStageError, match="first: contact/stand"):
        next(run.stages())
        run.publish()


def write_with_python():
    with open("/dev/full", "wb", buffering=0) as file:  # noqa: PTH123
        file.write(b"x")


def write_with_duckdb():
    duckdb.connect().execute("copy (select 1) to '/dev/full' (format csv, use_tmp_file false)")


def write_with_sqlite():
    sqlite3.connect(":memory:").executescript("pragma max_page_count = 1; create table t (x)")


@pytest.mark.parametrize("write", [write_with_python, write_with_duckdb, write_with_sqlite])
def test_a_full_disk_is_an_expected_error(write):
    with pytest.raises((OSError, duckdb.Error, sqlite3.Error)) as raised:
        write()
    assert "The disk is full" in str(as_expected(raised.value))


def test_running_out_of_memory_is_an_expected_error_even_inside_splink():
    api = DuckDBAPI(duckdb.connect(config={"memory_limit": "20MB", "temp_directory": ""}))
    with pytest.raises(SplinkException) as raised:
        api.query_sql("select md5(range::varchar) as hashed from range(10000000)")
    assert "limits.memory" in str(as_expected(raised.value))


def test_a_fault_of_the_program_keeps_its_traceback():
    assert as_expected(KeyError("x")) is None
    assert str(as_expected(OSError(errno.EACCES, "Permission denied", "/state"))) == "/state: Permission denied."
