import subprocess
import sys

import dagster as dg
import pytest

from mdm_platform import read_table
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SETTINGS, Living, people


@pytest.fixture
def living(tmp_path):
    return Living(tmp_path / "project")


def resolve(living, *arguments):
    return mdm("resolve", *arguments, "--project", living.folder)


def test_help_loads_no_heavy_library():
    script = "import sys, mdm_platform.cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"dagster", "duckdb", "great_expectations", "pyarrow", "splink", "sqlalchemy"} & set(loaded)


def test_an_expected_error_shows_the_users_text_as_it_is(tmp_path):
    result = mdm("status", "--project", tmp_path / "[bold]x[/red] :smile:")
    assert result.code == 2
    assert "[bold]x[/red] :smile:" in result.err and "Traceback" not in result.err


def test_resolve_is_held_shown_in_status_and_then_accepted(living):
    first = resolve(living, living.write("crm", people(6)), "--as-of", "2024-05-01T12:00+02:00")
    assert (first.code, first.out) == (0, "")
    assert "contact: 6 records are 6 entities" in first.err and ".mdm/master.duckdb" in first.err
    assert "2024-05-01 10:00:00" in mdm("status", "--project", living.folder).out

    held = resolve(living, living.write("crm", people(1)))
    assert held.code == 1 and "The run was held" in held.err
    status = mdm("status", "--project", living.folder).out
    assert "Snapshot 1 is current" in status and "not published" in status and "Held: the run of" in status
    assert "would hold this run" in mdm("plan", "--project", living.folder).out

    assert mdm("run", "--accept", "--project", living.folder).code == 0
    assert read_table(living.folder, "crosswalk").num_rows == 1
    assert read_table(living.folder, "crosswalk", snapshot=1).num_rows == 6
    assert "Held: nothing" in mdm("status", "--project", living.folder).out


def test_a_commands_run_is_in_the_history_that_dagsters_own_storage_reads(living):
    resolve(living, living.write("crm", people(2)))
    with dg.DagsterInstance.from_config(str(living.store.root / "dagster")) as instance:
        [run] = instance.get_runs()
        assert run.is_success and len(instance.get_run_step_stats(run.run_id)) > 8
        assert instance.get_latest_materialization_event(dg.AssetKey("snapshot")).run_id == run.run_id


def test_one_bad_file_among_several_stores_nothing(living):
    repeated_key = living.write("shop", [row | {"id": "1"} for row in people(2)])
    result = resolve(living, living.write("crm", people(3)), repeated_key)
    assert result.code == 2 and "shop.csv" in result.err
    assert living.store.loads.all() == []


def test_wrong_input_that_only_a_stage_reveals_stores_nothing(living):
    living.configure(SETTINGS.replace("crm: {key: id,", "crm: {key: id, created: city,"))
    result = resolve(living, living.write("crm", people(3)))
    assert result.code == 2 and "should hold times" in result.err
    assert living.store.loads.all() == []


def test_a_failed_first_resolve_leaves_no_settings_in_the_way(living, tmp_path):
    result = mdm("resolve", living.write("crm", people(20)), "--key", "city", "--project", tmp_path / "new")
    assert result.code == 2
    assert not (tmp_path / "new" / "mdm.yaml").exists()


def test_a_source_that_cannot_be_loaded_is_not_added(living):
    result = resolve(living, living.write("fair", people(20)), "--key", "city")
    assert result.code == 2
    assert (living.folder / "mdm.yaml").read_text() == SETTINGS


def test_the_demo_does_not_overwrite_a_project(living):
    result = mdm("demo", "--project", living.folder)
    assert result.code == 2 and "would overwrite" in result.err
    assert (living.folder / "mdm.yaml").read_text() == SETTINGS


def test_loading_says_how_many_rows_it_left_out(living):
    result = resolve(living, living.write("crm", [*people(3), *people(2), people(1)[0] | {"id": ""}]))
    assert "3 rows from crm.csv, 1 rejected, 2 repeated" in result.err


def test_status_reports_only_the_edits_that_a_run_would_apply(living):
    living.run(crm=people(3))
    living.configure(SETTINGS + "limits: {threads: 1}")
    assert "has changed" not in mdm("status", "--project", living.folder).out
    living.configure(SETTINGS.replace("region: US", "region: CA"))
    assert "mdm.yaml has changed" in mdm("status", "--project", living.folder).out
