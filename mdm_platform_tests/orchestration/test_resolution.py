import dagster as dg
import pytest

from mdm_platform import build_definitions
from mdm_platform.orchestration.building import JOB
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.landed import land
from mdm_platform_tests.support.living import files_holding, people, person

GOLDEN, SNAPSHOT = dg.AssetKey(["contact", "golden"]), dg.AssetKey("snapshot")
KEY = "wren@fern.org"


@pytest.fixture
def launch(living, instance):
    def run(selection=None, **config):
        job = build_definitions(living.folder).resolve_job_def(JOB)
        run_config = {"ops": {"resolve": {"config": config}}}
        return job.execute_in_process(run_config, instance=instance, asset_selection=selection, raise_on_error=False)

    return run


def materialized(result):
    events = result.get_asset_materialization_events()
    return {event.asset_key: {k: v.value for k, v in event.materialization.metadata.items()} for event in events}


def test_a_run_reports_counts_timings_and_schemas_but_no_personal_value(living, instance, launch):
    land(living, "2024-01-01", [person(1), person(1, "again"), person(2, email="not an address")])
    result = launch()
    golden = materialized(result)[GOLDEN]
    assert golden["dagster/row_count"] == 2 and golden["seconds"] >= 0
    assert [column.name for column in golden["dagster/column_schema"].columns][:2] == ["entity_id", "name"]
    [warning] = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (warning.check_name, warning.severity) == ("email_valid_share", dg.AssetCheckSeverity.WARN)
    assert instance.get_materialized_partitions(dg.AssetKey("loads")) == {"2024-01-01|crm"}
    logged = repr(instance.all_logs(result.run_id)).lower()
    assert not [value for value in (*person(1)["name"].split(), "not an address") if value.lower() in logged]

    again = materialized(launch())
    assert (again[GOLDEN]["unchanged"], again[SNAPSHOT]["new"], again[SNAPSHOT]["snapshot"]) == (True, False, 1)
    assert materialized(launch(full=True))[SNAPSHOT]["snapshot"] == 2


def test_a_failed_check_materializes_nothing_even_when_it_is_not_selected(living, launch):
    land(living, "2024-01-01", [person(1), person(2, city="")])
    result = launch()
    assert not result.success and set(materialized(result)) == {dg.AssetKey("loads")}
    [failed] = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (failed.check_name, failed.severity) == ("has_city", dg.AssetCheckSeverity.ERROR)
    assert not launch([SNAPSHOT]).success
    assert living.store.snapshots.current() is None


def test_an_error_names_a_key_on_the_terminal_and_not_in_dagsters_history(living, instance, launch):
    land(living, "2024-01-01", [person(1), person(2, KEY), person(3, KEY)])
    logged = repr(instance.all_logs(launch().run_id))
    assert "[a key]" in logged and KEY not in logged
    assert KEY in mdm("run", "--project", living.folder).err
    assert not files_holding(living.store.root / "dagster", [KEY])


def test_one_downstream_asset_brings_everything_before_it_up_to_date(living, launch):
    land(living, "2024-01-01", people(3))
    result = launch([GOLDEN])
    assert result.success and SNAPSHOT in materialized(result)
    assert len(living.table("golden")) == 3


def test_run_config_accepts_what_the_gate_held(living, launch):
    land(living, "2024-01-01", people(6))
    launch()
    land(living, "2024-01-02", people(1))
    held = launch()
    assert not held.success and SNAPSHOT not in materialized(held)
    assert "The run was held" in str(held.failure_data_for_node("resolve").error)
    assert launch(accept=True).success and len(living.ids()) == 1


def test_a_partition_loads_only_its_own_day(living, instance):
    land(living, "2024-01-01", people(2))
    land(living, "2024-01-03", people(3))
    definitions = build_definitions(living.folder)
    for day, rows in (("2024-01-02", []), ("2024-01-03", [3])):
        loads = definitions.resolve_assets_def("loads")
        dg.materialize([loads], partition_key=f"{day}|crm", instance=instance)
        assert [load.row_count for load in living.store.loads.all()] == rows
